// Package marketplace writes what the catalog knows back to kcp: the status of
// providers' objects, and a slim copy of each entry in tenants' workspaces.
package marketplace

import (
	"github.com/spf13/pflag"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/souk-project/souk/internal/catalog"
	"github.com/souk-project/souk/internal/feed"
	"github.com/souk-project/souk/internal/fleet"
)

// Options configure the controllers.
type Options struct {
	Feed         feed.Options
	StoreEntries bool
	Workers      int
}

// AddFlags binds the options to flags.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	o.Feed.AddFlags(flags)
	flags.BoolVar(&o.StoreEntries, "store-entries", true,
		"Keep a slim copy of every entry in every tenant's workspace. If false, existing copies are deleted.")
	flags.IntVar(&o.Workers, "max-concurrent-reconciles", 10, "Workspaces that each controller works on at once.")
}

// Add runs both controllers in a manager whose config points at the core workspace.
func Add(mgr manager.Manager, opts Options) error {
	status := &fleet.Controller{Name: "provider-status", Workers: opts.Workers}
	entries := &fleet.Controller{Name: "stored-entries", Workers: opts.Workers}
	stored := &storedEntries{}
	f, err := feed.Add(mgr, opts.Feed, stored.watch(entries.Enqueue))
	if err != nil {
		return err
	}
	status.Reconcile = (&statusReconciler{catalog: f.Catalog}).reconcile
	entries.Reconcile = (&entryReconciler{catalog: f.Catalog, stored: stored, store: opts.StoreEntries}).reconcile

	f.Catalog.Subscribe(func(change catalog.Change) {
		status.Enqueue(change.Providers...)
		entries.Enqueue(change.Tenants...)
		if change.AllTenants && opts.StoreEntries {
			entries.EnqueueAll(f.Catalog.Tenants)
		}
	})
	// Both wait for the whole catalog: half of it would take away entries that are still offered.
	if err := status.Add(mgr, f.Providers, f.Synced()); err != nil {
		return err
	}
	return entries.Add(mgr, f.Tenants, f.Synced())
}
