package fleet

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/kcp-dev/logicalcluster/v3"
	"go.opentelemetry.io/otel"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
	mcbuilder "sigs.k8s.io/multicluster-runtime/pkg/builder"
	mccontroller "sigs.k8s.io/multicluster-runtime/pkg/controller"
	mcmanager "sigs.k8s.io/multicluster-runtime/pkg/manager"
	"sigs.k8s.io/multicluster-runtime/pkg/multicluster"
	mcreconcile "sigs.k8s.io/multicluster-runtime/pkg/reconcile"

	"github.com/souk-project/souk/internal/kit/await"
)

const (
	minRetry      = 100 * time.Millisecond
	maxRetry      = time.Minute
	notFoundRetry = 2 * time.Second
)

type requestQueue = workqueue.TypedRateLimitingInterface[mcreconcile.Request]

// Controller reconciles the members of a fleet. A request names only a workspace, so that a burst of changes there costs one reconcile.
type Controller struct {
	Name    string
	Workers int

	queue atomic.Pointer[requestQueue]
}

func requestFor(cluster logicalcluster.Name) mcreconcile.Request {
	return mcreconcile.Request{ClusterName: multicluster.ClusterName(cluster)}
}

// Enqueue has workspaces reconciled. It does nothing before the controller starts work, as that begins with all of them.
func (c *Controller) Enqueue(clusters ...logicalcluster.Name) {
	queue := c.queue.Load()
	if queue == nil {
		return
	}
	for _, cluster := range clusters {
		(*queue).Add(requestFor(cluster))
	}
}

// EnqueueAt has a workspace reconciled at a time, or earlier.
func (c *Controller) EnqueueAt(cluster logicalcluster.Name, at time.Time) {
	if queue := c.queue.Load(); queue != nil {
		(*queue).AddAfter(requestFor(cluster), time.Until(at))
	}
}

// EnqueueAll is Enqueue for the workspaces that list returns, which it calls only if needed.
func (c *Controller) EnqueueAll(list func() []logicalcluster.Name) {
	if c.queue.Load() != nil {
		c.Enqueue(list()...)
	}
}

// Complete builds the controller in a manager from Fleet.Manager. It starts work once it leads, the fleet is synced, and all of
// synced are closed. After an error, a workspace is reconciled again with back-off, until that succeeds or the workspace leaves.
func (c *Controller) Complete(mgr mcmanager.Manager, r mcreconcile.Reconciler, synced ...<-chan struct{}) error {
	if c.Workers < 1 {
		return fmt.Errorf("--max-concurrent-reconciles: must be at least 1, not %d", c.Workers)
	}
	members := mgr.GetProvider().(*Fleet)
	// For, Owns and Watches would add an event handler for each workspace.
	events := source.TypedFunc[mcreconcile.Request](func(ctx context.Context, queue requestQueue) error {
		go func() {
			if await.Closed(ctx, members.Synced()) && await.Closed(ctx, synced...) {
				c.queue.Store(&queue)
				c.Enqueue(members.Members()...)
			}
		}()
		return nil
	})
	logger := mgr.GetLogger().WithValues("controller", c.Name)
	return mcbuilder.ControllerManagedBy(mgr).
		Named(c.Name).
		WatchesRawSource(events).
		WithOptions(mccontroller.Options{
			MaxConcurrentReconciles: c.Workers,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[mcreconcile.Request](minRetry, maxRetry),
		}).
		WithLogConstructor(func(req *mcreconcile.Request) logr.Logger {
			if req == nil {
				return logger
			}
			return logger.WithValues("cluster", req.ClusterName)
		}).
		Complete(mcreconcile.Func(func(ctx context.Context, req mcreconcile.Request) (reconcile.Result, error) {
			ctx, span := otel.Tracer("souk").Start(ctx, c.Name)
			defer span.End()
			result, err := r.Reconcile(ctx, req)
			if apierrors.IsNotFound(err) {
				// Mostly the object was just deleted. But kcp also says this while it loads an export's API, and no event follows then.
				log.FromContext(ctx).V(1).Info("Trying again", "cause", err)
				return reconcile.Result{RequeueAfter: notFoundRetry}, nil
			}
			return result, err
		}))
}
