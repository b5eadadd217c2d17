// Package marketplace writes what the catalog knows back to kcp: the status of
// providers' objects, and a slim copy of each entry in tenants' workspaces.
package marketplace

import (
	"errors"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/spf13/pflag"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/souk-project/souk/internal/catalog"
	"github.com/souk-project/souk/internal/feed"
	"github.com/souk-project/souk/internal/fleet"
)

var writes = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
	Name: "souk_controller_writes_total", Help: "Writes sent to kcp, whatever their outcome.",
}, []string{"kind", "verb"})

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
	if opts.Workers < 1 {
		return fmt.Errorf("--max-concurrent-reconciles: must be at least 1, not %d", opts.Workers)
	}
	status := &fleet.Controller{Name: "provider-status", Workers: opts.Workers}
	entries := &fleet.Controller{Name: "stored-entries", Workers: opts.Workers}
	f, err := feed.Add(mgr, opts.Feed, watchStored(entries))
	if err != nil {
		return err
	}
	status.Reconcile = (&statusReconciler{catalog: f.Catalog}).reconcile
	entries.Reconcile = (&entryReconciler{catalog: f.Catalog, store: opts.StoreEntries}).reconcile

	f.Catalog.Subscribe(func(change catalog.Change) {
		status.Enqueue(change.Providers...)
		entries.Enqueue(change.Tenants...)
		if change.AllTenants && opts.StoreEntries {
			entries.EnqueueAll(f.Catalog.Tenants)
		}
	})
	// Both wait for the whole catalog: half of it would take away entries that are still offered.
	return errors.Join(status.Add(mgr, f.Providers, f.Synced()), entries.Add(mgr, f.Tenants, f.Synced()))
}

// unlessStale drops the errors of a write that was based on an outdated cache.
// The event that brings the cache up to date enqueues the workspace again.
func unlessStale(err error) error {
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}
