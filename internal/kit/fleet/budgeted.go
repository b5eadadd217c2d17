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
	workspaces map[logicalcluster.Name]*workspaceObjects[T]
	// missing are the entries that fit, and have only a stub.
	missing map[objectKey]*entry[T]
}

// workspaceObjects is one workspace's objects.
type workspaceObjects[T client.Object] struct {
	// cached has the size of each that the cache keeps whole, and cachedSize their sum.
	cached     map[string]int
	cachedSize int
	// entries are sorted by age, so those that fit come first.
	entries []*entry[T]
	byName  map[string]*entry[T]
}

type entry[T client.Object] struct {
	object T
	size   int
	fits   bool
	// delivered is what the handler last got, and current says that it needs nothing newer.
	delivered T
	current   bool
}

func byAge[T client.Object](a, b *entry[T]) int { return budget.OldestFirst(a.object, b.object) }

// NewBudgeted takes a handler as Watch does, and a function that makes a stub of an object. The size must not
// depend on anything that is written because the object is over the limit.
func NewBudgeted[T client.Object](limit budget.Limit, size func(T) int, shrink func(T), handle func(cluster logicalcluster.Name, name string, obj T)) *Budgeted[T] {
	return &Budgeted[T]{
		sizeOf: size, shrink: shrink, handle: handle, wanted: await.NewSignal(),
		limit: limit, workspaces: map[logicalcluster.Name]*workspaceObjects[T]{}, missing: map[objectKey]*entry[T]{},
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
	for _, w := range b.workspaces {
		b.settle(w, nil)
	}
}

// Get returns an object as it was last delivered, or nil. Use it in place of the cache's, which may be a stub where this is none, and the other way round.
func (b *Budgeted[T]) Get(cluster logicalcluster.Name, name string) (obj T) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if w := b.workspaces[cluster]; w != nil && w.byName[name] != nil {
		return w.byName[name].delivered
	}
	return obj
}

func (b *Budgeted[T]) objectsIn(cluster logicalcluster.Name) *workspaceObjects[T] {
	if b.workspaces[cluster] == nil {
		b.workspaces[cluster] = &workspaceObjects[T]{cached: map[string]int{}, byName: map[string]*entry[T]{}}
	}
	return b.workspaces[cluster]
}

func (w *workspaceObjects[T]) uncache(name string) {
	w.cachedSize -= w.cached[name]
	delete(w.cached, name)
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
	w := b.objectsIn(logicalcluster.From(obj))
	w.uncache(obj.GetName())
	if b.limit.Allows(len(w.cached)+1, w.cachedSize+size) {
		w.cached[obj.GetName()], w.cachedSize = size, w.cachedSize+size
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
		next *entry[T]
	)
	if any(obj) != any(gone) {
		size, err := strconv.Atoi(obj.GetAnnotations()[budget.StubKey])
		if err != nil {
			size = b.sizeOf(obj)
		}
		next = &entry[T]{object: obj, size: size}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	w := b.objectsIn(cluster)
	old := w.byName[name]
	if old != nil {
		at, _ := slices.BinarySearchFunc(w.entries, old, byAge)
		w.entries = slices.Delete(w.entries, at, at+1)
		delete(w.byName, name)
		delete(b.missing, objectKey{cluster, name})
	}
	if next == nil {
		w.uncache(name)
		b.handle(cluster, name, gone)
	} else {
		if old != nil && old.object.GetUID() == obj.GetUID() {
			next.delivered = old.delivered
		}
		at, _ := slices.BinarySearchFunc(w.entries, next, byAge)
		w.entries, w.byName[name] = slices.Insert(w.entries, at, next), next
	}
	b.settle(w, next)
	if len(w.entries)+len(w.cached) == 0 {
		delete(b.workspaces, cluster)
	}
}

// settle delivers a new entry, if there is one, and those that have come to fit or ceased to.
func (b *Budgeted[T]) settle(w *workspaceObjects[T], added *entry[T]) {
	size := 0
	for i, e := range w.entries {
		size += e.size
		fits := b.limit.Allows(i+1, size)
		if !fits && !e.fits && e != added {
			break
		}
		if fits != e.fits {
			e.fits, e.current = fits, false
		}
		b.deliver(e)
	}
	if added != nil {
		b.deliver(added)
	}
}

func (b *Budgeted[T]) deliver(e *entry[T]) {
	if e.current {
		return
	}
	key := keyOf(e.object)
	switch isStub := budget.IsStub(e.object); {
	case e.fits && isStub:
		b.missing[key] = e
		b.wanted.Send()
		return
	case !e.fits && !isStub:
		e.object = e.object.DeepCopyObject().(T)
		b.makeStub(e.object, e.size)
	}
	delete(b.missing, key)
	e.delivered, e.current = e.object, true
	b.handle(key.cluster, key.name, e.object)
}
