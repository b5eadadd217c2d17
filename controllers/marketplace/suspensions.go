package marketplace

import (
	"context"
	"errors"
	"slices"

	"github.com/kcp-dev/logicalcluster/v3"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	mcmanager "sigs.k8s.io/multicluster-runtime/pkg/manager"
	mcreconcile "sigs.k8s.io/multicluster-runtime/pkg/reconcile"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	"github.com/souk-project/souk/internal/core/feed"
	"github.com/souk-project/souk/internal/kit/budget"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/kit/spelling"
	"github.com/souk-project/souk/internal/kit/status"
)

// maxSuspensions keeps their record within a ConfigMap's size.
const maxSuspensions = 250

// suspensionReconciler records the operator's Suspensions where every catalog reads them, and reports on each once this one has.
type suspensionReconciler struct {
	mgr  mcmanager.Manager
	feed *feed.Feed
}

func (r *suspensionReconciler) Reconcile(ctx context.Context, req mcreconcile.Request) (reconcile.Result, error) {
	cl, err := r.mgr.GetCluster(ctx, req.ClusterName)
	if err != nil {
		return reconcile.Result{}, err
	}
	var list lookup.SuspensionList
	if err := cl.GetClient().List(ctx, &list); err != nil {
		return reconcile.Result{}, err
	}
	slices.SortFunc(list.Items, func(a, b lookup.Suspension) int { return budget.OldestFirst(&a, &b) })
	var wanted []lookup.SuspensionSpec
	for _, suspension := range list.Items {
		if r.feed.Configs.Counts(&suspension) && len(wanted) < maxSuspensions {
			wanted = append(wanted, suspension.Spec)
		}
	}
	if logicalcluster.Name(req.ClusterName) == r.feed.Platform && !slices.Equal(wanted, r.feed.Catalog.Suspensions()) {
		// The change of the catalog brings this back.
		return reconcile.Result{}, r.record(ctx, wanted)
	}

	var errs []error
	for _, suspension := range list.Items {
		next := suspension.DeepCopy()
		verdict, entries := r.judge(next, wanted)
		next.Status.ObservedGeneration, next.Status.EntryCount = next.Generation, int32(entries) //nolint:gosec // No platform has that many.
		verdict.Set(&next.Status.Conditions, lookup.ConditionReady, next.Generation)
		errs = append(errs, status.Patch(ctx, cl.GetClient(), &suspension, next))
	}
	return reconcile.Result{}, errors.Join(errs...)
}

func (r *suspensionReconciler) record(ctx context.Context, suspensions []lookup.SuspensionSpec) error {
	record, recordErr := feed.SuspensionsRecord(suspensions)
	c, err := kcpclient.New(r.feed.KCP)
	if err := errors.Join(recordErr, err); err != nil {
		return err
	}
	status.Count("ConfigMap", "patch")
	return c.Patch(ctx, record, client.Merge)
}

func (r *suspensionReconciler) judge(suspension *lookup.Suspension, inForce []lookup.SuspensionSpec) (_ status.Verdict, entries int) {
	providers, entries := r.feed.Catalog.Covered(suspension.Spec)
	switch {
	case !r.feed.Configs.Counts(suspension):
		return feed.Ignored, 0
	case !slices.Contains(inForce, suspension.Spec):
		return status.False(lookup.ReasonTooMany, "It is not in force, as a platform may have %d Suspensions. Delete some, or suspend a workspace above several providers.", maxSuspensions), 0
	case providers == 0:
		return status.False(lookup.ReasonUnmatchedWorkspace, "It is in force, but no provider has the confirmed path %s, or one below it. Correct the path, or set spec.cluster.", suspension.Spec.Workspace), 0
	default:
		return status.True(lookup.ReasonAccepted, "It is in force for %s.", spelling.Plural(providers, "provider workspace")), entries
	}
}
