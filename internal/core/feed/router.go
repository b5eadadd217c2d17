package feed

import (
	"context"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

const routeTimeout = 5 * time.Second

// router asks kcp's routing about providers whose path no parent confirms.
// It asks once per hint. Souk's own service accounts are always refused, so
// this helps only where the operator supplies wider credentials, as on an unsplit platform.
type router struct {
	catalog *catalog.Catalog
	config  *rest.Config
	queue   workqueue.TypedRateLimitingInterface[logicalcluster.Name]
	asked   map[logicalcluster.Name]logicalcluster.Path
}

func newRouter(c *catalog.Catalog, config *rest.Config) *router {
	return &router{
		catalog: c,
		config:  config,
		queue:   workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[logicalcluster.Name](time.Second, 5*time.Minute)),
		asked:   map[logicalcluster.Name]logicalcluster.Path{},
	}
}

// run works until ctx ends. It calls caughtUp once it has asked about the
// providers known at the start, so that a restart rewrites no entry.
func (r *router) run(ctx context.Context, caughtUp func()) {
	context.AfterFunc(ctx, r.queue.ShutDown)
	r.catalog.Subscribe(func(change catalog.Change) {
		for _, cluster := range change.Providers {
			r.queue.Add(cluster)
		}
	})
	for _, cluster := range r.catalog.Providers() {
		r.confirm(ctx, cluster)
	}
	caughtUp()

	for {
		cluster, stopped := r.queue.Get()
		if stopped {
			return
		}
		r.confirm(ctx, cluster)
		r.queue.Done(cluster)
	}
}

func (r *router) confirm(ctx context.Context, cluster logicalcluster.Name) {
	if _, asked := r.asked[cluster]; asked && r.catalog.Report(cluster).Membership == nil {
		delete(r.asked, cluster)
		r.catalog.SetRouted(cluster, logicalcluster.None)
	}
	hint, ok := r.catalog.UnconfirmedHint(cluster)
	if !ok || r.asked[cluster] == hint {
		r.queue.Forget(cluster)
		return
	}

	ctx, cancel := context.WithTimeout(ctx, routeTimeout)
	defer cancel()
	target, err := kcpclient.Route(ctx, r.config, hint)
	if err != nil && !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) && !apierrors.IsUnauthorized(err) {
		log.FromContext(ctx).Error(err, "Cannot confirm a provider's path yet", "cluster", cluster)
		r.queue.AddRateLimited(cluster)
		return
	}
	r.asked[cluster] = hint
	if target == cluster {
		r.catalog.SetRouted(cluster, hint)
	}
}
