// Package marketplace writes what the catalog knows back to kcp: the status of
// providers' objects and of TenantConfigs, and a slim copy of each entry in tenants' workspaces.
package marketplace

import (
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/spf13/pflag"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/core/feed"
	"github.com/souk-project/souk/internal/kit/fleet"
)

// Options configure the controllers.
type Options struct {
	StoreEntries bool
	Workers      int
}

// AddFlags binds the options to flags.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&o.StoreEntries, "store-entries", true,
		"Keep a slim copy of every entry in every tenant's workspace. If false, existing copies are deleted.")
	flags.IntVar(&o.Workers, "max-concurrent-reconciles", 10, "Workspaces that each controller works on at once.")
}

// tenantDelay gathers changes, as a pass over TenantConfigs looks at every workspace.
const tenantDelay = time.Second

// Add runs the controllers in a manager, on the catalog of a feed.
func Add(mgr manager.Manager, opts Options, config feed.Config) error {
	providers := &fleet.Controller{Name: "provider-status", Workers: opts.Workers}
	entries := &fleet.Controller{Name: "stored-entries", Workers: opts.Workers}
	tenants := &fleet.Controller{Name: "tenant-status", Workers: 1}
	config.OnConfig = func(cluster logicalcluster.Name) { tenants.Enqueue(cluster) }
	config.TenantKinds = []fleet.Kind{
		fleet.Watch(&marketplace.MarketplaceEntry{}, trimEntry, func(cluster logicalcluster.Name, _ string, _ *marketplace.MarketplaceEntry) { entries.Enqueue(cluster) }),
	}
	f, err := feed.New(mgr, config)
	if err != nil {
		return err
	}
	f.Catalog.Subscribe(func(change catalog.Change) {
		tenants.EnqueueAt(config.Platform, time.Now().Add(tenantDelay))
		providers.Enqueue(change.Providers...)
		entries.Enqueue(change.Tenants...)
		if change.AllTenants && opts.StoreEntries {
			entries.EnqueueAll(f.Catalog.Tenants)
		}
	})

	// All wait for the whole catalog: half of it would take away entries that are still offered.
	status := &statusReconciler{mgr: f.Providers.Manager(mgr), catalog: f.Catalog}
	if err := providers.Complete(status.mgr, status, f.Synced()); err != nil {
		return err
	}
	configs := &tenantReconciler{mgr: f.Configs.Members.Manager(mgr), catalog: f.Catalog, configs: f.Configs}
	if err := tenants.Complete(configs.mgr, configs, f.Synced()); err != nil {
		return err
	}
	stored := &entryReconciler{mgr: f.Tenants.Manager(mgr), catalog: f.Catalog, store: opts.StoreEntries}
	return entries.Complete(stored.mgr, stored, f.Synced())
}
