package server

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
)

// idleLifetime is how long a workspace's history outlives its last request.
const idleLifetime = 10 * time.Minute

// store keeps a history for each workspace that is being read, and for no other.
// A change only marks it out of date; the next reader does the work. So writers
// never wait for a reader, and no watcher has a queue that could fill up.
type store struct {
	objects func(logicalcluster.Name) ([]*Object, error)
	now     func() time.Time

	mu    sync.RWMutex
	views map[logicalcluster.Name]*view
}

type view struct {
	// changed is closed and removed when the history goes out of date.
	changed  atomic.Pointer[chan struct{}]
	lastRead atomic.Int64

	mu      sync.Mutex
	history history
}

func newStore(objects func(logicalcluster.Name) ([]*Object, error), now func() time.Time) *store {
	return &store{objects: objects, now: now, views: map[logicalcluster.Name]*view{}}
}

// read returns a workspace's history, and a channel that is closed once there
// may be a newer one.
func (s *store) read(cluster logicalcluster.Name) (history, <-chan struct{}, error) {
	now := s.now()
	v := s.view(cluster, now)
	v.mu.Lock()
	defer v.mu.Unlock()
	if changed := v.changed.Load(); changed != nil {
		return v.history, *changed, nil
	}

	// The channel is set first, so that a change during the call is not missed.
	changed := make(chan struct{})
	v.changed.Store(&changed)
	objects, err := s.objects(cluster)
	switch {
	case err != nil:
		v.invalidate()
		return history{}, nil, err
	case v.history.base.version == 0:
		v.history = newHistory(cluster, objects, now)
	default:
		v.history = v.history.update(objects, now)
	}
	return v.history, changed, nil
}

func (s *store) view(cluster logicalcluster.Name, now time.Time) *view {
	s.mu.Lock()
	defer s.mu.Unlock()
	v := s.views[cluster]
	if v == nil {
		v = &view{}
		s.views[cluster] = v
	}
	v.lastRead.Store(now.Unix())
	return v
}

func (v *view) invalidate() {
	if changed := v.changed.Swap(nil); changed != nil {
		close(*changed)
	}
}

func (s *store) invalidate(clusters []logicalcluster.Name) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, cluster := range clusters {
		if v := s.views[cluster]; v != nil {
			v.invalidate()
		}
	}
}

func (s *store) invalidateAll() {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, v := range s.views {
		v.invalidate()
	}
}

// expire drops idle histories. A watch reads at every heartbeat, so it keeps its own.
func (s *store) expire() {
	cutoff := s.now().Add(-idleLifetime).Unix()
	s.mu.Lock()
	defer s.mu.Unlock()
	for cluster, v := range s.views {
		if v.lastRead.Load() < cutoff {
			delete(s.views, cluster)
			v.invalidate()
		}
	}
}
