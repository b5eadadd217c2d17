package migrate

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// Backup saves every object that the plan changes or removes, in a new folder below dir, and returns that.
// Each workspace gets a file that is named after its logical cluster, and that kubectl can apply there.
func (p *Plan) Backup(dir string) (string, error) {
	objects, labels := map[logicalcluster.Name][]*unstructured.Unstructured{}, map[logicalcluster.Name]string{}
	for _, stage := range p.Stages {
		for _, step := range stage.Steps {
			if len(step.touched) > 0 {
				objects[step.cluster], labels[step.cluster] = append(objects[step.cluster], step.touched...), step.Workspace
			}
		}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	folder, err := os.MkdirTemp(dir, "souk-backup-"+time.Now().UTC().Format("20060102-150405")+"-")
	if err != nil {
		return "", err
	}
	for cluster, objects := range objects {
		text := fmt.Appendf(nil, "# From the workspace %+q.\n", labels[cluster])
		// A binding goes before the objects that need it.
		slices.SortStableFunc(objects, func(a, b *unstructured.Unstructured) int { return cmp.Compare(a.GetKind(), b.GetKind()) })
		for _, obj := range objects {
			document, err := yaml.Marshal(kcpapi.Reusable(obj).Object)
			if err != nil {
				return "", err
			}
			text = append(append(text, "---\n"...), document...)
		}
		if err := writeFile(filepath.Join(folder, cluster.String()+".yaml"), text); err != nil {
			return "", err
		}
	}
	return folder, nil
}

func writeFile(path string, text []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600) //nolint:gosec // The operator names the folder.
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	if err := cmp.Or(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	back, err := os.ReadFile(path) //nolint:gosec // As above.
	if err != nil || !bytes.Equal(back, text) {
		return cmp.Or(err, fmt.Errorf("%s reads back as something else", path))
	}
	return nil
}
