// Package marketplace serves the catalog's entries at /services/marketplace.
package marketplace

import (
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/souk-project/souk/config"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/core/feed"
	"github.com/souk-project/souk/virtualworkspaces/server"
)

// Add runs the virtual workspace in a manager, on the catalog of a feed.
func Add(mgr manager.Manager, opts server.Options, followed feed.Config) error {
	host, err := server.Listen(opts)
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
	srv, err := host.Add(ForTenants(f, server.Config{
		Name: "marketplace", Schema: schema, Fields: []string{phaseField, lifecycleField}, Objects: source.objects, Ready: f.Ready,
	}))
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
