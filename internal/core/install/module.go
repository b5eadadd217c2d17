package install

import (
	"context"
	"fmt"
	"slices"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/client-go/rest"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/core/moduleclient"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// Module switches a module on, and applies its kcp objects as the module controller
// would, so that a platform can do without that. It also writes the module's kubeconfigs.
func Module(ctx context.Context, admin *rest.Config, opts Options, name string) error {
	if err := opts.Validate(); err != nil {
		return err
	}
	p, err := OpenPlatform(ctx, admin, opts.Platform)
	if err != nil {
		return err
	}
	if slices.Contains(BuiltIn(), name) {
		if err := applyBuiltIn(ctx, p.Workspace, opts, name); err != nil {
			return err
		}
	}
	store := moduleclient.Client{Client: p}
	definition, err := store.Definition(ctx, name)
	if err != nil {
		return err
	}
	if opts.WebhookURL != "" {
		if err := p.overrideWebhookURL(ctx, definition, opts.WebhookURL); err != nil {
			return err
		}
	}
	// The switch comes first, or a running controller would undo the rest.
	if _, err := store.Edit(ctx, name, moduleclient.Switch(new(true))); err != nil {
		return err
	}
	opts.Progress(fmt.Sprintf("Applying the APIs, roles and accounts of %s", name))
	if err := p.Enable(ctx, definition); err != nil {
		return err
	}
	files, err := p.Kubeconfigs(ctx, definition, opts.KCPURL)
	if err != nil {
		return err
	}
	return files.Write(opts.KubeconfigDir, opts.Progress)
}

// Platform is the platform workspace of a kcp that has the core.
type Platform struct {
	*Workspace
	Core *Workspace
	// Cluster is the platform workspace's.
	Cluster logicalcluster.Name
}

// OpenPlatform takes an admin's credentials, for any workspace.
func OpenPlatform(ctx context.Context, admin *rest.Config, path logicalcluster.Path, groups ...kcpclient.Group) (*Platform, error) {
	root, err := Root(admin, groups...)
	if err != nil {
		return nil, err
	}
	p := &Platform{Workspace: root.At(path), Core: root.At(path.Join(paths.CoreWorkspace))}
	if _, err := p.Core.Export(ctx, modules.ExportName); err != nil {
		return nil, fmt.Errorf("this needs the core, and the credentials of kcp's admin; run `souk install` first, with the same --platform-workspace: %w", err)
	}
	p.Cluster, err = kcpclient.Route(ctx, admin, path)
	return p, err
}

// pathOf takes the empty name for the platform workspace itself.
func (p *Platform) pathOf(child string) logicalcluster.Path {
	if child == "" {
		return p.Path
	}
	return p.Path.Join(child)
}

func (p *Platform) child(name string) *Workspace { return p.At(p.pathOf(name)) }

// PartOfSouk marks what Souk has made on the runtime cluster. A namespace with it goes when Souk does, unless someone else uses it.
var PartOfSouk = map[string]string{"app.kubernetes.io/part-of": "souk"}

// What `souk install` has made there has this label and value.
const (
	ManagedByLabel = "app.kubernetes.io/managed-by"
	Installer      = "souk"
)

// InstallerLabels mark the Secrets that `souk install` has made on the runtime cluster.
func (p *Platform) InstallerLabels() map[string]string {
	return map[string]string{ManagedByLabel: Installer, modules.PlatformLabel: p.Cluster.String()}
}

// Labels mark what belongs to one of the platform's modules.
func (p *Platform) Labels(module string) map[string]string {
	return map[string]string{modules.ModuleLabel: module, modules.PlatformLabel: p.Cluster.String()}
}
