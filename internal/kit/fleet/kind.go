package fleet

import (
	"github.com/kcp-dev/logicalcluster/v3"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Kind is a kind to watch, and what to do with its events.
type Kind struct {
	object    client.Object
	namespace string
	trim      func(client.Object)
	handle    func(obj client.Object, exists bool)
}

// Watch describes the kind of the given empty object.
//
// trim, if not nil, shrinks each object before it is cached; it may see an
// object twice. handle gets each version of an object, and nil once it is gone.
// The name of a namespaced one comes as namespace/name.
func Watch[T client.Object](object T, trim func(T), handle func(cluster logicalcluster.Name, name string, obj T)) Kind {
	return Kind{
		object: object,
		trim: func(obj client.Object) {
			obj.SetManagedFields(nil)
			if trim != nil {
				trim(obj.(T))
			}
		},
		handle: func(obj client.Object, exists bool) {
			var current T
			if exists {
				current = obj.(T)
			}
			handle(logicalcluster.From(obj), nameOf(obj), current)
		},
	}
}

// In narrows the kind to one namespace, for Mirror.
func (k Kind) In(namespace string) Kind {
	k.namespace = namespace
	return k
}

// KeepAnnotations drops an object's labels, and all annotations but the named
// ones and its cluster.
func KeepAnnotations(obj client.Object, keys ...string) {
	kept := map[string]string{logicalcluster.AnnotationKey: logicalcluster.From(obj).String()}
	for _, key := range keys {
		if value, ok := obj.GetAnnotations()[key]; ok {
			kept[key] = value
		}
	}
	obj.SetAnnotations(kept)
	obj.SetLabels(nil)
}

// DropLastApplied drops kubectl's copy of an object.
func DropLastApplied[T client.Object](obj T) {
	delete(obj.GetAnnotations(), corev1.LastAppliedConfigAnnotation)
}
