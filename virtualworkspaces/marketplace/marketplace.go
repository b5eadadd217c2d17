// Package marketplace serves the catalog's entries at /services/marketplace.
package marketplace

import (
	"context"
	"errors"

	"github.com/spf13/pflag"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/souk-project/souk/config"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/core/feed"
	"github.com/souk-project/souk/virtualworkspaces/server"
)

// Options configure the virtual workspace.
type Options struct {
	Feed   feed.Options
	Server server.Options
}

// AddFlags binds the options to flags.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	o.Feed.AddFlags(flags)
	o.Server.AddFlags(flags)
}

// Add runs the virtual workspace in a manager whose config points at the core workspace.
func Add(ctx context.Context, mgr manager.Manager, opts Options) error {
	host, err := server.Listen(opts.Server)
	if err != nil {
		return err
	}
	followed, err := opts.Feed.Config(ctx, mgr.GetConfig())
	if err != nil {
		return err
	}
	f, err := feed.New(mgr, followed)
	if err != nil {
		return err
	}
	return errors.Join(Serve(host, f), mgr.Add(host))
}

// Serve puts a feed's catalog on a host.
func Serve(host *server.Host, f *feed.Feed) error {
	schema, err := config.Schema("core", "marketplaceentries")
	if err != nil {
		return err
	}
	source := &source{catalog: f.Catalog}
	srv, err := host.Add(server.Config{
		Name:       "marketplace",
		Schema:     schema,
		Fields:     []string{phaseField, lifecycleField},
		Objects:    source.objects,
		KCP:        f.KCP,
		Workspaces: f.Catalog,
		Reviewer:   f.Reviewer,
		Ready:      f.Ready,
	})
	if err != nil {
		return err
	}
	f.Catalog.Subscribe(func(change catalog.Change) {
		if change.AllTenants {
			srv.InvalidateAll()
		} else {
			srv.Invalidate(change.Tenants...)
		}
	})
	return nil
}
