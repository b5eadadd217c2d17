package server

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/util/sets"
)

const (
	// idleLifetime is how long a workspace's history outlives its last request.
	idleLifetime = 10 * time.Minute
	// Histories that have been idle for expireInterval may keep replaced objects of idleBytes together.
	expireInterval = 10 * time.Second
	idleBytes      = 64 << 20
)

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

// expire drops idle histories: the oldest, and those beyond idleBytes. A watch reads at every heartbeat, so it keeps its own.
func (s *store) expire() {
	type idleView struct {
		cluster logicalcluster.Name
		*view
		read int64
	}
	var idle []idleView
	now := s.now()
	s.mu.RLock()
	for cluster, v := range s.views {
		if read := v.lastRead.Load(); read < now.Add(-expireInterval).Unix() {
			idle = append(idle, idleView{cluster, v, read})
		}
	}
	s.mu.RUnlock()
	slices.SortFunc(idle, func(a, b idleView) int { return cmp.Compare(b.read, a.read) })
	seen, total := sets.New[*Object](), 0
	for _, v := range idle {
		total += v.keptAlive(seen)
		if v.read >= now.Add(-idleLifetime).Unix() && total <= idleBytes {
			continue
		}
		s.mu.Lock()
		if v.lastRead.Load() == v.read {
			delete(s.views, v.cluster)
			v.invalidate()
		}
		s.mu.Unlock()
	}
}

// keptAlive returns the size of the objects in a history that may have been replaced, apart from those seen before. Small ones are too many to look up.
func (v *view) keptAlive(seen sets.Set[*Object]) (size int) {
	const large = 16 << 10
	count := func(o *Object) {
		if o != nil && o.size >= large && !seen.Has(o) {
			seen.Insert(o)
			size += o.size
		}
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, e := range v.history.events {
		count(e.old.Object)
	}
	if v.changed.Load() == nil {
		for _, it := range v.history.items {
			count(it.Object)
		}
	}
	return size
}
