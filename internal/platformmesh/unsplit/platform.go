// Package unsplit describes a Platform Mesh whose one export serves providers'
// metadata and portal content, and lets Souk's services follow that export.
//
// That export is a fallback source of the same facts. Each object counts as Souk's export tells it, and else as the old one does.
// So no step of a migration has to be atomic, and a workspace that kcp cannot move is still served.
package unsplit

import (
	"cmp"
	"context"
	"fmt"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"

	"github.com/souk-project/souk/internal/kit/fleet"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/kit/service"
)

// ExportName names that export, and its endpoint slice.
const ExportName = "core.platform-mesh.io"

// Options say whether a service follows the export, and how.
type Options struct {
	Kubeconfig, Slice string

	// InPlace says that the service stands in for Platform Mesh's own, and has only that one's credentials.
	InPlace bool
	// Workspace and ServerURL replace those of the credentials, in all but the search for the slice.
	Workspace, ServerURL string
}

// AddFlags binds the options of a service that follows Souk's exports too.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Kubeconfig, "unsplit-kubeconfig", "", "Kubeconfig for the platform workspace of an unsplit Platform Mesh, to also follow its export.")
	flags.StringVar(&o.Slice, "unsplit-endpoint-slice", ExportName, "APIExportEndpointSlice of Platform Mesh's export.")
}

// Platform is an unsplit platform. A nil one is none.
type Platform struct {
	fleet.Source
	InPlace bool
	// Direct points at the platform workspace, by an address that reaches every workspace.
	Direct *rest.Config
}

// Open takes the service's own credentials. It returns nil if the options name no platform.
func (o Options) Open(own *rest.Config) (*Platform, error) {
	config := own
	if !o.InPlace {
		if o.Kubeconfig == "" {
			return nil, nil
		}
		var err error
		if config, err = service.LoadConfig(o.Kubeconfig); err != nil {
			return nil, fmt.Errorf("--unsplit-kubeconfig: %w", err)
		}
	}
	base, path := kcpclient.SplitHost(config.Host)
	if path.Empty() {
		return nil, fmt.Errorf("the kubeconfig's server %s must end in the platform workspace, such as /clusters/root:platform-mesh-system", config.Host)
	}
	if o.ServerURL != "" {
		base, _ = kcpclient.SplitHost(o.ServerURL)
	}
	direct := kcpclient.At(config, base, logicalcluster.NewPath(cmp.Or(o.Workspace, path.String())))
	return &Platform{Source: fleet.Source{Config: config, Slice: o.Slice}, InPlace: o.InPlace, Direct: direct}, nil
}

// IsInPlace is false for nil.
func (p *Platform) IsInPlace() bool { return p != nil && p.InPlace }

// Path is the platform workspace's.
func (p *Platform) Path() logicalcluster.Path {
	_, path := kcpclient.SplitHost(p.Direct.Host)
	return path
}

// Cluster returns the platform workspace's logical cluster. Unless that is elsewhere, it takes only the right to read the slice.
func (p *Platform) Cluster(ctx context.Context) (logicalcluster.Name, error) {
	if _, home := kcpclient.SplitHost(p.Config.Host); home != p.Path() {
		return kcpclient.Route(ctx, p.Direct, p.Path())
	}
	slice, err := kcpclient.Slice(ctx, p.Config, p.Slice)
	if err != nil {
		return "", err
	}
	return logicalcluster.From(slice), nil
}

// PlatformOf returns the platform workspace's logical cluster, for a service that may be in place. It takes the service's own credentials.
func (p *Platform) PlatformOf(ctx context.Context, own *rest.Config) (logicalcluster.Name, error) {
	if p.IsInPlace() {
		return p.Cluster(ctx)
	}
	return service.ReadPlatform(ctx, own)
}

// Behind returns one of Souk's exports, and then the platform's, if there is one. A service in place
// looks for Souk's in a child of the platform workspace, and takes it up once it is installed.
func (p *Platform) Behind(split fleet.Source, child string) []fleet.Source {
	if p == nil {
		return []fleet.Source{split}
	}
	if p.InPlace {
		split.Config, split.Optional = kcpclient.InWorkspace(p.Direct, p.Path().Join(child)), true
	}
	return []fleet.Source{split, p.Source}
}
