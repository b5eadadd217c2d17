package server

import (
	"sync"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"golang.org/x/time/rate"
)

// Limits hold for each workspace in each replica, so that no tenant can take the server from the others. Zero means no limit.
type Limits struct {
	// PerSecond is also the size of a burst.
	PerSecond uint16
	// InFlight counts all but watches.
	InFlight, Watches uint
}

// limiter is asked only about callers who may enter the workspace, so a stranger cannot use up its share.
type limiter struct {
	limits Limits
	now    func() time.Time

	mu    sync.Mutex
	usage map[logicalcluster.Name]*usage
}

type usage struct {
	rate              *rate.Limiter
	inFlight, watches uint
}

func newLimiter(limits Limits, now func() time.Time) *limiter {
	return &limiter{limits: limits, now: now, usage: map[logicalcluster.Name]*usage{}}
}

// enter returns a 429, or a function to call when the request ends.
func (l *limiter) enter(cluster logicalcluster.Name, isWatch bool) (leave func(), err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	u := l.usage[cluster]
	if u == nil {
		u = &usage{rate: rate.NewLimiter(rate.Limit(l.limits.PerSecond), int(l.limits.PerSecond))}
		l.usage[cluster] = u
	}
	open, limit, what := &u.inFlight, l.limits.InFlight, "requests at once"
	if isWatch {
		open, limit, what = &u.watches, l.limits.Watches, "open watches"
	}
	switch {
	case limit > 0 && *open >= limit:
		throttled.Inc()
		return nil, RetryLater("this workspace has reached its limit of %d %s", limit, what)
	case l.limits.PerSecond > 0 && !u.rate.AllowN(l.now(), 1):
		throttled.Inc()
		return nil, RetryLater("this workspace has reached its limit of %d requests a second; watch instead of polling", l.limits.PerSecond)
	}
	*open++
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		*open--
	}, nil
}

// expire forgets the workspaces that have their whole share left.
func (l *limiter) expire() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for cluster, u := range l.usage {
		if u.inFlight+u.watches == 0 && u.rate.TokensAt(l.now()) >= float64(l.limits.PerSecond) {
			delete(l.usage, cluster)
		}
	}
}
