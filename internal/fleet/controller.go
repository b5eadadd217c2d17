package fleet

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"go.opentelemetry.io/otel"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
	mccontroller "sigs.k8s.io/multicluster-runtime/pkg/controller"
	mcmanager "sigs.k8s.io/multicluster-runtime/pkg/manager"
	"sigs.k8s.io/multicluster-runtime/pkg/multicluster"
	mcreconcile "sigs.k8s.io/multicluster-runtime/pkg/reconcile"
)

const (
	minRetry      = 100 * time.Millisecond
	maxRetry      = time.Minute
	notFoundRetry = 2 * time.Second
)

type requestQueue = workqueue.TypedRateLimitingInterface[mcreconcile.Request]

// Controller reconciles the members of a fleet, a whole workspace at a time, so
// that a burst of changes costs each workspace one pass.
type Controller struct {
	Name    string
	Workers int
	// Reconcile gets a client for the workspace. After an error it is called
	// again, with back-off, until it succeeds or the workspace leaves.
	Reconcile func(ctx context.Context, cluster logicalcluster.Name, c client.Client) error

	queue atomic.Pointer[requestQueue]
}

// Enqueue asks for a pass over workspaces. It does nothing before the
// controller starts work, as that begins with a pass over all of them.
func (c *Controller) Enqueue(clusters ...logicalcluster.Name) {
	queue := c.queue.Load()
	if queue == nil {
		return
	}
	for _, cluster := range clusters {
		(*queue).Add(mcreconcile.Request{ClusterName: multicluster.ClusterName(cluster)})
	}
}

// EnqueueAt asks for a pass over a workspace at a time, or earlier.
func (c *Controller) EnqueueAt(cluster logicalcluster.Name, at time.Time) {
	if queue := c.queue.Load(); queue != nil {
		(*queue).AddAfter(mcreconcile.Request{ClusterName: multicluster.ClusterName(cluster)}, time.Until(at))
	}
}

// EnqueueAll is Enqueue for the workspaces that list returns, which it calls only if needed.
func (c *Controller) EnqueueAll(list func() []logicalcluster.Name) {
	if c.queue.Load() != nil {
		c.Enqueue(list()...)
	}
}

// Add runs the controller in a manager. It starts work once it leads and
// all of synced are closed.
func (c *Controller) Add(local manager.Manager, fleet *Fleet, synced ...<-chan struct{}) error {
	if c.Workers < 1 {
		return fmt.Errorf("--max-concurrent-reconciles: must be at least 1, not %d", c.Workers)
	}
	mgr, err := mcmanager.WithMultiCluster(local, fleet)
	if err != nil {
		return err
	}
	run := func(ctx context.Context, req mcreconcile.Request) (reconcile.Result, error) {
		ctx = log.IntoContext(ctx, log.FromContext(ctx).WithValues("cluster", req.ClusterName))
		ctx, span := otel.Tracer("souk").Start(ctx, c.Name)
		defer span.End()
		cluster, err := mgr.GetCluster(ctx, req.ClusterName)
		if err != nil {
			return reconcile.Result{}, err
		}
		err = c.Reconcile(ctx, logicalcluster.Name(req.ClusterName), cluster.GetClient())
		if apierrors.IsNotFound(err) {
			// Mostly the object was just deleted. But kcp also says this while it loads an export's API, and no event follows then.
			log.FromContext(ctx).V(1).Info("Trying again", "cause", err)
			return reconcile.Result{RequeueAfter: notFoundRetry}, nil
		}
		return reconcile.Result{}, err
	}
	controller, err := mccontroller.New(c.Name, mgr, mccontroller.Options{
		// Unlike controller-runtime's, this constructor would leave the logger unset, and errors unseen.
		Logger:                  local.GetLogger(),
		Reconciler:              mcreconcile.NewClusterNotFoundWrapper(mcreconcile.Func(run)),
		MaxConcurrentReconciles: c.Workers,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[mcreconcile.Request](minRetry, maxRetry),
	})
	if err != nil {
		return err
	}
	return controller.Watch(source.TypedFunc[mcreconcile.Request](func(ctx context.Context, queue requestQueue) error {
		go func() {
			if AwaitAll(ctx, synced...) {
				c.queue.Store(&queue)
				c.Enqueue(fleet.Members()...)
			}
		}()
		return nil
	}))
}

// AwaitAll reports whether all channels were closed before ctx ended.
func AwaitAll(ctx context.Context, channels ...<-chan struct{}) bool {
	for _, channel := range channels {
		select {
		case <-channel:
		case <-ctx.Done():
			return false
		}
	}
	return true
}
