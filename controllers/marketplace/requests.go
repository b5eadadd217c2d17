package marketplace

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"sigs.k8s.io/controller-runtime/pkg/client"
	mcmanager "sigs.k8s.io/multicluster-runtime/pkg/manager"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/core/feed"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/fleet"
)

const (
	// entryField indexes AccessRequests across workspaces.
	entryField = "spec.entryName"
	// deliveryDelay gathers changes, so that a tenant who keeps making and deleting requests causes few writes in a provider's workspace.
	deliveryDelay = time.Second
)

// requests wires the two controllers between a tenant's AccessRequests and a provider's ConsumerRequests.
type requests struct {
	// delivery reconciles providers, and answers tenants.
	delivery, answers *fleet.Controller
	feed              atomic.Pointer[feed.Feed]
}

func newRequests(workers int) *requests {
	return &requests{delivery: &fleet.Controller{Name: "consumer-requests", Workers: workers}, answers: &fleet.Controller{Name: "access-requests", Workers: workers}}
}

// onRequest enqueues the provider, also of a request that is gone. The catalog's change enqueues the tenant.
func (r *requests) onRequest(_ logicalcluster.Name, request *marketplace.AccessRequest) {
	if f := r.feed.Load(); f != nil && await.IsClosed(f.Synced()) {
		if listing := f.Catalog.Named(request.Spec.EntryName); listing != nil {
			r.deliverTo(listing.Cluster())
		}
	}
}

func (r *requests) deliverTo(provider logicalcluster.Name) {
	r.delivery.EnqueueAt(provider, time.Now().Add(deliveryDelay))
}

func (r *requests) copies() fleet.Kind {
	return fleet.WatchChanges(&marketplace.ConsumerRequest{}, nil, func(provider logicalcluster.Name, old, current *marketplace.ConsumerRequest) {
		r.deliverTo(provider)
		for _, request := range []*marketplace.ConsumerRequest{old, current} {
			if request != nil {
				r.answers.Enqueue(logicalcluster.Name(request.Spec.Cluster))
			}
		}
	})
}

func (r *requests) complete(ctx context.Context, f *feed.Feed, tenants, providers mcmanager.Manager) error {
	r.feed.Store(f)
	f.Catalog.Subscribe(func(change catalog.Change) {
		for _, provider := range change.Providers {
			r.deliverTo(provider)
		}
		if change.AllTenants {
			r.answers.EnqueueAll(f.Catalog.Requesters)
		}
		for _, tenant := range change.Tenants {
			if f.Catalog.HasRequests(tenant) {
				r.answers.Enqueue(tenant)
			}
		}
	})
	return errors.Join(
		f.Tenants.IndexField(ctx, &marketplace.AccessRequest{}, entryField, func(obj client.Object) []string {
			return []string{obj.(*marketplace.AccessRequest).Spec.EntryName}
		}),
		r.delivery.Complete(providers, &deliveryReconciler{mgr: providers, feed: f}, f.Synced()),
		r.answers.Complete(tenants, &answerReconciler{mgr: tenants, feed: f, deliverTo: r.deliverTo}, f.Synced()),
	)
}
