package migrate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/souk-project/souk/internal/kit/await"
)

// Users can write to a binding's objects until kcp deletes them, so no copy that is made before is sure to be the last.
// But kcp serves a kind, with its history, for as long as the binding exists. So the binding is held until that is read.
const (
	migratingFinalizer = migratingLabel
	// sinceAnnotation is an annotation with a resourceVersion from just before the binding's deletion.
	sinceAnnotation = migratingLabel + "-since"
)

func (w *workspace) addFinalizer(ctx context.Context, binding *unstructured.Unstructured) error {
	var now unstructured.UnstructuredList
	now.SetGroupVersionKind(bindingKind)
	if err := w.List(ctx, &now, client.Limit(1)); err != nil {
		return fmt.Errorf("list the APIBindings: %w", err)
	}
	return w.edit(ctx, binding, func(obj *unstructured.Unstructured) {
		controllerutil.AddFinalizer(obj, migratingFinalizer)
		_ = unstructured.SetNestedField(obj.Object, now.GetResourceVersion(), "metadata", "annotations", sinceAnnotation)
	})
}

func (w *workspace) removeFinalizer(ctx context.Context, binding *unstructured.Unstructured) error {
	return client.IgnoreNotFound(w.edit(ctx, binding, func(obj *unstructured.Unstructured) {
		controllerutil.RemoveFinalizer(obj, migratingFinalizer)
		unstructured.RemoveNestedField(obj.Object, "metadata", "annotations", sinceAnnotation)
	}))
}

// isExpired reports whether an error means that kcp's history no longer goes back so far.
func isExpired(err error) bool { return apierrors.IsResourceExpired(err) || apierrors.IsGone(err) }

// lastStates returns the objects that went with a held binding, each as it was when kcp deleted it.
func (w *workspace) lastStates(ctx context.Context, binding *unstructured.Unstructured, resources []schema.GroupResource) ([]*unstructured.Unstructured, error) {
	c, err := dynamic.NewForConfig(w.Config)
	if err != nil {
		return nil, err
	}
	var deletion string
	opts := metav1.ListOptions{ResourceVersion: binding.GetAnnotations()[sinceAnnotation]}
	err = replay(ctx, c.Resource(bindingKind.GroupVersion().WithResource("apibindings")), opts, func(_ watch.EventType, obj *unstructured.Unstructured) bool {
		if obj.GetUID() == binding.GetUID() && isDeleting(obj) {
			deletion = obj.GetResourceVersion()
		}
		return deletion == ""
	})
	if err != nil {
		return nil, err
	} else if deletion == "" {
		return nil, errors.New("the history ends before the binding's deletion")
	}

	var group errgroup.Group
	states := make([][]*unstructured.Unstructured, len(resources))
	for i, resource := range resources {
		group.Go(func() error {
			served, err := w.RESTMapper().ResourceFor(resource.WithVersion(""))
			if err == nil {
				states[i], err = deletedAfter(ctx, c.Resource(served), deletion)
			}
			return err
		})
	}
	err = group.Wait()
	return slices.Concat(states...), err
}

// deletedAfter returns the last state of each object that was alive at a resourceVersion or came later. All must be gone by now.
func deletedAfter(ctx context.Context, objects dynamic.ResourceInterface, version string) ([]*unstructured.Unstructured, error) {
	then, err := objects.List(ctx, metav1.ListOptions{ResourceVersion: version, ResourceVersionMatch: metav1.ResourceVersionMatchExact})
	if err != nil {
		return nil, err
	}
	alive, last := map[types.UID]bool{}, map[client.ObjectKey]*unstructured.Unstructured{}
	for _, obj := range then.Items {
		if !isDeleting(&obj) {
			alive[obj.GetUID()] = true
		}
	}
	// Nothing marks the end of a history, so the server is asked to end the watch.
	err = replay(ctx, objects, metav1.ListOptions{ResourceVersion: version, TimeoutSeconds: new(int64(1))}, func(change watch.EventType, obj *unstructured.Unstructured) bool {
		if change == watch.Added {
			alive[obj.GetUID()] = true
		} else if change == watch.Deleted && alive[obj.GetUID()] {
			delete(alive, obj.GetUID())
			last[client.ObjectKeyFromObject(obj)] = obj
		}
		return true
	})
	if err == nil && len(alive) > 0 {
		err = fmt.Errorf("the history ends before the deletion of %d objects", len(alive))
	}
	return slices.Collect(maps.Values(last)), err
}

// replay shows each event to visit, until that returns false or the watch ends.
func replay(ctx context.Context, objects dynamic.ResourceInterface, opts metav1.ListOptions, visit func(watch.EventType, *unstructured.Unstructured) bool) error {
	events, err := objects.Watch(ctx, opts)
	if err != nil {
		return err
	}
	defer events.Stop()
	for event := range events.ResultChan() {
		if event.Type == watch.Error {
			return apierrors.FromObject(event.Object)
		}
		if !visit(event.Type, event.Object.(*unstructured.Unstructured)) {
			break
		}
	}
	return ctx.Err()
}

// awaitLastStates reads until the history is whole.
func (w *workspace) awaitLastStates(ctx context.Context, binding *unstructured.Unstructured, resources []schema.GroupResource) (last []*unstructured.Unstructured, err error) {
	err = await.Until(ctx, "the history of the APIBinding "+binding.GetName(), func(ctx context.Context) (err error) {
		last, err = w.lastStates(ctx, binding, resources)
		if isExpired(err) {
			return await.GiveUp(err)
		}
		return err
	})
	return last, err
}
