// Package marketplace writes what the catalog knows back to kcp: the status of
// providers' objects and of the operator's, tenants' requests for access, and where they are needed, slim copies of the entries in tenants' workspaces.
//
// A request for access is two objects, one in each workspace, because neither side may enter the other's. Its limits are for each organization,
// since tenants can make workspaces at will.
//
// Suspensions are copied into the platform's record in the core workspace, which every reader of a catalog follows.
// So the lookup service of another installation heeds them with no right in the platform workspace.
package marketplace

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/spf13/pflag"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/core/feed"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/fleet"
	"github.com/souk-project/souk/internal/kit/service"
)

// Options configure the controllers.
type Options struct {
	StoreEntries    StoreEntries
	RouteSettleTime time.Duration
	CountInterval   time.Duration
	Workers         int
}

// AddFlags binds the options to flags.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	o.StoreEntries = storeAuto
	flags.VarPF(&o.StoreEntries, "store-entries", "", "Whether to keep a slim copy of every entry in every tenant's workspace: true, false, or auto "+
		"to do so only while the front-proxy does not route entries to the virtual workspace. Copies that are not kept are deleted.").NoOptDefVal = string(storeAlways)
	flags.DurationVar(&o.RouteSettleTime, "route-settle-time", time.Minute, "How long the route for entries must work, or be missing, before the controller acts on it.")
	flags.DurationVar(&o.CountInterval, "count-interval", 15*time.Second, "Least time between two counts of the offerings' consumers, and so between two writes of one Offering's counts.")
	flags.IntVar(&o.Workers, "max-concurrent-reconciles", 10, "Workspaces that each controller works on at once.")
}

// tenantDelay gathers changes, as a pass over TenantConfigs looks at every workspace.
const tenantDelay = time.Second

// Add runs the controllers in a manager, on the catalog of a feed.
func Add(ctx context.Context, mgr manager.Manager, opts Options, config feed.Config) error {
	if opts.CountInterval < time.Second {
		return fmt.Errorf("--count-interval: must be at least 1s, not %s", opts.CountInterval)
	}
	policy, err := newCopyPolicy(ctx, config.Core, opts)
	if err != nil {
		return err
	}
	providers := &fleet.Controller{Name: "provider-status", Workers: opts.Workers}
	entries := &fleet.Controller{Name: "stored-entries", Workers: opts.Workers}
	tenants := &fleet.Controller{Name: "tenant-status", Workers: 1}
	suspensions := &fleet.Controller{Name: "suspensions", Workers: 1}
	requests := newRequests(opts.Workers)
	config.OnConfig = func(cluster logicalcluster.Name) {
		tenants.Enqueue(cluster)
		suspensions.Enqueue(cluster)
	}
	config.OnRequest, config.ProviderKinds = requests.onRequest, []fleet.Kind{requests.copies()}
	config.TenantKinds = []fleet.Kind{
		fleet.Watch(&marketplace.MarketplaceEntry{}, trimEntry, func(cluster logicalcluster.Name, _ string, _ *marketplace.MarketplaceEntry) { entries.Enqueue(cluster) }).
			While(&policy.cached),
	}
	f, err := feed.New(mgr, config)
	if err != nil {
		return err
	}
	stored := &entryReconciler{mgr: f.Tenants.Manager(mgr), catalog: f.Catalog, policy: policy}
	counts := newCounter(f, opts.CountInterval, providers)
	f.Catalog.Subscribe(func(change catalog.Change) {
		counts.invalidate()
		tenants.EnqueueAt(config.Platform, time.Now().Add(tenantDelay))
		suspensions.EnqueueAt(config.Platform, time.Now().Add(tenantDelay))
		providers.Enqueue(change.Providers...)
		entries.Enqueue(change.Tenants...)
		if change.AllTenants {
			entries.EnqueueAll(stored.workspaces)
		}
	})

	// All wait for the whole catalog: half of it would take away entries that are still offered.
	status := &statusReconciler{mgr: f.Providers.Manager(mgr), feed: f, counter: counts}
	if err := providers.Complete(status.mgr, status, counts.Synced()); err != nil {
		return err
	}
	configs := &tenantReconciler{mgr: f.Configs.Members.Manager(mgr), catalog: f.Catalog, configs: f.Configs}
	if err := tenants.Complete(configs.mgr, configs, f.Synced()); err != nil {
		return err
	}
	sweep := func(ctx context.Context) error {
		for await.Closed(ctx, f.Synced(), policy.changed) {
			entries.EnqueueAll(f.Catalog.Tenants)
			stored.sweep(ctx, f.Tenants, entries)
		}
		return nil
	}
	return errors.Join(
		entries.Complete(stored.mgr, stored, f.Synced()),
		suspensions.Complete(configs.mgr, &suspensionReconciler{mgr: configs.mgr, feed: f}, f.Synced()),
		requests.complete(f, stored.mgr, status.mgr),
		mgr.Add(service.InEveryReplica(counts.run)),
		mgr.Add(service.InEveryReplica(func(ctx context.Context) error { return policy.follow(ctx, f) })),
		mgr.Add(manager.RunnableFunc(policy.record)), mgr.Add(manager.RunnableFunc(sweep)),
	)
}
