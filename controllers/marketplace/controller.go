// Package marketplace writes what the catalog knows back to kcp: the status of
// providers' objects and of TenantConfigs, and a slim copy of each entry in tenants' workspaces.
package marketplace

import (
	"context"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/spf13/pflag"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/core/feed"
	"github.com/souk-project/souk/internal/kit/fleet"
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

// tenantDelay gathers changes, as a pass over TenantConfigs looks at every workspace.
const tenantDelay = time.Second

// Add runs the controllers in a manager whose config points at the core workspace.
func Add(ctx context.Context, mgr manager.Manager, opts Options) error {
	status := &fleet.Controller{Name: "provider-status", Workers: opts.Workers}
	entries := &fleet.Controller{Name: "stored-entries", Workers: opts.Workers}
	stored := &storedEntries{}
	tenants := &fleet.Controller{Name: "tenant-status", Workers: 1}
	config, err := opts.Feed.Config(ctx, mgr.GetConfig())
	if err != nil {
		return err
	}
	config.TenantKinds, config.OnConfig = []fleet.Kind{stored.watch(entries.Enqueue)}, func(cluster logicalcluster.Name) { tenants.Enqueue(cluster) }
	f, err := feed.New(mgr, config)
	if err != nil {
		return err
	}
	status.Reconcile = (&statusReconciler{catalog: f.Catalog}).reconcile
	entries.Reconcile = (&entryReconciler{catalog: f.Catalog, stored: stored, store: opts.StoreEntries}).reconcile
	tenants.Reconcile = (&tenantReconciler{catalog: f.Catalog, configs: f.Configs}).reconcile

	f.Catalog.Subscribe(func(change catalog.Change) {
		tenants.EnqueueAt(config.Platform, time.Now().Add(tenantDelay))
		status.Enqueue(change.Providers...)
		entries.Enqueue(change.Tenants...)
		if change.AllTenants && opts.StoreEntries {
			entries.EnqueueAll(f.Catalog.Tenants)
		}
	})
	// All wait for the whole catalog: half of it would take away entries that are still offered.
	if err := status.Add(mgr, f.Providers, f.Synced()); err != nil {
		return err
	}
	if err := tenants.Add(mgr, f.Configs.Members, f.Synced()); err != nil {
		return err
	}
	return entries.Add(mgr, f.Tenants, f.Synced())
}
