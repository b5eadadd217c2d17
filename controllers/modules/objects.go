package modules

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// deleteLabelled deletes, in all namespaces, the objects that have labels and are chosen, and removes some finalizers. It reports whether there were any.
func deleteLabelled(ctx context.Context, c client.Client, kind schema.GroupVersionKind, labels map[string]string, finalizers []string, chosen func(client.Object) bool) (found bool, err error) {
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(kind)
	if err := c.List(ctx, &list, client.MatchingLabels(labels)); meta.IsNoMatchError(err) {
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("list each %s: %w", kind.Kind, err)
	}
	for _, obj := range list.Items {
		if !chosen(&obj) {
			continue
		}
		found = true
		if err := deleteOne(ctx, c, kind, &obj, finalizers); client.IgnoreNotFound(err) != nil {
			return found, fmt.Errorf("delete %s %s: %w", kind.Kind, client.ObjectKeyFromObject(&obj), err)
		}
	}
	return found, nil
}

func deleteOne(ctx context.Context, c client.Client, kind schema.GroupVersionKind, obj *metav1.PartialObjectMetadata, finalizers []string) error {
	obj.SetGroupVersionKind(kind)
	next := obj.DeepCopy()
	if next.Finalizers = slices.DeleteFunc(next.Finalizers, func(name string) bool { return slices.Contains(finalizers, name) }); len(next.Finalizers) < len(obj.Finalizers) {
		if err := c.Patch(ctx, next, client.MergeFromWithOptions(obj, client.MergeFromWithOptimisticLock{})); err != nil {
			return err
		}
	}
	if obj.DeletionTimestamp != nil {
		return nil
	}
	return c.Delete(ctx, obj, client.PropagationPolicy(metav1.DeletePropagationBackground))
}

// ensureNamespace makes one that is never deleted, as others may come to use it.
func ensureNamespace(ctx context.Context, c client.Client, name string) error {
	_, err := controllerutil.CreateOrUpdate(ctx, c, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, nil)
	if client.IgnoreAlreadyExists(err) != nil {
		return fmt.Errorf("make the namespace %s: %w", name, err)
	}
	return nil
}

func hasLabels(obj client.Object, wanted map[string]string) bool {
	return labels.SelectorFromSet(wanted).Matches(labels.Set(obj.GetLabels()))
}
