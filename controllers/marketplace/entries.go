package marketplace

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/kcp-dev/logicalcluster/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/kit/status"
)

// entryReconciler makes a workspace's stored entries equal to the catalog's.
type entryReconciler struct {
	catalog *catalog.Catalog
	stored  *storedEntries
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

	stored := r.stored.in(cluster)
	var outdated []catalog.Entry
	unwanted := maps.Clone(stored)
	for _, entry := range wanted {
		delete(unwanted, entry.Name)
		if stored[entry.Name].fingerprint != entry.StoredFingerprint() {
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
		if err := write(ctx, c, obj, stored[entry.Name].resourceVersion); err == nil {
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
		r.stored.await(ctx, cluster, last)
	}
	return errors.Join(errs...)
}

func write(ctx context.Context, c client.Client, obj *marketplace.MarketplaceEntry, resourceVersion string) error {
	if resourceVersion == "" {
		status.Writes.WithLabelValues("MarketplaceEntry", "create").Inc()
		return c.Create(ctx, obj)
	}
	obj.ResourceVersion = resourceVersion
	status.Writes.WithLabelValues("MarketplaceEntry", "update").Inc()
	return c.Update(ctx, obj)
}
