package fleet

import (
	"cmp"
	"sync"

	"github.com/kcp-dev/logicalcluster/v3"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// objectKey names an object in a workspace.
type objectKey struct {
	cluster logicalcluster.Name
	name    string
}

func keyOf(obj client.Object) objectKey {
	return objectKey{logicalcluster.From(obj), toolscache.MetaObjectToName(obj).String()}
}

// Layers returns a handler for each of n sources that tell of the same objects. set gets an object as
// the first source that has it tells it, and the zero value once none has, in whatever order they speak.
func Layers[T comparable](n int, set func(logicalcluster.Name, string, T)) []func(logicalcluster.Name, string, T) {
	if n == 1 {
		return []func(logicalcluster.Name, string, T){set}
	}
	var (
		mu    sync.Mutex
		zero  T
		known = map[objectKey][]T{}
	)
	handlers := make([]func(logicalcluster.Name, string, T), n)
	for i := range handlers {
		handlers[i] = func(cluster logicalcluster.Name, name string, value T) {
			mu.Lock()
			defer mu.Unlock()
			key := objectKey{cluster, name}
			if known[key] == nil {
				known[key] = make([]T, n)
			}
			before := cmp.Or(known[key]...)
			known[key][i] = value
			after := cmp.Or(known[key]...)
			if after == zero {
				delete(known, key)
			}
			if after != before {
				set(cluster, name, after)
			}
		}
	}
	return handlers
}

// MemberLayers is Layers for Options.OnMember.
func MemberLayers(n int, set func(logicalcluster.Name, *kcpapi.Binding)) []func(logicalcluster.Name, *kcpapi.Binding) {
	var handlers []func(logicalcluster.Name, *kcpapi.Binding)
	for _, layer := range Layers(n, func(cluster logicalcluster.Name, _ string, membership *kcpapi.Binding) { set(cluster, membership) }) {
		handlers = append(handlers, func(cluster logicalcluster.Name, membership *kcpapi.Binding) { layer(cluster, "", membership) })
	}
	return handlers
}
