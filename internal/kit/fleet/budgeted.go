package fleet

import (
	"slices"
	"strconv"
	"sync"

	"github.com/kcp-dev/logicalcluster/v3"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/budget"
)

// Budgeted is a cluster-scoped kind whose objects can be large. A workspace's oldest objects are delivered whole, as far as
// a limit allows, and all newer ones as stubs. So every process that has the same limit agrees on which those are.
//
// The cache must decide on each object as it arrives, and not by age. It keeps them whole until the workspace has used
// the limit, and an object that turns out to be wanted whole is read from kcp again. A workspace thus takes twice the limit at most.
type Budgeted[T client.Object] struct {
	sizeOf func(T) int
	shrink func(T)
	handle func(logicalcluster.Name, string, T)
	// wanted is sent when missing has gained an object.
	wanted await.Signal

	mu         sync.Mutex
	limit      budget.Limit
	workspaces map[logicalcluster.Name]*holding[T]
	// missing are the slots that fit, and have only a stub.
	missing map[objectKey]*slot[T]
}

// holding is one workspace's objects.
type holding[T client.Object] struct {
	// cached has the size of each that the cache keeps whole, and cachedSize their sum.
	cached     map[string]int
	cachedSize int
	// slots are sorted by age, so those that fit come first.
	slots  []*slot[T]
	byName map[string]*slot[T]
}

type slot[T client.Object] struct {
	object T
	size   int
	fits   bool
	// delivered is what the handler last got, and current says that it needs nothing newer.
	delivered T
	current   bool
}

func byAge[T client.Object](a, b *slot[T]) int { return budget.OldestFirst(a.object, b.object) }

// NewBudgeted takes a handler as Watch does, and a function that makes a stub of an object. The size must not
// depend on anything that is written because the object is over the limit.
func NewBudgeted[T client.Object](limit budget.Limit, size func(T) int, shrink func(T), handle func(cluster logicalcluster.Name, name string, obj T)) *Budgeted[T] {
	return &Budgeted[T]{
		sizeOf: size, shrink: shrink, handle: handle, wanted: await.NewSignal(),
		limit: limit, workspaces: map[logicalcluster.Name]*holding[T]{}, missing: map[objectKey]*slot[T]{},
	}
}

// Watch describes the kind of the given empty object, for one fleet.
func (b *Budgeted[T]) Watch(object T) Kind {
	kind := Watch(object, b.admit, b.set)
	kind.loader = b
	return kind
}

// SetLimit applies another limit to all workspaces.
func (b *Budgeted[T]) SetLimit(limit budget.Limit) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.limit = limit
	for _, h := range b.workspaces {
		b.settle(h, nil)
	}
}

// Get returns an object as it was last delivered, or nil. Use it in place of the cache's, which may be a stub where this is none, and the other way round.
func (b *Budgeted[T]) Get(cluster logicalcluster.Name, name string) (obj T) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if h := b.workspaces[cluster]; h != nil && h.byName[name] != nil {
		return h.byName[name].delivered
	}
	return obj
}

func (b *Budgeted[T]) holdingOf(cluster logicalcluster.Name) *holding[T] {
	if b.workspaces[cluster] == nil {
		b.workspaces[cluster] = &holding[T]{cached: map[string]int{}, byName: map[string]*slot[T]{}}
	}
	return b.workspaces[cluster]
}

func (h *holding[T]) uncache(name string) {
	h.cachedSize -= h.cached[name]
	delete(h.cached, name)
}

// admit decides whether the cache keeps an object whole.
func (b *Budgeted[T]) admit(obj T) {
	if budget.IsStub(obj) {
		return
	}
	DropLastApplied(obj)
	size := b.sizeOf(obj)
	b.mu.Lock()
	defer b.mu.Unlock()
	h := b.holdingOf(logicalcluster.From(obj))
	h.uncache(obj.GetName())
	if b.limit.Allows(len(h.cached)+1, h.cachedSize+size) {
		h.cached[obj.GetName()], h.cachedSize = size, h.cachedSize+size
	} else {
		b.makeStub(obj, size)
	}
}

func (b *Budgeted[T]) makeStub(obj T, size int) {
	b.shrink(obj)
	obj.SetFinalizers(nil)
	obj.SetOwnerReferences(nil)
	obj.GetAnnotations()[budget.StubKey] = strconv.Itoa(size)
}

// set takes an object as the cache has it.
func (b *Budgeted[T]) set(cluster logicalcluster.Name, name string, obj T) {
	var (
		gone T
		next *slot[T]
	)
	if any(obj) != any(gone) {
		size, err := strconv.Atoi(obj.GetAnnotations()[budget.StubKey])
		if err != nil {
			size = b.sizeOf(obj)
		}
		next = &slot[T]{object: obj, size: size}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	h := b.holdingOf(cluster)
	old := h.byName[name]
	if old != nil {
		at, _ := slices.BinarySearchFunc(h.slots, old, byAge)
		h.slots = slices.Delete(h.slots, at, at+1)
		delete(h.byName, name)
		delete(b.missing, objectKey{cluster, name})
	}
	if next == nil {
		h.uncache(name)
		b.handle(cluster, name, gone)
	} else {
		if old != nil && old.object.GetUID() == obj.GetUID() {
			next.delivered = old.delivered
		}
		at, _ := slices.BinarySearchFunc(h.slots, next, byAge)
		h.slots, h.byName[name] = slices.Insert(h.slots, at, next), next
	}
	b.settle(h, next)
	if len(h.slots)+len(h.cached) == 0 {
		delete(b.workspaces, cluster)
	}
}

// settle delivers a new slot, if there is one, and those that have come to fit or ceased to.
func (b *Budgeted[T]) settle(h *holding[T], added *slot[T]) {
	size := 0
	for i, s := range h.slots {
		size += s.size
		fits := b.limit.Allows(i+1, size)
		if !fits && !s.fits && s != added {
			break
		}
		if fits != s.fits {
			s.fits, s.current = fits, false
		}
		b.deliver(s)
	}
	if added != nil {
		b.deliver(added)
	}
}

func (b *Budgeted[T]) deliver(s *slot[T]) {
	if s.current {
		return
	}
	key := keyOf(s.object)
	switch isStub := budget.IsStub(s.object); {
	case s.fits && isStub:
		b.missing[key] = s
		b.wanted.Send()
		return
	case !s.fits && !isStub:
		s.object = s.object.DeepCopyObject().(T)
		b.makeStub(s.object, s.size)
	}
	delete(b.missing, key)
	s.delivered, s.current = s.object, true
	b.handle(key.cluster, key.name, s.object)
}
