package marketplace

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	mcmanager "sigs.k8s.io/multicluster-runtime/pkg/manager"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/core/feed"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/fleet"
)

// deliveryDelay gathers the changes for one provider.
const deliveryDelay = time.Second

// requests wires the two controllers between a tenant's AccessRequests and a provider's ConsumerRequests.
type requests struct {
	// delivery reconciles providers, and answers tenants.
	delivery, answers *fleet.Controller
	feed              atomic.Pointer[feed.Feed]
}

func newRequests(workers int) *requests {
	return &requests{delivery: &fleet.Controller{Name: "consumer-requests", Workers: workers}, answers: &fleet.Controller{Name: "access-requests", Workers: workers}}
}

// onRequest enqueues the provider of a request that may be gone. For any other, the tenant's reconcile does that.
func (r *requests) onRequest(request *marketplace.AccessRequest) {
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

func (r *requests) complete(f *feed.Feed, tenants, providers mcmanager.Manager) error {
	r.feed.Store(f)
	f.Catalog.Subscribe(func(change catalog.Change) {
		for _, provider := range change.Providers {
			r.deliverTo(provider)
		}
		if change.AllTenants {
			r.answers.EnqueueAll(f.Catalog.Requesters)
		}
		for _, tenant := range change.Tenants {
			if len(f.Catalog.RequestsOf(tenant)) > 0 {
				r.answers.Enqueue(tenant)
			}
		}
	})
	limits := &pace{}
	return errors.Join(
		r.delivery.Complete(providers, &deliveryReconciler{mgr: providers, feed: f, pace: limits}, f.Synced()),
		r.answers.Complete(tenants, &answerReconciler{mgr: tenants, feed: f, pace: limits, deliverTo: r.deliverTo}, f.Synced()),
	)
}
