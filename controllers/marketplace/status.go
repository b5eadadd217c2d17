package marketplace

import (
	"context"
	"errors"
	"fmt"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/souk-project/souk/internal/catalog"
)

// statusReconciler keeps the status of a workspace's Offerings and ProviderMetadata.
type statusReconciler struct {
	catalog *catalog.Catalog
}

func (r *statusReconciler) reconcile(ctx context.Context, cluster logicalcluster.Name, c client.Client) error {
	report := r.catalog.Report(cluster)
	var errs []error
	for _, facts := range report.Offerings {
		if status := offeringStatus(facts, report.Membership); !equality.Semantic.DeepEqual(status, facts.Offering.Status) {
			next := facts.Offering.DeepCopy()
			next.Status = status
			errs = append(errs, patchStatus(ctx, c, "Offering", facts.Offering, next))
		}
	}
	for _, facts := range report.Metadata {
		if status := metadataStatus(facts, report.Membership); !equality.Semantic.DeepEqual(status, facts.Metadata.Status) {
			next := facts.Metadata.DeepCopy()
			next.Status = status
			errs = append(errs, patchStatus(ctx, c, "ProviderMetadata", facts.Metadata, next))
		}
	}
	return errors.Join(errs...)
}

func patchStatus(ctx context.Context, c client.Client, kind string, old, next client.Object) error {
	writes.WithLabelValues(kind, "patch").Inc()
	err := c.Status().Patch(ctx, next, client.MergeFromWithOptions(old, client.MergeFromWithOptimisticLock{}))
	if err := unlessStale(client.IgnoreNotFound(err)); err != nil {
		return fmt.Errorf("write the status of %s %s: %w", kind, old.GetName(), err)
	}
	return nil
}
