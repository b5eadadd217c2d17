package fleet

import (
	"cmp"
	"reflect"

	"github.com/kcp-dev/logicalcluster/v3"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Kind is a kind to watch, and what to do with its events.
type Kind struct {
	object client.Object
	// trim returns what is cached of an object.
	trim func(client.Object) client.Object
	// handle gets nil for an object that did not exist, or no longer does.
	handle func(old, current client.Object)
	// The rest are optional.
	loader loader
	toggle *Switch
}

// While returns a kind of which nothing is cached or delivered while a switch is off.
func (k Kind) While(on *Switch) Kind {
	k.toggle = on
	return k
}

// Watch describes the kind of the given empty object.
//
// trim, if not nil, shrinks each object before it is cached; it may see an object twice. After each event, handle gets the
// object as the cache has it, and nil once it is gone. The name of a namespaced object comes as namespace/name.
func Watch[T client.Object](object T, trim func(T), handle func(cluster logicalcluster.Name, name string, obj T)) Kind {
	return newKind(object, trim, func(old, current client.Object) {
		key := keyOf(cmp.Or(current, old))
		obj, _ := current.(T)
		handle(key.cluster, key.name, obj)
	})
}

// WatchChanges is Watch for a handler that also needs the version before the event, which is nil for a new object.
func WatchChanges[T client.Object](object T, trim func(T), handle func(cluster logicalcluster.Name, old, current T)) Kind {
	return newKind(object, trim, func(old, current client.Object) {
		before, _ := old.(T)
		after, _ := current.(T)
		handle(logicalcluster.From(cmp.Or(current, old)), before, after)
	})
}

func newKind[T client.Object](object T, trim func(T), handle func(old, current client.Object)) Kind {
	return Kind{
		object: object,
		trim: func(obj client.Object) client.Object {
			obj.SetManagedFields(nil)
			if trim != nil {
				trim(obj.(T))
			}
			return obj
		},
		handle: func(old, current client.Object) {
			// A new object may be gone before its event is handled.
			if old != nil || current != nil {
				handle(old, current)
			}
		},
	}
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

// KeepOwnFields drops all metadata that an object's author can fill at will.
func KeepOwnFields[T client.Object](obj T) {
	KeepAnnotations(obj)
	obj.SetFinalizers(nil)
	obj.SetOwnerReferences(nil)
}

// KeepName drops all of an object that has a spec and a status, but its name and cluster.
func KeepName(obj client.Object) {
	KeepAnnotations(obj)
	for _, part := range []string{"Spec", "Status"} {
		reflect.ValueOf(obj).Elem().FieldByName(part).SetZero()
	}
}

// DropLastApplied drops kubectl's copy of an object.
func DropLastApplied[T client.Object](obj T) {
	delete(obj.GetAnnotations(), corev1.LastAppliedConfigAnnotation)
}
