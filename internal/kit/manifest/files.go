package manifest

import (
	"bytes"
	"cmp"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	strictjson "sigs.k8s.io/json"

	"github.com/souk-project/souk/internal/kit/document"
)

// File is a file's name and content.
type File struct {
	Name    string
	Content []byte
}

// Files are in the order in which the user named them.
type Files []File

// ReadFiles takes the name - for stdin.
func ReadFiles(stdin io.Reader, names []string) (Files, error) {
	files := make(Files, len(names))
	for i, name := range names {
		content, err := ReadFile(stdin, name, MaxSize)
		if err != nil {
			return nil, err
		}
		files[i] = File{name, content}
	}
	return files, nil
}

// ReadFile stops one byte past a limit. It takes the name - for source.
func ReadFile(source io.Reader, name string, limit int64) ([]byte, error) {
	if name != "-" {
		file, err := os.Open(name) //nolint:gosec // The user names the file.
		if err != nil {
			return nil, err
		}
		defer file.Close()
		source = file
	}
	return io.ReadAll(io.LimitReader(source, limit+1))
}

// Rewrite reads YAML or JSON as kubectl does, and calls edit with each object, also those in a List. A document that
// is not changed stays byte for byte, and so does the rest of one in which only strings change. Any other keeps its
// comments, its order and its line ends, but not its indentation.
func (files Files) Rewrite(edit Edit) (Files, error) {
	return files.Expand(func(obj *unstructured.Unstructured) ([]*unstructured.Unstructured, error) { return nil, edit(obj) })
}

// Expand is Rewrite that also adds documents, each in the format of the one before it.
func (files Files) Expand(expand Expansion) (Files, error) {
	var errs []error
	next := make(Files, len(files))
	for i, file := range files {
		content, err := expandFile(file.Content, expand)
		next[i] = File{file.Name, content}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", file.Name, err))
		}
	}
	return next, errors.Join(errs...)
}

// Print writes one file as it is, and several as one stream of documents.
func (files Files) Print(w io.Writer) error {
	stream := files[0].Content
	if len(files) > 1 {
		var texts [][]byte
		for _, file := range files {
			texts = append(texts, documentsOf(document.Plain(file.Content))...)
		}
		stream = append(bytes.Join(texts, []byte("\n---\n")), '\n')
	}
	_, err := w.Write(stream)
	return err
}

// documentsOf takes a stream of JSON apart, as YAML would read only its first value.
func documentsOf(text []byte) (documents [][]byte) {
	if !isJSON(text) {
		return [][]byte{bytes.TrimSuffix(text, []byte("\n"))}
	}
	for decoder := stdjson.NewDecoder(bytes.NewReader(text)); ; {
		var value stdjson.RawMessage
		if decoder.Decode(&value) != nil {
			return documents
		}
		documents = append(documents, value)
	}
}

// Save replaces the file at once, and keeps its mode and any link to it.
func (f File) Save() error {
	path, err := filepath.EvalSymlinks(f.Name)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(path), ".souk-*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(f.Content)
	if err := cmp.Or(err, temp.Chmod(info.Mode().Perm()), temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
}

// Into decodes an object as an API server would, and names each field that does not fit.
func Into(obj *unstructured.Unstructured, typed any) error {
	text, err := json.Marshal(obj.Object)
	if err != nil {
		return err
	}
	unknown, err := strictjson.UnmarshalStrict(text, typed)
	if err = cmp.Or(err, errors.Join(unknown...)); err != nil {
		return fmt.Errorf("%s %s: %w", obj.GetKind(), obj.GetName(), err)
	}
	return nil
}
