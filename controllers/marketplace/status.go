package marketplace

import (
	"context"
	"errors"

	"github.com/kcp-dev/logicalcluster/v3"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	mcmanager "sigs.k8s.io/multicluster-runtime/pkg/manager"
	mcreconcile "sigs.k8s.io/multicluster-runtime/pkg/reconcile"

	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/kit/status"
)

// statusReconciler keeps the status of a workspace's Offerings and ProviderMetadata.
type statusReconciler struct {
	mgr     mcmanager.Manager
	catalog *catalog.Catalog
}

func (r *statusReconciler) Reconcile(ctx context.Context, req mcreconcile.Request) (reconcile.Result, error) {
	cl, err := r.mgr.GetCluster(ctx, req.ClusterName)
	if err != nil {
		return reconcile.Result{}, err
	}
	c, report := cl.GetClient(), r.catalog.Report(logicalcluster.Name(req.ClusterName))
	var errs []error
	for _, facts := range report.Offerings {
		next := *facts.Offering
		next.Status = offeringStatus(facts, report.Membership)
		errs = append(errs, status.Patch(ctx, c, facts.Offering, &next))
	}
	for _, facts := range report.Metadata {
		next := *facts.Metadata
		next.Status = metadataStatus(facts, report.Membership)
		errs = append(errs, status.Patch(ctx, c, facts.Metadata, &next))
	}
	return reconcile.Result{}, errors.Join(errs...)
}
