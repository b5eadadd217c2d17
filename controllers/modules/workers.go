package modules

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/core/module"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/status"
)

const (
	concurrentModules = 32
	minRetry          = 250 * time.Millisecond
	// firstSweep is when a module that went off is looked at again, as its pods outlive their release. Each later wait is twice as long.
	firstSweep = 5 * time.Second
	// quietRetries is how long a module may fail before its status says so, as kcp's caches lag behind a new object.
	quietRetries = 3 * time.Second
	// slowFailure is the time from which a pass that fails is reported at once, as a second one would double the wait.
	slowFailure = 30 * time.Second
)

// target is what a module should be. Its zero value is for one that has no definition.
type target struct {
	module.Decision
	// owner is the UID of its ModuleSettings, if it has any.
	owner types.UID
	// key differs for targets that call for different work.
	key string
	// since is when this process first had that key.
	since time.Time
}

func targetOf(d module.Decision, settings *modules.ModuleSettings, states map[string]install.State) target {
	if !d.Defined {
		return target{}
	}
	t, facts := target{Decision: d}, []any{d.Enabled, d.Accepted, d.Outdated}
	if settings != nil {
		t.owner = settings.UID
	}
	if d.Definition != nil {
		facts = append(facts, d.Definition.UID, d.Definition.Generation)
		for _, workspace := range d.Definition.Spec.Workspaces {
			for _, binding := range workspace.Bindings {
				facts = append(facts, states[binding.IfModule] == install.On)
			}
		}
	}
	// All of it has been JSON before.
	key, _ := json.Marshal(append(facts, t.owner))
	t.key = string(key)
	return t
}

// outcome is how a module is doing.
type outcome struct {
	installed, ready status.Verdict
}

func uniformly(verdict status.Verdict) outcome { return outcome{verdict, verdict} }

// pass brings a module to its target, and tells report of each outcome but a failure.
type pass func(ctx context.Context, name string, t target, report func(outcome)) error

// workers run a pass over a module when its target changes, after a failure, and regularly.
type workers struct {
	pass    pass
	resync  time.Duration
	changed func()
	// targets is synced by the first targets. Until then, a module without one may yet have a definition.
	targets await.FirstSync

	mu    sync.Mutex
	jobs  map[string]*job
	queue workqueue.TypedRateLimitingInterface[string]
}

type job struct {
	target  target
	outcome *outcome
	// cancel ends the pass that is running, if any.
	cancel       context.CancelFunc
	failingSince time.Time
}

func newWorkers(pass pass, resync time.Duration, changed func()) *workers {
	return &workers{pass: pass, resync: resync, changed: changed, targets: await.NewFirstSync("the modules have not been read"), jobs: map[string]*job{}}
}

// add runs the workers in the leader. Each watch names the modules that need a pass for other reasons.
func (w *workers) add(mgr manager.Manager, watches ...func(ctx context.Context, enqueue func(name string))) error {
	c, err := controller.NewTyped("modules", mgr, controller.TypedOptions[string]{
		Reconciler:              reconcile.TypedFunc[string](w.reconcile),
		MaxConcurrentReconciles: concurrentModules,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[string](minRetry, min(time.Minute, w.resync)),
		LogConstructor: func(name *string) logr.Logger {
			return mgr.GetLogger().WithValues("module", ptr.Deref(name, ""))
		},
	})
	if err != nil {
		return err
	}
	return c.Watch(source.TypedFunc[string](func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[string]) error {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.queue = queue
		for name := range w.jobs {
			queue.Add(name)
		}
		for _, watch := range watches {
			watch(ctx, queue.Add)
		}
		return nil
	}))
}

// setTargets sets the targets of all modules, and returns their outcomes. One is nil until the first pass in this process reports.
func (w *workers) setTargets(targets map[string]target) map[string]*outcome {
	defer w.targets.MarkSynced()
	w.mu.Lock()
	defer w.mu.Unlock()
	for name := range w.jobs {
		if _, known := targets[name]; !known {
			w.retarget(name, target{})
			delete(w.jobs, name)
		}
	}
	outcomes := map[string]*outcome{}
	for name, t := range targets {
		outcomes[name] = w.retarget(name, t).outcome
	}
	return outcomes
}

func (w *workers) retarget(name string, t target) *job {
	t.since = time.Now()
	old, next := w.jobs[name], &job{target: t, cancel: func() {}}
	if old != nil {
		if old.target.key == t.key {
			return old
		}
		old.cancel()
		next.outcome = &applying
	}
	w.jobs[name] = next
	if w.queue != nil {
		w.queue.Forget(name)
		w.queue.Add(name)
	}
	return next
}

func (w *workers) reconcile(parent context.Context, name string) (reconcile.Result, error) {
	if !await.Closed(parent, w.targets.Synced()) {
		return reconcile.Result{}, nil
	}
	ctx, cancel := context.WithCancel(parent)
	defer cancel()
	w.mu.Lock()
	j, known := w.jobs[name]
	if !known {
		j = &job{}
	}
	j.cancel = cancel
	w.mu.Unlock()

	report := func(o outcome) {
		w.mu.Lock()
		defer w.mu.Unlock()
		if j.outcome == nil || *j.outcome != o {
			j.outcome = &o
			w.changed()
		}
	}
	start := time.Now()
	err := w.pass(ctx, name, j.target, report)
	switch {
	case ctx.Err() != nil:
		// The process is stopping, or a pass for a newer target is queued.
		return reconcile.Result{}, nil
	case errors.Is(err, errStarting):
		return reconcile.Result{RequeueAfter: minRetry}, nil
	case errors.Is(err, errRollingOut):
		j.failingSince = time.Time{}
		return reconcile.Result{RequeueAfter: rolloutPoll}, nil
	case err != nil:
		if j.failingSince.IsZero() {
			j.failingSince = time.Now()
		}
		if time.Since(j.failingSince) > quietRetries || time.Since(start) > slowFailure {
			report(uniformly(status.False(modules.ReasonFailed, "The module could not be applied, and the controller will retry: %v", err)))
		}
		return reconcile.Result{}, err
	case known:
		j.failingSince = time.Time{}
		if !j.target.Enabled {
			return reconcile.Result{RequeueAfter: min(w.resync, max(firstSweep, time.Since(j.target.since)))}, nil
		}
		return reconcile.Result{RequeueAfter: w.resync}, nil
	}
	return reconcile.Result{}, nil
}
