package marketplace

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	mcmanager "sigs.k8s.io/multicluster-runtime/pkg/manager"
	mcreconcile "sigs.k8s.io/multicluster-runtime/pkg/reconcile"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/feed"
	"github.com/souk-project/souk/internal/kit/budget"
	"github.com/souk-project/souk/internal/kit/status"
)

// deliveryReconciler keeps a provider's ConsumerRequests.
type deliveryReconciler struct {
	mgr  mcmanager.Manager
	feed *feed.Feed
}

func (r *deliveryReconciler) Reconcile(ctx context.Context, req mcreconcile.Request) (reconcile.Result, error) {
	cl, err := r.mgr.GetCluster(ctx, req.ClusterName)
	if err != nil {
		return reconcile.Result{}, err
	}
	c, present := cl.GetClient(), marketplace.ConsumerRequestList{}
	asked, err := r.asked(ctx, logicalcluster.Name(req.ClusterName))
	if err := errors.Join(err, c.List(ctx, &present)); err != nil {
		return reconcile.Result{}, err
	}

	plan := planInbox(asked, present.Items, time.Now())
	var errs []error
	write := func(verb string, requests []*marketplace.ConsumerRequest, send func(*marketplace.ConsumerRequest) error) {
		for _, request := range requests {
			status.Count("ConsumerRequest", verb)
			errs = append(errs, status.UnlessStale(send(request)))
		}
	}
	write("delete", plan.remove, func(request *marketplace.ConsumerRequest) error {
		// The provider may have approved it since.
		return client.IgnoreNotFound(c.Delete(ctx, request, client.Preconditions{ResourceVersion: &request.ResourceVersion}))
	})
	write("update", plan.update, func(request *marketplace.ConsumerRequest) error { return c.Update(ctx, request) })
	write("create", plan.create, func(request *marketplace.ConsumerRequest) error { return c.Create(ctx, request) })
	if err := errors.Join(errs...); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: plan.again}, nil
}

// asked returns copies of the requests that may reach a provider, oldest first.
func (r *deliveryReconciler) asked(ctx context.Context, provider logicalcluster.Name) (copies []*marketplace.ConsumerRequest, _ error) {
	var all []*marketplace.AccessRequest
	for _, listing := range r.feed.Catalog.ListingsOf(provider) {
		var list marketplace.AccessRequestList
		if err := r.feed.Tenants.List(ctx, &list, client.MatchingFields{entryField: listing.Name}, client.UnsafeDisableDeepCopy); err != nil {
			return nil, err
		}
		for i := range list.Items {
			all = append(all, &list.Items[i])
		}
	}
	slices.SortFunc(all, budget.OldestFirst)
	for _, request := range all {
		if address := r.feed.Catalog.Address(logicalcluster.From(request), request.Spec.EntryName); isDeliverable(address) {
			copies = append(copies, copyOf(request, address))
		}
	}
	return copies, nil
}
