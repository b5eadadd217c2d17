package fleet

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	mcpcache "github.com/kcp-dev/multicluster-provider/pkg/cache"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// tombstoneDelay lets the rest of a new list arrive first, so that an object's successor is known before the object goes.
const tombstoneDelay = time.Second

// watchedCache refuses to read a kind that the fleet does not watch. The provider's cache would start to watch it in every workspace.
type watchedCache struct {
	mcpcache.WildcardCache
	scheme *runtime.Scheme
	kinds  sets.Set[schema.GroupVersionKind]
}

func (c watchedCache) check(obj runtime.Object) error {
	gvk, err := apiutil.GVKForObject(obj, c.scheme)
	gvk.Kind = strings.TrimSuffix(gvk.Kind, "List")
	if err == nil && !c.kinds.Has(gvk) {
		return &cache.ErrResourceNotCached{GVK: gvk}
	}
	return err
}

func (c watchedCache) GetSharedInformer(obj runtime.Object) (toolscache.SharedIndexInformer, schema.GroupVersionKind, meta.RESTScopeName, error) {
	if err := c.check(obj); err != nil {
		return nil, schema.GroupVersionKind{}, "", err
	}
	return c.WildcardCache.GetSharedInformer(obj)
}

func (c watchedCache) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	if err := c.check(list); err != nil {
		return err
	}
	return c.WildcardCache.List(ctx, list, opts...)
}

// informer passes the events of one kind on one shard to the kind's handler.
type informer struct {
	kind  Kind
	store toolscache.Store
	// synced is closed once the first list was delivered.
	synced <-chan struct{}

	// mu lets one call of the handler run at a time.
	mu sync.Mutex
	// tombstones are the objects that were deleted while the watch was down, until they leave the cache.
	tombstones map[objectKey]client.Object
}

// watch adds a kind to a cache that has not started.
func (c watchedCache) watch(kind Kind) (*informer, error) {
	shared, gvk, _, err := c.WildcardCache.GetSharedInformer(kind.object)
	if err != nil {
		return nil, err
	}
	c.kinds.Insert(gvk)
	i := &informer{kind: kind, store: shared.GetStore(), tombstones: map[objectKey]client.Object{}}
	handler, err := shared.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(obj any) { i.deliver(nil, obj.(client.Object)) },
		DeleteFunc: func(obj any) { i.deliver(obj.(client.Object), obj.(client.Object)) },
		UpdateFunc: func(before, after any) {
			if old, obj := before.(client.Object), after.(client.Object); old.GetResourceVersion() != obj.GetResourceVersion() {
				i.deliver(old, obj)
			}
		},
	})
	if err != nil {
		return nil, err
	}
	i.synced = handler.HasSyncedChecker().Done()
	ignorer, ok := shared.(interface{ SetIgnoreFunc(func(any) bool) error })
	if !ok {
		return nil, fmt.Errorf("the informer %T has no SetIgnoreFunc", shared)
	}
	return i, errors.Join(ignorer.SetIgnoreFunc(i.takeTombstone), shared.SetTransform(func(obj any) (any, error) {
		return kind.trim(obj.(client.Object)), nil
	}))
}

// deliver gives the handler what the cache now has under the key of obj. So a late event cannot bring back what is gone.
func (i *informer) deliver(old, obj client.Object) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.kind.handle(old, i.get(obj))
}

func (i *informer) get(obj client.Object) client.Object {
	item, _, _ := i.store.Get(obj)
	current, _ := item.(client.Object)
	return current
}

// WORKAROUND: the shared informer of kcp-dev/apimachinery v2.32.3 cannot make a key of a tombstone, so it keeps an object that
// was deleted while its watch was down, and tells no handler (kcp-dev/kcp#4364). takeTombstone and flush do both in its place.

// takeTombstone sees each event before the informer applies it.
func (i *informer) takeTombstone(item any) (taken bool) {
	i.mu.Lock()
	defer i.mu.Unlock()
	switch item := item.(type) {
	case client.Object:
		// A new object has the name, and the informer replaces the old one by itself.
		delete(i.tombstones, keyOf(item))
	case toolscache.DeletedFinalStateUnknown:
		if len(i.tombstones) == 0 {
			time.AfterFunc(tombstoneDelay, i.flush)
		}
		if old, ok := item.Obj.(client.Object); ok {
			i.tombstones[keyOf(old)] = old
		}
		return true
	}
	return false
}

func (i *informer) flush() {
	i.mu.Lock()
	defer i.mu.Unlock()
	for _, old := range i.tombstones {
		_ = i.store.Delete(old)
		i.kind.handle(old, nil)
	}
	clear(i.tombstones)
}
