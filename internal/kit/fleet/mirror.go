package fleet

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"

	"github.com/kcp-dev/apimachinery/v2/third_party/reflector"
	"github.com/kcp-dev/logicalcluster/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/souk-project/souk/internal/kit/kcpapi"
)

var codecs = serializer.NewCodecFactory(kcpapi.Scheme)

// objectKey names an object on a shard.
type objectKey struct {
	cluster logicalcluster.Name
	name    string
}

func keyOf(obj client.Object) objectKey { return objectKey{logicalcluster.From(obj), nameOf(obj)} }

// nameOf puts any namespace, and a slash, before the name.
func nameOf(obj client.Object) string { return toolscache.MetaObjectToName(obj).String() }

// mirror is a reflector's store for one kind on one shard. It hands each change to the kind's handler.
//
// kcp's shared informer would do the same, but it cannot make a key of a tombstone,
// and so keeps for good any object that was deleted while its watch was down.
type mirror struct {
	kind Kind
	// filled is closed once the first list was delivered.
	filled     chan struct{}
	markFilled func()

	// Only the reflector writes, so it needs no lock to read.
	mu      sync.RWMutex
	objects map[objectKey]client.Object
}

var _ toolscache.TransformingStore = (*mirror)(nil)

func newMirror(kind Kind) *mirror {
	m := &mirror{kind: kind, filled: make(chan struct{}), objects: map[objectKey]client.Object{}}
	m.markFilled = sync.OnceFunc(func() { close(m.filled) })
	return m
}

// Mirror follows a kind in the one workspace of config, until ctx ends. It calls filled once the first list was delivered.
func Mirror(ctx context.Context, config *rest.Config, kind Kind, filled func()) error {
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return err
	}
	m := newMirror(kind)
	m.markFilled = sync.OnceFunc(filled)
	return m.run(ctx, config, httpClient)
}

// run follows the kind until ctx ends.
func (m *mirror) run(ctx context.Context, config *rest.Config, httpClient *http.Client) error {
	gvk, err := apiutil.GVKForObject(m.kind.object, kcpapi.Scheme)
	if err != nil {
		return err
	}
	mapping, err := kcpapi.Mapper.RESTMapping(gvk.GroupKind(), gvk.Version)
	if err != nil {
		return err
	}
	c, err := apiutil.RESTClientForGVK(gvk, false, false, config, codecs, httpClient)
	if err != nil {
		return err
	}
	source := toolscache.NewFilteredListWatchFromClient(c, mapping.Resource.Resource, m.kind.namespace, func(*metav1.ListOptions) {})
	reflector.NewReflectorWithOptions(source, m.kind.object, m, reflector.ReflectorOptions{Name: config.Host}).RunWithContext(ctx)
	return nil
}

func (m *mirror) Add(obj any) error { return m.Update(obj) }

func (m *mirror) Update(item any) error {
	obj := item.(client.Object)
	m.kind.trim(obj)
	m.mu.Lock()
	m.objects[keyOf(obj)] = obj
	m.mu.Unlock()
	m.kind.handle(obj, true)
	return nil
}

func (m *mirror) Delete(item any) error {
	obj := item.(client.Object)
	m.mu.Lock()
	delete(m.objects, keyOf(obj))
	m.mu.Unlock()
	m.kind.handle(obj, false)
	return nil
}

// Replace delivers the difference to a fresh list. Deletions come last, so that a successor is known before its predecessor goes.
func (m *mirror) Replace(items []any, _ string) error {
	missing := maps.Clone(m.objects)
	for _, item := range items {
		obj := item.(client.Object)
		if known := missing[keyOf(obj)]; known == nil || known.GetResourceVersion() != obj.GetResourceVersion() {
			_ = m.Update(obj)
		}
		delete(missing, keyOf(obj))
	}
	for _, obj := range missing {
		_ = m.Delete(obj)
	}
	m.markFilled()
	return nil
}

func (m *mirror) Resync() error { return nil }

// Transformer trims the objects of a streamed list as they arrive.
func (m *mirror) Transformer() toolscache.TransformFunc {
	return func(obj any) (any, error) {
		m.kind.trim(obj.(client.Object))
		return obj, nil
	}
}

func (m *mirror) get(key objectKey) client.Object {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.objects[key]
}

func (m *mirror) list() []client.Object {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return slices.Collect(maps.Values(m.objects))
}
