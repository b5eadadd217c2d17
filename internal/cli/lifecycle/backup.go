package lifecycle

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/moby/sys/atomicwriter"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/kit/document"
)

const formatVersion = 1

// Backup is what users have stored with Souk. Every later release must read it.
type Backup struct {
	Version int `json:"version"`
	// Platform is the path of the platform workspace, and Core the logical cluster of the installation.
	Platform string              `json:"platform"`
	Core     logicalcluster.Name `json:"core"`
	// Uninstalling says that a later run of the uninstallation may add to it.
	Uninstalling bool             `json:"uninstalling,omitempty"`
	Settings     install.Settings `json:"settings"`
	// Identities are the exports' hashes, by their names. Claims refer to those, and a new installation has others.
	Identities map[string]string `json:"identities"`
	Items      []Item            `json:"items"`
}

// Item is an object as kcp had it, whose annotation kcp.io/cluster names its workspace.
type Item struct {
	// Export is the one that an APIBinding leads to, or that has the object's kind. It is empty for a Secret and a WorkspaceType.
	Export   string                     `json:"export,omitempty"`
	Resource string                     `json:"resource"`
	Object   *unstructured.Unstructured `json:"object"`
}

// The resources of kcp's own that a backup has.
const (
	apiBindings    = "apibindings"
	secrets        = "secrets"
	workspaceTypes = "workspacetypes"
)

func (i Item) cluster() logicalcluster.Name { return logicalcluster.From(i.Object) }

func (i Item) String() string {
	return fmt.Sprintf("%s %s in the logical cluster %s", i.Object.GetKind(), filepath.Join(i.Object.GetNamespace(), i.Object.GetName()), i.cluster())
}

// Take reads a platform, and changes nothing.
func Take(ctx context.Context, p *install.Platform) (*Backup, error) {
	s, err := newSurvey(ctx, p)
	if err != nil {
		return nil, err
	}
	return s.take(ctx)
}

func (s *survey) take(ctx context.Context) (b *Backup, err error) {
	b = &Backup{Version: formatVersion, Platform: s.Path.String(), Identities: map[string]string{}}
	if b.Settings, err = s.Settings(ctx); err != nil {
		return nil, err
	}
	for _, e := range s.exports {
		b.Core, b.Identities[e.name] = e.cluster, e.identity
		keep := func(resource string) func(*unstructured.Unstructured) {
			return func(obj *unstructured.Unstructured) {
				if item := (Item{e.name, resource, obj}); s.isWritten(item) {
					obj.SetManagedFields(nil)
					b.Items = append(b.Items, item)
				}
			}
		}
		err = errors.Join(err, s.bindings(ctx, e, keep(apiBindings)))
		for _, resource := range e.resources {
			// Souk computes entries, and a Terminal ends with its shell.
			if resource.Resource != "marketplaceentries" && resource.Resource != "terminals" {
				err = errors.Join(err, e.each(ctx, resource, keep(resource.Resource)))
			}
		}
	}
	if err != nil {
		return nil, err
	}
	return b, cmp.Or(s.addSecrets(ctx, b), s.addTypes(ctx, b))
}

// isWritten is false for what Souk would make again by itself.
func (s *survey) isWritten(item Item) bool {
	switch inPlatform := item.cluster() == s.Cluster; item.Resource {
	case "adminplugindefinitions":
		return inPlatform && item.Object.GetDeletionTimestamp() == nil
	case "moduledefinitions":
		return inPlatform && !slices.Contains(install.BuiltIn(), item.Object.GetName())
	case "clusters":
		// One that is being deleted stays for as long as Plugins need it.
		return !s.isHome(item.cluster())
	default:
		return !s.isHome(item.cluster()) && item.Object.GetDeletionTimestamp() == nil
	}
}

