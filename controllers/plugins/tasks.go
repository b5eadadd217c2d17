package plugins

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"

	"github.com/souk-project/souk/internal/plugins/sandbox"
)

const (
	// firstRetry is the wait after a failure. Each later one is twice as long, up to the work's interval.
	firstRetry = time.Second
	// limitRetry is the wait after a job was stopped for what it used.
	limitRetry = 10 * time.Minute
	// stagger is the time between the first runs of work that is in no hurry.
	stagger = 200 * time.Millisecond
)

// work is something slow that is repeated for as long as passes ask for it.
type work[T any] struct {
	// key says which it is in its workspace, and input differs for each version of it.
	key, input string
	shares     []share
	interval   time.Duration
	// unhurried says that an earlier process has done it, so that a restart does not put all work ahead of users' changes.
	unhurried bool
	// run is told whether this input is new.
	run func(ctx context.Context, first bool) (T, error)
	// holds, if set, is asked first whether the last good value is still true, which spares a run. It takes only the slots of checkShares.
	holds       func(ctx context.Context, last T) bool
	checkShares []share
	// pace, if set, may shorten the interval after a run that gave a value at a time.
	pace func(value T, at time.Time) time.Duration
}

type result[T any] struct {
	value T
	err   error
}

type task[T any] struct {
	input  string
	result *result[T]
	// lastGood is of any input.
	lastGood *T
	// abandon is set while a run is waiting or under way. It ends only the wait, as Helm is best left to finish.
	abandon context.CancelFunc
	// The next run is due a wait after since. That wait grows with the failures in a row, and is stretched by jitter.
	since    time.Time
	failures int
	jitter   float64
	asked    bool
}

func (t *task[T]) due(interval time.Duration) time.Time {
	switch {
	case t.result == nil:
		return t.since
	case errors.Is(t.result.err, sandbox.ErrLimit):
		interval = limitRetry
	case t.failures > 0:
		interval = min(interval, firstRetry<<min(t.failures-1, 20))
	}
	return t.since.Add(interval + time.Duration(t.jitter*float64(interval)/5))
}

// scheduler asks for passes.
type scheduler interface {
	Enqueue(...logicalcluster.Name)
	EnqueueAt(logicalcluster.Name, time.Time)
}

// tasks run work in the background, and keep its last result for the next pass.
type tasks[T any] struct {
	slots *slots
	queue scheduler

	mu            sync.Mutex
	all           map[logicalcluster.Name]map[string]*task[T]
	nextUnhurried time.Time
}

func newTasks[T any](slots *slots, queue scheduler) *tasks[T] {
	return &tasks[T]{slots: slots, queue: queue, all: map[logicalcluster.Name]map[string]*task[T]{}}
}

// poll starts work if it is due, and returns its last result for this input, if any. ctx must outlive the pass.
func (ts *tasks[T]) poll(ctx context.Context, cluster logicalcluster.Name, w work[T]) *result[T] {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	t := ts.all[cluster][w.key]
	if t == nil {
		t = ts.add(cluster, w)
	} else if t.input != w.input {
		t.input, t.result, t.since, t.failures = w.input, nil, time.Time{}, 0
		if t.abandon != nil {
			t.abandon()
		}
	}
	if t.result != nil && t.result.err == nil && w.pace != nil {
		w.interval = min(w.interval, w.pace(t.result.value, t.since))
	}
	t.asked = true
	switch {
	case t.abandon != nil:
	case time.Now().Before(t.due(w.interval)):
		ts.queue.EnqueueAt(cluster, t.due(w.interval))
	default:
		var waiting context.Context
		waiting, t.abandon = context.WithCancel(ctx)
		go ts.run(ctx, waiting, cluster, t, w, t.result == nil, t.lastGood)
	}
	return t.result
}

func (ts *tasks[T]) add(cluster logicalcluster.Name, w work[T]) *task[T] {
	t := &task[T]{input: w.input, jitter: rand.Float64()} //nolint:gosec // It only spreads load.
	if w.unhurried {
		wait := max(0, time.Until(ts.nextUnhurried))
		ts.nextUnhurried = time.Now().Add(min(wait+stagger, w.interval))
		if wait+stagger > w.interval {
			wait = time.Duration(t.jitter * float64(w.interval))
		}
		t.since = time.Now().Add(wait)
	}
	if ts.all[cluster] == nil {
		ts.all[cluster] = map[string]*task[T]{}
	}
	ts.all[cluster][w.key] = t
	return t
}

func (ts *tasks[T]) run(ctx, waiting context.Context, cluster logicalcluster.Name, t *task[T], w work[T], first bool, last *T) {
	var r result[T]
	var abandoned error
	held := false
	if last != nil && w.holds != nil {
		abandoned = ts.slots.do(waiting, w.checkShares, func() { held = w.holds(waiting, *last) })
	}
	if held {
		r.value = *last
	} else if abandoned == nil {
		abandoned = ts.slots.do(waiting, w.shares, func() { r.value, r.err = w.run(ctx, first) })
	}

	defer ts.queue.Enqueue(cluster)
	ts.mu.Lock()
	defer ts.mu.Unlock()
	// The input may have changed, and changed back.
	superseded := abandoned != nil || waiting.Err() != nil
	t.abandon()
	t.abandon = nil
	if superseded {
		return
	}
	t.result, t.since = &r, time.Now()
	t.failures++
	if r.err == nil {
		t.failures, t.lastGood = 0, &r.value
	}
}

// recall keeps a task without running it, and returns the last value that it gave without an error, if any.
func (ts *tasks[T]) recall(cluster logicalcluster.Name, key string) *T {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if t := ts.all[cluster][key]; t != nil {
		t.asked = true
		return t.lastGood
	}
	return nil
}

// markDue makes a task due that has not failed.
func (ts *tasks[T]) markDue(cluster logicalcluster.Name, key string) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if t := ts.all[cluster][key]; t != nil && t.failures == 0 {
		t.since = time.Time{}
	}
}

// prune forgets a workspace's tasks that nobody has asked for since the last call.
func (ts *tasks[T]) prune(cluster logicalcluster.Name) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	for key, t := range ts.all[cluster] {
		if !t.asked {
			delete(ts.all[cluster], key)
			if t.abandon != nil {
				t.abandon()
			}
		}
		t.asked = false
	}
	if len(ts.all[cluster]) == 0 {
		delete(ts.all, cluster)
	}
}
