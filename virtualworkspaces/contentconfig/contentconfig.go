// Package contentconfig serves each workspace's navigation at /services/contentconfigurations.
package contentconfig

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/spf13/pflag"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/config"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/core/feed"
	"github.com/souk-project/souk/internal/kit/fleet"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/kit/service"
	"github.com/souk-project/souk/internal/ui/authors"
	"github.com/souk-project/souk/internal/ui/navigation"
	"github.com/souk-project/souk/virtualworkspaces/marketplace"
	"github.com/souk-project/souk/virtualworkspaces/server"
)

// Options configure the virtual workspace.
type Options struct {
	Authors        authors.Options
	Server         server.Options
	CoreKubeconfig string
	TenantSlice    string
	Organizations  string
}

// AddFlags binds the options to flags.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	o.Authors.AddFlags(flags)
	o.Server.AddFlags(flags)
	feed.AddTenantSliceFlag(flags, &o.TenantSlice)
	service.AddCoreKubeconfigFlag(flags, &o.CoreKubeconfig)
	flags.StringVar(&o.Organizations, "organizations-workspace", "root:orgs", "Workspace whose children are organizations. All others are accounts.")
}

func (o *Options) validate() error {
	errs := []error{o.Authors.Validate()}
	if path := logicalcluster.NewPath(o.Organizations); !path.IsValid() || path == logicalcluster.Wildcard {
		errs = append(errs, fmt.Errorf("--organizations-workspace: %q is not a workspace's path, such as root:orgs", path))
	}
	return errors.Join(errs...)
}

// Add runs the virtual workspace in a manager. If the feed of tenants also follows providers, it serves the marketplace too.
func Add(mgr manager.Manager, opts Options, from authors.Exports, followed feed.Config) error {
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
	tenants, err := feed.New(mgr, followed)
	if err != nil {
		return err
	}
	if tenants.Providers != nil {
		if err := marketplace.Serve(mgr, host, tenants); err != nil {
			return err
		}
	}

	source := &source{
		tenants:       tenants.Catalog,
		index:         navigation.NewIndex[*encoding](from.Platform),
		entities:      opts.Authors.Entities,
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
		changed(cluster, source.index.Set(cluster, name, source.itemOf(cc)))
	})
	members := fleet.MemberLayers(len(from.Sources), func(cluster logicalcluster.Name, membership *kcpapi.Binding) {
		changed(cluster, source.index.SetMember(cluster, membership))
	})
	fleets := make([]*fleet.Fleet, len(from.Sources))
	for i, source := range from.Sources {
		fleets[i] = fleet.New(source, fleet.Options{
			Version: tenants.Version, Scheme: authors.Scheme, OnMember: members[i],
			Kinds: []fleet.Kind{opts.Authors.Contents(contents[i]).Watch(&ui.ContentConfiguration{})},
		})
		if err := mgr.Add(fleets[i]); err != nil {
			return err
		}
	}
	srv, err = host.Add(marketplace.ForTenants(tenants, server.Config{
		Name: "contentconfigurations", Schema: schema, Objects: source.objects,
		Ready: func() error { return cmp.Or(tenants.Ready(), fleet.Ready(fleets...)) },
	}))
	if err != nil {
		return err
	}
	tenants.Catalog.Subscribe(func(change catalog.Change) { srv.Invalidate(change.Tenants...) })
	return errors.Join(mgr.Add(host), mgr.AddReadyzCheck("content", func(*http.Request) error { return fleet.Ready(fleets...) }))
}
