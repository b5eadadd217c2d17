package marketplace

import (
	"cmp"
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
	"github.com/souk-project/souk/internal/kit/status"
)

// deliveryReconciler keeps a provider's ConsumerRequests.
type deliveryReconciler struct {
	mgr  mcmanager.Manager
	feed *feed.Feed
	pace *pace
}

func (r *deliveryReconciler) Reconcile(ctx context.Context, req mcreconcile.Request) (reconcile.Result, error) {
	cl, err := r.mgr.GetCluster(ctx, req.ClusterName)
	if err != nil {
		return reconcile.Result{}, err
	}
	c, present := cl.GetClient(), marketplace.ConsumerRequestList{}
	if err := c.List(ctx, &present); err != nil {
		return reconcile.Result{}, err
	}

	provider, now := logicalcluster.Name(req.ClusterName), time.Now()
	asked := r.asked(provider)
	plan := planInbox(asked, present.Items, now)
	if len(plan.create) > 0 {
		// The cache may lack the copies of the last pass, which count towards the limit.
		var stored marketplace.ConsumerRequestList
		if err := cl.GetAPIReader().List(ctx, &stored); err != nil {
			return reconcile.Result{}, err
		}
		plan = planInbox(asked, stored.Items, now)
	}
	mustWait := func(request *marketplace.ConsumerRequest) bool {
		if r.pace.take(lane{provider, request.Spec.Organization}, now) {
			return false
		}
		plan.again = min(cmp.Or(plan.again, requestInterval), requestInterval)
		return true
	}
	plan.update, plan.create = slices.DeleteFunc(plan.update, mustWait), slices.DeleteFunc(plan.create, mustWait)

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
func (r *deliveryReconciler) asked(provider logicalcluster.Name) (copies []*marketplace.ConsumerRequest) {
	for _, request := range r.feed.Catalog.RequestsTo(provider) {
		if address := r.feed.Catalog.Address(logicalcluster.From(request), request.Spec.EntryName); isDeliverable(address) {
			copies = append(copies, copyOf(request, address))
		}
	}
	return copies
}
