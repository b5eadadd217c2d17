// Package contentconfig serves each workspace's navigation at /services/contentconfigurations.
package contentconfig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/spf13/pflag"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	marketplacev1alpha1 "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/config"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/core/feed"
	"github.com/souk-project/souk/internal/kit/fleet"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/kit/service"
	"github.com/souk-project/souk/internal/ui/navigation"
	"github.com/souk-project/souk/virtualworkspaces/marketplace"
	"github.com/souk-project/souk/virtualworkspaces/server"
)

// Options configure the virtual workspace.
type Options struct {
	Navigation     navigation.Options
	Server         server.Options
	CoreKubeconfig string
	TenantSlice    string
	Organizations  string
}

// AddFlags binds the options to flags.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	o.Navigation.AddFlags(flags)
	o.Server.AddFlags(flags)
	feed.AddTenantSliceFlag(flags, &o.TenantSlice)
	service.AddCoreKubeconfigFlag(flags, &o.CoreKubeconfig)
	flags.StringVar(&o.Organizations, "organizations-workspace", "root:orgs", "Workspace whose children are organizations. All others are accounts.")
}

func (o *Options) validate() error {
	errs := []error{o.Navigation.Validate()}
	if path := logicalcluster.NewPath(o.Organizations); !path.IsValid() || path == logicalcluster.Wildcard {
		errs = append(errs, fmt.Errorf("--organizations-workspace: %q is not a workspace's path, such as root:orgs", path))
	}
	return errors.Join(errs...)
}

// Add runs the virtual workspace in a manager whose config points at the UI workspace.
func Add(ctx context.Context, mgr manager.Manager, opts Options) error {
	if err := opts.validate(); err != nil {
		return err
	}
	schema, err := config.Schema("ui", "contentconfigurations")
	if err != nil {
		return err
	}
	host, err := server.Listen(opts.Server)
	if err != nil {
		return err
	}
	from, err := opts.Navigation.Authors(ctx, mgr.GetConfig())
	if err != nil {
		return err
	}
	tenants, err := addTenants(mgr, host, opts, from)
	if err != nil {
		return err
	}

	source := &source{
		tenants:       tenants.Catalog,
		index:         navigation.NewIndex[*encoding](from.Platform),
		entities:      opts.Navigation.Entities,
		organizations: logicalcluster.NewPath(opts.Organizations),
	}
	var srv *server.Server
	changed := func(cluster logicalcluster.Name, shared bool) {
		if shared {
			srv.InvalidateAll()
		} else {
			srv.Invalidate(cluster)
		}
	}
	contents := fleet.Layers(len(from.Sources), func(cluster logicalcluster.Name, name string, cc *ui.ContentConfiguration) {
		changed(cluster, source.index.Set(cluster, name, itemOf(cc)))
	})
	members := fleet.MemberLayers(len(from.Sources), func(cluster logicalcluster.Name, membership *kcpapi.Binding) {
		changed(cluster, source.index.SetMember(cluster, membership))
	})
	var authors fleet.Group
	for i, source := range from.Sources {
		authors = append(authors, fleet.New(source, fleet.Options{
			Version: tenants.Version, Kinds: []fleet.Kind{fleet.Watch(&ui.ContentConfiguration{}, fleet.DropLastApplied, contents[i])}, OnMember: members[i],
		}))
	}
	srv, err = host.Add(server.Config{
		Name:       "contentconfigurations",
		Schema:     schema,
		Objects:    source.objects,
		KCP:        tenants.KCP,
		Workspaces: tenants.Catalog,
		Reviewer:   tenants.Reviewer,
		Ready:      func() error { return cmp.Or(tenants.Ready(), authors.Ready()) },
	})
	if err != nil {
		return err
	}
	tenants.Catalog.Subscribe(func(change catalog.Change) { srv.Invalidate(change.Tenants...) })
	return errors.Join(authors.AddTo(mgr), mgr.Add(host), mgr.AddReadyzCheck("content", func(*http.Request) error { return authors.Ready() }))
}

// addTenants follows tenants. In place it also serves the marketplace, as the front-proxy sends both paths to the one service that it replaces.
func addTenants(mgr manager.Manager, host *server.Host, opts Options, from navigation.Authors) (f *feed.Feed, err error) {
	config := feed.Config{TenantSlice: opts.TenantSlice, Unsplit: from.Unsplit}
	if !from.Unsplit.IsInPlace() {
		if config.Core, err = service.LoadCoreConfig(opts.CoreKubeconfig); err != nil {
			return nil, err
		}
		return feed.New(mgr, config)
	}
	config.Platform = from.Platform
	config.ProviderSlice, config.Roots = marketplacev1alpha1.ProviderExportName, []logicalcluster.Path{logicalcluster.NewPath(opts.Organizations)}
	if f, err = feed.New(mgr, config); err != nil {
		return nil, err
	}
	return f, marketplace.Serve(host, f)
}
