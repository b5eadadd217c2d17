package marketplace

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	mcmanager "sigs.k8s.io/multicluster-runtime/pkg/manager"
	mcreconcile "sigs.k8s.io/multicluster-runtime/pkg/reconcile"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/core/feed"
	"github.com/souk-project/souk/internal/kit/budget"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/kit/spelling"
	"github.com/souk-project/souk/internal/kit/status"
)

// These limits keep the record within a ConfigMap's size. Past those on clusters, a provider is still covered by its path.
const (
	maxSuspensions   = 250
	maxClustersOfAll = 20_000
)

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
	var wanted []catalog.Suspension
	inForce, room := map[types.UID]catalog.Suspension{}, maxClustersOfAll
	for _, suspension := range list.Items {
		if r.feed.Configs.Counts(&suspension) && len(wanted) < maxSuspensions {
			s := r.withClusters(suspension, min(room, lookup.MaxSuspendedClusters))
			wanted, inForce[suspension.UID], room = append(wanted, s), s, room-len(s.Clusters)
		}
	}
	if logicalcluster.Name(req.ClusterName) == r.feed.Platform && !reflect.DeepEqual(wanted, r.feed.Catalog.Suspensions()) {
		// The change of the catalog brings this back.
		return reconcile.Result{}, r.record(ctx, wanted)
	}

	var errs []error
	for _, suspension := range list.Items {
		next := suspension.DeepCopy()
		next.Status.Clusters = nil
		for _, cluster := range inForce[suspension.UID].Clusters {
			next.Status.Clusters = append(next.Status.Clusters, cluster.String())
		}
		verdict, entries := r.judge(next, inForce[suspension.UID])
		next.Status.ObservedGeneration, next.Status.EntryCount = next.Generation, int32(entries) //nolint:gosec // No platform has that many.
		verdict.Set(&next.Status.Conditions, lookup.ConditionReady, next.Generation)
		errs = append(errs, status.Patch(ctx, cl.GetClient(), &suspension, next))
	}
	return reconcile.Result{}, errors.Join(errs...)
}

// withClusters adds the providers that a Suspension has covered before, and then those that it covers now, up to a limit.
func (r *suspensionReconciler) withClusters(suspension lookup.Suspension, limit int) catalog.Suspension {
	s := catalog.Suspension{Workspace: suspension.Spec.Workspace, Reason: suspension.Spec.Reason}
	add := func(cluster logicalcluster.Name) {
		if len(s.Clusters) < limit && !slices.Contains(s.Clusters, cluster) {
			s.Clusters = append(s.Clusters, cluster)
		}
	}
	for _, cluster := range slices.Concat(suspension.Spec.Clusters, suspension.Status.Clusters) {
		add(logicalcluster.Name(cluster))
	}
	// The record is written before the status.
	for _, recorded := range r.feed.Catalog.Suspensions() {
		for _, cluster := range recorded.Clusters {
			if recorded.Workspace == s.Workspace {
				add(cluster)
			}
		}
	}
	covered, _ := r.feed.Catalog.Covered(s)
	for _, cluster := range covered {
		add(cluster)
	}
	return s
}

func (r *suspensionReconciler) record(ctx context.Context, suspensions []catalog.Suspension) error {
	record, recordErr := feed.SuspensionsRecord(suspensions)
	c, err := kcpclient.New(r.feed.KCP)
	if err := errors.Join(recordErr, err); err != nil {
		return err
	}
	status.Count("ConfigMap", "patch")
	return c.Patch(ctx, record, client.Merge)
}

// judge takes the zero value for a Suspension that is not in force.
func (r *suspensionReconciler) judge(suspension *lookup.Suspension, inForce catalog.Suspension) (_ status.Verdict, entries int) {
	providers, entries := r.feed.Catalog.Covered(inForce)
	switch {
	case !r.feed.Configs.Counts(suspension):
		return feed.Ignored, 0
	case inForce.Workspace == "":
		return status.False(lookup.ReasonTooMany, "This Suspension is not in force, because a platform may have %d Suspensions. Delete some, or suspend a workspace above several providers.", maxSuspensions), 0
	case len(providers) == 0:
		return status.False(lookup.ReasonUnmatchedWorkspace, "This Suspension is in force, but no provider has the confirmed path %s, or one below it. Correct the path, or set spec.clusters.", suspension.Spec.Workspace), 0
	default:
		return status.True(lookup.ReasonAccepted, "This Suspension is in force for %s.", spelling.Plural(len(providers), "provider workspace")), entries
	}
}
