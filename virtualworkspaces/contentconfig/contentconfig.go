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

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/config"
	"github.com/souk-project/souk/internal/catalog"
	"github.com/souk-project/souk/internal/feed"
	"github.com/souk-project/souk/internal/fleet"
	"github.com/souk-project/souk/internal/kcpapi"
	"github.com/souk-project/souk/internal/navigation"
	"github.com/souk-project/souk/internal/service"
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
	platform, err := service.ReadPlatform(ctx, mgr.GetConfig())
	if err != nil {
		return err
	}
	core, err := service.LoadCoreConfig(opts.CoreKubeconfig)
	if err != nil {
		return err
	}
	tenants, err := feed.AddTenants(mgr, core, opts.TenantSlice)
	if err != nil {
		return err
	}

	source := &source{
		tenants:       tenants.Catalog,
		index:         navigation.NewIndex[*encoding](platform),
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
	authors := fleet.New(mgr.GetConfig(), fleet.Options{
		Slice:   opts.Navigation.Slice,
		Version: tenants.Version,
		Kinds: []fleet.Kind{fleet.Watch(&ui.ContentConfiguration{}, fleet.DropLastApplied, func(cluster logicalcluster.Name, name string, cc *ui.ContentConfiguration) {
			changed(cluster, source.index.Set(cluster, name, itemOf(cc)))
		})},
		OnMember: func(cluster logicalcluster.Name, membership *kcpapi.Binding) {
			changed(cluster, source.index.SetMember(cluster, membership))
		},
	})
	srv, err = server.New(opts.Server, server.Config{
		Name:       "contentconfigurations",
		Schema:     schema,
		Objects:    source.objects,
		KCP:        core,
		Workspaces: tenants.Catalog,
		Members:    fleet.Group{tenants.Tenants},
		Ready:      func() error { return cmp.Or(tenants.Ready(), authors.Ready()) },
	})
	if err != nil {
		return err
	}
	tenants.Catalog.Subscribe(func(change catalog.Change) { srv.Invalidate(change.Tenants...) })
	return errors.Join(mgr.Add(authors), mgr.Add(srv), mgr.AddReadyzCheck("content", func(*http.Request) error { return authors.Ready() }))
}
