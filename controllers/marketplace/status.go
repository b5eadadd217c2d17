package marketplace

import (
	"context"
	"errors"

	"github.com/kcp-dev/logicalcluster/v3"
	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	mcmanager "sigs.k8s.io/multicluster-runtime/pkg/manager"
	mcreconcile "sigs.k8s.io/multicluster-runtime/pkg/reconcile"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/feed"
	"github.com/souk-project/souk/internal/kit/status"
)

// statusReconciler keeps the status of a workspace's Offerings and ProviderMetadata.
type statusReconciler struct {
	mgr     mcmanager.Manager
	feed    *feed.Feed
	counter *counter
}

func (r *statusReconciler) Reconcile(ctx context.Context, req mcreconcile.Request) (reconcile.Result, error) {
	cl, err := r.mgr.GetCluster(ctx, req.ClusterName)
	if err != nil {
		return reconcile.Result{}, err
	}
	cluster := logicalcluster.Name(req.ClusterName)
	c, report := cl.GetClient(), r.feed.Catalog.Report(cluster)
	read := func(ref marketplace.SchemaReference) (*apisv1alpha1.APIResourceSchema, error) {
		return r.feed.Schema(ctx, cluster, ref)
	}
	var errs []error
	for _, facts := range report.Offerings {
		next := *facts.Offering
		next.Status = offeringStatus(facts, report.Membership)
		next.Status.Consumers = new(r.counter.of(cluster, next.Spec.APIExportName))
		errs = append(errs, checkExamples(facts, read, &next.Status), checkRelease(facts, read, &next.Status))
		errs = append(errs, status.Patch(ctx, c, facts.Offering, &next))
	}
	for _, facts := range report.Metadata {
		next := *facts.Metadata
		next.Status = metadataStatus(facts, report.Membership)
		errs = append(errs, status.Patch(ctx, c, facts.Metadata, &next))
	}
	return reconcile.Result{}, errors.Join(errs...)
}
