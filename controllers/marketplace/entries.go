package marketplace

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/catalog"
	"github.com/souk-project/souk/internal/fleet"
	"github.com/souk-project/souk/internal/status"
)

// fingerprintKey holds a cached entry's fingerprint. It is no valid annotation
// key, so it cannot come from kcp.
const fingerprintKey = "(fingerprint)"

// watchStored caches stored entries as their fingerprints alone, since there
// are as many as entries times tenants.
func watchStored(controller *fleet.Controller) fleet.Kind {
	return fleet.Watch(&marketplace.MarketplaceEntry{},
		func(entry *marketplace.MarketplaceEntry) {
			if entry.Annotations[fingerprintKey] != "" {
				return
			}
			fingerprint := catalog.Fingerprint(entry)
			fleet.KeepAnnotations(entry)
			entry.Annotations[fingerprintKey] = fingerprint
			entry.Spec, entry.Status = marketplace.MarketplaceEntrySpec{}, marketplace.MarketplaceEntryStatus{}
		},
		func(cluster logicalcluster.Name, _ string, _ *marketplace.MarketplaceEntry) {
			controller.Enqueue(cluster)
		})
}

// entryReconciler makes a workspace's stored entries equal to the catalog's.
type entryReconciler struct {
	catalog *catalog.Catalog
	store   bool
}

func (r *entryReconciler) reconcile(ctx context.Context, cluster logicalcluster.Name, c client.Client) error {
	var wanted []catalog.Entry
	if r.store {
		// Under a ClaimError, the entries themselves name the claim.
		var err error
		wanted, err = r.catalog.Entries(cluster)
		if errors.Is(err, catalog.ErrNotMember) || errors.Is(err, catalog.ErrClaimPending) {
			return nil
		}
	}

	var list marketplace.MarketplaceEntryList
	if err := c.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	stored := make(map[string]*metav1.ObjectMeta, len(list.Items))
	for i := range list.Items {
		stored[list.Items[i].Name] = &list.Items[i].ObjectMeta
	}

	var outdated []catalog.Entry
	unwanted := maps.Clone(stored)
	for _, entry := range wanted {
		delete(unwanted, entry.Name)
		if current := stored[entry.Name]; current == nil || current.Annotations[fingerprintKey] != entry.StoredFingerprint() {
			outdated = append(outdated, entry)
		}
	}

	for name := range unwanted {
		status.Writes.WithLabelValues("MarketplaceEntry", "delete").Inc()
		if err := c.Delete(ctx, &marketplace.MarketplaceEntry{ObjectMeta: metav1.ObjectMeta{Name: name}}); err != nil {
			return fmt.Errorf("delete entry %s: %w", name, err)
		}
	}
	var (
		errs []error
		last *marketplace.MarketplaceEntry
	)
	for _, entry := range outdated {
		obj := entry.Stored().DeepCopy()
		if err := write(ctx, c, obj, stored[entry.Name]); err == nil {
			last = obj
		} else if status.UnlessStale(err) != nil {
			errs = append(errs, fmt.Errorf("store entry %s: %w", entry.Name, err))
			// Any other failure is the workspace's or kcp's, and would repeat for each entry.
			if !apierrors.IsInvalid(err) {
				break
			}
		}
	}
	if last != nil {
		awaitCached(ctx, c, last)
	}
	return errors.Join(errs...)
}

// awaitCached keeps the next pass, which the first write's event has already asked for, from repeating the last writes.
// Giving up costs only those repeats, which kcp refuses.
func awaitCached(ctx context.Context, c client.Client, written *marketplace.MarketplaceEntry) {
	_ = wait.PollUntilContextTimeout(ctx, 2*time.Millisecond, time.Second, true, func(ctx context.Context) (bool, error) {
		var cached marketplace.MarketplaceEntry
		return c.Get(ctx, client.ObjectKeyFromObject(written), &cached) == nil && cached.ResourceVersion == written.ResourceVersion, nil
	})
}

func write(ctx context.Context, c client.Client, obj *marketplace.MarketplaceEntry, current *metav1.ObjectMeta) error {
	if current == nil {
		status.Writes.WithLabelValues("MarketplaceEntry", "create").Inc()
		return c.Create(ctx, obj)
	}
	obj.ResourceVersion = current.ResourceVersion
	status.Writes.WithLabelValues("MarketplaceEntry", "update").Inc()
	return c.Update(ctx, obj)
}
