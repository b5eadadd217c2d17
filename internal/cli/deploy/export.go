package deploy

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/atomicwriter"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/kit/helm"
	"github.com/souk-project/souk/internal/kit/version"
)

const (
	valuesFile = "values.yaml"
	// valuesHeader starts that file, and is followed by the version.
	valuesHeader = "# The values of the chart souk-core, as written by souk "
	// secretsFile starts the names of the files that hold credentials.
	secretsFile = "secret-"
)

// readExport returns nil if the folder is new. It refuses one that holds something else, whose files an export could replace.
func (p *Plan) readExport() (*helm.Revision, error) {
	entries, err := os.ReadDir(p.ExportDir)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return !strings.HasPrefix(e.Name(), ".") })) {
		return nil, nil
	}
	text, err := ReadFile(filepath.Join(p.ExportDir, valuesFile))
	rest, isExport := strings.CutPrefix(string(text), valuesHeader)
	if err != nil || !isExport {
		return nil, fmt.Errorf("--export: %s is neither an empty folder nor an earlier export; choose a new one", p.ExportDir)
	}
	header, _, _ := strings.Cut(rest, "\n")
	earlier := &helm.Revision{Chart: coreChart, AppVersion: strings.TrimSpace(header)}
	if earlier.Values, err = parseValues(text); err != nil {
		return nil, fmt.Errorf("--export: %s: %w", valuesFile, err)
	}
	return earlier, nil
}

// export gives each Secret a file of its own, so that one which a later run does not write stays as it is.
func (p *Plan) export(secrets []*corev1.Secret, proxy *FrontProxy) error {
	objects, err := render(p.release())
	errs := []error{err, os.MkdirAll(filepath.Join(p.ExportDir, "front-proxy"), 0o750)}
	encode := func(value any) string {
		text, err := yaml.Marshal(value)
		errs = append(errs, err)
		return string(text)
	}
	files := map[string]string{"front-proxy/mappings.yaml": proxy.Mappings(), "front-proxy/operator.yaml": proxy.OperatorSpec()}
	namespaces := sets.New(p.Release.Namespace)
	for _, obj := range objects {
		if obj.GetKind() == "Namespace" {
			namespaces.Insert(obj.GetName())
		} else {
			files[coreChart+".yaml"] += "---\n" + encode(obj)
		}
	}
	if proxy.CA != nil {
		files["front-proxy/ca.crt"] = string(proxy.CA)
	}
	for _, secret := range secrets {
		namespaces.Insert(secret.Namespace)
		files[p.fileOf(client.ObjectKeyFromObject(secret))] = encode(secret)
	}
	for _, name := range sets.List(namespaces) {
		files["namespaces.yaml"] += "---\n" + encode(p.exportedNamespace(name))
	}
	write := func(name, text string) {
		p.Progress("Writing " + filepath.Join(p.ExportDir, name))
		errs = append(errs, atomicwriter.WriteFile(filepath.Join(p.ExportDir, name), []byte(text), 0o600))
	}
	// This comes first, so that the next run knows the folder even after an interruption.
	write(valuesFile, valuesHeader+version.String()+"\n"+encode(p.values))
	for _, name := range slices.Sorted(maps.Keys(files)) {
		write(name, files[name])
	}
	secretFiles, err := fs.Glob(os.DirFS(p.ExportDir), secretsFile+"*.yaml")
	write("kustomization.yaml", encode(map[string]any{
		"apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization",
		"resources": slices.Concat([]string{"namespaces.yaml"}, secretFiles, []string{coreChart + ".yaml"}),
	}))
	if err := errors.Join(append(errs, err)...); err != nil {
		return fmt.Errorf("--export: %w", err)
	}
	return nil
}

// exportedNamespace may exist already, with others' workloads. So it sets no Pod Security level but for terminals, and asks Flux and Argo CD never to delete it.
func (p *Plan) exportedNamespace(name string) *corev1.Namespace {
	namespace := newNamespace(name)
	if name != p.values.terminalNamespace() {
		namespace.Labels = nil
	}
	namespace.Annotations = map[string]string{"kustomize.toolkit.fluxcd.io/prune": "disabled", "argocd.argoproj.io/sync-options": "Prune=false,Delete=false"}
	return namespace
}

func (p *Plan) fileOf(secret types.NamespacedName) string {
	if secret.Namespace == p.Release.Namespace {
		return secretsFile + secret.Name + ".yaml"
	}
	return secretsFile + secret.Namespace + "." + secret.Name + ".yaml"
}

// exportedSecret returns nil if there is no such file. Of one that has been encrypted, it returns as much as can be read.
func (p *Plan) exportedSecret(key types.NamespacedName) *corev1.Secret {
	text, err := ReadFile(filepath.Join(p.ExportDir, p.fileOf(key)))
	if err != nil {
		return nil
	}
	secret := &corev1.Secret{}
	_ = yaml.Unmarshal(text, secret)
	if secret.Labels[install.ManagedByLabel] != install.Installer {
		secret.Labels = map[string]string{install.ManagedByLabel: install.Installer}
	}
	return secret
}
