package marketplace

import (
	"context"
	"errors"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	mcmanager "sigs.k8s.io/multicluster-runtime/pkg/manager"
	mcreconcile "sigs.k8s.io/multicluster-runtime/pkg/reconcile"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/core/feed"
	"github.com/souk-project/souk/internal/kit/budget"
	"github.com/souk-project/souk/internal/kit/status"
)

// checkTime is how long one pass may spend on a workspace's schemas and examples, so that no provider holds a worker for long.
const checkTime = 5 * time.Second

// statusReconciler keeps the status of a workspace's Offerings and ProviderMetadata.
type statusReconciler struct {
	mgr     mcmanager.Manager
	feed    *feed.Feed
	counter *counter
}

func (r *statusReconciler) Reconcile(ctx context.Context, req mcreconcile.Request) (result reconcile.Result, _ error) {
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
	started := time.Now()
	for _, facts := range report.Offerings {
		next := *facts.Offering
		next.Status = offeringStatus(facts, report.Membership)
		next.Status.Consumers = new(r.counter.of(cluster, next.Spec.APIExportName))
		switch {
		case facts.Rival != "" || budget.IsStub(facts.Offering):
			leaveUnchecked(facts, &next.Status)
		case time.Since(started) > checkTime:
			result.RequeueAfter = checkTime
		default:
			errs = append(errs, checkExamples(facts, read, &next.Status), checkRelease(facts, read, &next.Status))
		}
		errs = append(errs, status.Patch(ctx, c, facts.Offering, &next))
	}
	for _, facts := range report.Metadata {
		next := *facts.Metadata
		next.Status = metadataStatus(facts, report.Membership)
		errs = append(errs, status.Patch(ctx, c, facts.Metadata, &next))
	}
	if err := errors.Join(errs...); err != nil {
		return reconcile.Result{}, err
	}
	return result, nil
}

// leaveUnchecked is for the Offerings whose number no budget limits. It keeps the last release that was checked, to go on from.
func leaveUnchecked(facts catalog.OfferingReport, next *marketplace.OfferingStatus) {
	verdict := status.Unknown(marketplace.ReasonOverBudget, "This is not checked while the Offering is over the workspace's budget.")
	if facts.Rival != "" {
		verdict = status.Unknown(marketplace.ReasonDuplicate, "This is not checked, because an older Offering has the same export.")
	}
	verdict.Set(&next.Conditions, marketplace.ConditionExamplesValid, facts.Offering.Generation)
	if !meta.IsStatusConditionFalse(next.Conditions, marketplace.ConditionCompatible) {
		verdict.Set(&next.Conditions, marketplace.ConditionCompatible, facts.Offering.Generation)
	}
}
