package fleet

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/kcp-dev/logicalcluster/v3"
	"go.opentelemetry.io/otel"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

const (
	minRetry      = 100 * time.Millisecond
	maxRetry      = time.Minute
	notFoundRetry = 2 * time.Second
)

type requestQueue = workqueue.TypedRateLimitingInterface[logicalcluster.Name]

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
		(*queue).Add(cluster)
	}
}

// EnqueueAt asks for a pass over a workspace at a time, or earlier.
func (c *Controller) EnqueueAt(cluster logicalcluster.Name, at time.Time) {
	if queue := c.queue.Load(); queue != nil {
		(*queue).AddAfter(cluster, time.Until(at))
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
func (c *Controller) Add(mgr manager.Manager, members Group, synced ...<-chan struct{}) error {
	if c.Workers < 1 {
		return fmt.Errorf("--max-concurrent-reconciles: must be at least 1, not %d", c.Workers)
	}
	run := func(ctx context.Context, cluster logicalcluster.Name) (reconcile.Result, error) {
		ctx, span := otel.Tracer("souk").Start(ctx, c.Name)
		defer span.End()
		member, err := members.Client(cluster)
		if errors.Is(err, ErrNotMember) {
			return reconcile.Result{}, nil
		} else if err != nil {
			return reconcile.Result{}, err
		}
		err = c.Reconcile(ctx, cluster, member)
		if apierrors.IsNotFound(err) {
			// Mostly the object was just deleted. But kcp also says this while it loads an export's API, and no event follows then.
			log.FromContext(ctx).V(1).Info("Trying again", "cause", err)
			return reconcile.Result{RequeueAfter: notFoundRetry}, nil
		}
		return reconcile.Result{}, err
	}
	logger := mgr.GetLogger().WithValues("controller", c.Name)
	runner, err := controller.NewTyped(c.Name, mgr, controller.TypedOptions[logicalcluster.Name]{
		LogConstructor: func(cluster *logicalcluster.Name) logr.Logger {
			if cluster == nil {
				return logger
			}
			return logger.WithValues("cluster", *cluster)
		},
		Reconciler:              reconcile.TypedFunc[logicalcluster.Name](run),
		MaxConcurrentReconciles: c.Workers,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[logicalcluster.Name](minRetry, maxRetry),
	})
	if err != nil {
		return err
	}
	return runner.Watch(source.TypedFunc[logicalcluster.Name](func(ctx context.Context, queue requestQueue) error {
		go func() {
			if AwaitAll(ctx, synced...) {
				c.queue.Store(&queue)
				c.Enqueue(members.Members()...)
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
