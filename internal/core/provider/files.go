package provider

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/souk-project/souk/internal/kit/manifest"
)

// eachObject visits the objects in files, in folders, or for - in stdin. It returns the names of the files.
func eachObject(stdin io.Reader, names []string, visit func(file string, obj *unstructured.Unstructured) error) ([]string, error) {
	names, err := withoutFolders(names)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		content, err := manifest.ReadFile(stdin, name, manifest.MaxSize)
		if err != nil {
			return nil, err
		}
		if name == "-" {
			name = "standard input"
		}
		_, err = manifest.Files{{Name: name, Content: content}}.Rewrite(func(obj *unstructured.Unstructured) error {
			if obj.IsList() && strings.HasSuffix(obj.GetKind(), "List") {
				return nil
			}
			return visit(name, obj.DeepCopy())
		})
		if err != nil {
			return nil, err
		}
	}
	return names, nil
}

// withoutFolders replaces each folder by the manifests in it, as kubectl does.
func withoutFolders(names []string) (files []string, _ error) {
	for _, name := range names {
		if info, err := os.Stat(name); name == "-" || err != nil || !info.IsDir() {
			files = append(files, name)
			continue
		}
		entries, err := os.ReadDir(name)
		if err != nil {
			return nil, err
		}
		before := len(files)
		for _, entry := range entries {
			if !entry.IsDir() && slices.Contains([]string{".json", ".yaml", ".yml"}, strings.ToLower(filepath.Ext(entry.Name()))) {
				files = append(files, filepath.Join(name, entry.Name()))
			}
		}
		if len(files) == before {
			return nil, fmt.Errorf("the folder %s has no .yaml, .yml or .json file; name the one that holds the files, as subfolders are not read", name)
		}
	}
	return files, nil
}
