package marketplace

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	mcmanager "sigs.k8s.io/multicluster-runtime/pkg/manager"
	mcreconcile "sigs.k8s.io/multicluster-runtime/pkg/reconcile"

	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/core/route"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/fleet"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// entryReconciler makes a workspace's stored entries equal to the catalog's.
type entryReconciler struct {
	mgr     mcmanager.Manager
	catalog *catalog.Catalog
	policy  *copyPolicy
	// withCopies has the workspaces that may have copies, as far as the cache does not tell.
	withCopies sync.Map
}

const (
	sweepRetry = 5 * time.Second
	// pageSize is how many copies are read from kcp at a time.
	pageSize = 100
)

// workspaces returns those in which a change to an offering can cause a write.
func (r *entryReconciler) workspaces() (clusters []logicalcluster.Name) {
	if r.policy.copies() == route.Everywhere {
		return r.catalog.Tenants()
	}
	for cluster := range r.withCopies.Range {
		clusters = append(clusters, cluster.(logicalcluster.Name))
	}
	return clusters
}

// sweep enqueues each workspace that has copies, while the cache does not have them. It keeps one page of them in memory.
func (r *entryReconciler) sweep(ctx context.Context, tenants *fleet.Fleet, controller *fleet.Controller) {
	for r.policy.copies() != route.Everywhere {
		var errs []error
		for _, shard := range tenants.Wildcards() {
			errs = append(errs, kcpclient.EachMetadata(ctx, shard, route.Entries, func(entry *metav1.PartialObjectMetadata) {
				if _, known := r.withCopies.LoadOrStore(logicalcluster.From(entry), true); !known {
					controller.Enqueue(logicalcluster.From(entry))
				}
			}))
		}
		err := errors.Join(errs...)
		if err == nil || !await.Sleep(ctx, sweepRetry) {
			return
		}
		log.FromContext(ctx).Error(err, "Looking for stored entries again")
	}
}

func (r *entryReconciler) Reconcile(ctx context.Context, req mcreconcile.Request) (reconcile.Result, error) {
	cluster, copies := logicalcluster.Name(req.ClusterName), r.policy.copies()
	if r.catalog.Membership(cluster) == nil || copies == "" {
		if copies == route.Everywhere {
			// Should it come back, the cache or a sweep tells of its copies.
			r.withCopies.Delete(cluster)
		}
		return reconcile.Result{}, nil
	}
	needed := copies == route.Everywhere || (copies == route.WhereNeeded && !r.catalog.IsServable(cluster))
	if _, hasCopies := r.withCopies.Load(cluster); !hasCopies && !needed {
		return reconcile.Result{}, nil
	}
	cl, err := r.mgr.GetCluster(ctx, req.ClusterName)
	if err != nil {
		return reconcile.Result{}, err
	}
	var wanted []catalog.Entry
	if needed {
		r.withCopies.Store(cluster, true)
		// Under a ClaimError, the entries themselves name the claim.
		wanted, err = r.catalog.Entries(cluster)
		if errors.Is(err, catalog.ErrNotMember) || errors.Is(err, catalog.ErrClaimPending) {
			return reconcile.Result{}, nil
		}
	}
	reader, opts := client.Reader(cl.GetClient()), client.ListOptions{UnsafeDisableDeepCopy: new(true)}
	if copies != route.Everywhere {
		reader, opts = cl.GetAPIReader(), client.ListOptions{Limit: pageSize}
	}
	stored, err := readStored(ctx, reader, opts)
	if err != nil {
		return reconcile.Result{}, err
	}
	last, err := store(ctx, cl.GetClient(), stored, wanted)
	if last != nil && copies == route.Everywhere {
		awaitCached(ctx, reader, last)
	}
	if err == nil && !needed {
		r.withCopies.Delete(cluster)
	}
	return reconcile.Result{}, err
}