// addSecrets adds those that kcp would delete with their owners among the plugins' objects.
func (s *survey) addSecrets(ctx context.Context, b *Backup) error {
	clusters := sets.New[logicalcluster.Name]()
	for _, item := range b.Items {
		if item.Export == plugins.ExportName && item.Resource != apiBindings {
			clusters.Insert(item.cluster())
		}
	}
	for _, cluster := range sets.List(clusters) {
		var list unstructured.UnstructuredList
		list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
		if err := s.At(cluster.Path()).List(ctx, &list, client.MatchingLabels{plugins.CredentialsLabel: "true"}); err != nil {
			return fmt.Errorf("list the plugins' Secrets in the logical cluster %s: %w", cluster, err)
		}
		for _, secret := range list.Items {
			if len(secret.GetOwnerReferences()) > 0 {
				b.Items = append(b.Items, Item{Resource: secrets, Object: &secret})
			}
		}
	}
	return nil
}

// Count returns how many bindings it has, in how many workspaces, and how many objects of each other kind.
func (b *Backup) Count() (bindings, workspaces int, kinds map[string]int) {
	clusters, kinds := sets.New[logicalcluster.Name](), map[string]int{}
	for _, item := range b.Items {
		if item.Resource == apiBindings {
			bindings++
			clusters.Insert(item.cluster())
		} else if item.Resource != workspaceTypes {
			kinds[item.Object.GetKind()]++
		}
	}
	return bindings, clusters.Len(), kinds
}

// merge adds what an earlier backup has and this one lacks, and returns how many items that are.
func (b *Backup) merge(earlier *Backup) (added int) {
	b.undoSwitches(earlier)
	has := sets.New[string]()
	for _, item := range b.Items {
		has.Insert(item.String())
	}
	for _, item := range earlier.Items {
		if !has.Has(item.String()) {
			b.Items, added = append(b.Items, item), added+1
		}
	}
	maps.Copy(b.Identities, earlier.Identities)
	return added
}

// undoSwitches takes from an earlier backup which modules were on before an uninstallation switched them off. All other settings stay the later ones.
func (b *Backup) undoSwitches(earlier *Backup) {
	b.Items = slices.DeleteFunc(b.Items, func(item Item) bool {
		spec, _ := item.Object.Object["spec"].(map[string]any)
		if item.Resource != "modulesettings" || spec["enabled"] != false {
			return false
		}
		delete(spec, "enabled")
		i := slices.IndexFunc(earlier.Items, func(old Item) bool { return old.Resource == item.Resource && old.String() == item.String() })
		if i < 0 {
			// The switch has made these settings, if they say nothing else.
			return len(spec) == 0
		}
		if enabled, set, _ := unstructured.NestedBool(earlier.Items[i].Object.Object, "spec", "enabled"); set {
			spec["enabled"] = enabled
		}
		return false
	})
}

// Read returns an error that wraps fs.ErrNotExist if there is no such file.
func Read(path string) (*Backup, error) {
	data, err := os.ReadFile(path) //nolint:gosec // The user names the file.
	if err != nil {
		return nil, err
	}
	b := &Backup{}
	switch err := json.Unmarshal(document.Plain(data), b); {
	case b.Version > formatVersion:
		return nil, fmt.Errorf("%s is in version %d of the format; use the souk that wrote it, or a later one", path, b.Version)
	case err != nil:
		return nil, fmt.Errorf("%s is damaged, or is no file of `souk backup`: %w", path, err)
	case b.Version == 0 || b.Platform == "" || slices.ContainsFunc(b.Items, func(i Item) bool { return i.Object == nil || i.cluster().Empty() }):
		return nil, fmt.Errorf("%s is damaged, or is no file of `souk backup`", path)
	}
	return b, nil
}

// continues adds what an interrupted uninstallation has saved in a file, if there is one. It returns how many items only the file has.
func (b *Backup) continues(path string) (int, error) {
	earlier, err := Read(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return 0, nil
	case err != nil || !earlier.Uninstalling || earlier.Core != b.Core:
		return 0, fmt.Errorf("%s exists, and is not from an earlier try at this uninstallation; choose a new file", path)
	}
	return b.merge(earlier), nil
}

// replace writes a file that only its owner may read. An interruption leaves the earlier one whole.
func (b *Backup) replace(path string) error {
	data, err := json.Marshal(b)
	if err != nil {
		return err
	}
	return atomicwriter.WriteFile(path, append(data, '\n'), 0o600)
}
