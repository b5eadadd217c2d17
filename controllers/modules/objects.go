package modules

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/souk-project/souk/internal/core/install"
)

// place is a cluster or a workspace, as far as the controller may use it.
type place struct {
	client.Client
	namespaces []string
}

// newPlace takes no namespace for all.
func newPlace(c client.Client, namespaces ...string) place {
	if len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
	}
	return place{c, namespaces}
}

// deleteLabelled deletes the objects that have labels and are chosen, and removes some finalizers. It reports whether there were any.
func (p place) deleteLabelled(ctx context.Context, kind schema.GroupVersionKind, labels map[string]string, finalizers []string, chosen func(client.Object) bool) (found bool, err error) {
	var all []metav1.PartialObjectMetadata
	for _, namespace := range p.namespaces {
		var list metav1.PartialObjectMetadataList
		list.SetGroupVersionKind(kind)
		err := p.List(ctx, &list, client.MatchingLabels(labels), client.InNamespace(namespace))
		if meta.IsNoMatchError(err) {
			return false, nil
		} else if err != nil {
			return false, fmt.Errorf("list each %s: %w", kind.Kind, err)
		}
		all = append(all, list.Items...)
	}
	for _, obj := range all {
		if !chosen(&obj) {
			continue
		}
		found = true
		if err := deleteOne(ctx, p, kind, &obj, finalizers); client.IgnoreNotFound(err) != nil {
			return found, fmt.Errorf("delete %s %s: %w", kind.Kind, client.ObjectKeyFromObject(&obj), err)
		}
	}
	return found, nil
}

func deleteOne(ctx context.Context, c client.Client, kind schema.GroupVersionKind, obj *metav1.PartialObjectMetadata, finalizers []string) error {
	obj.SetGroupVersionKind(kind)
	next := obj.DeepCopy()
	next.Finalizers = slices.DeleteFunc(next.Finalizers, func(name string) bool { return slices.Contains(finalizers, name) })
	if len(next.Finalizers) < len(obj.Finalizers) {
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
func (p place) ensureNamespace(ctx context.Context, name string) error {
	if p.namespaces[0] != metav1.NamespaceAll && !slices.Contains(p.namespaces, name) {
		return fmt.Errorf("the namespace %s is not among the controller's --runtime-namespaces; with the chart, add it to moduleController.namespaces", name)
	}
	_, err := controllerutil.CreateOrUpdate(ctx, p, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: maps.Clone(install.PartOfSouk)}}, nil)
	if client.IgnoreAlreadyExists(err) != nil {
		return fmt.Errorf("make the namespace %s: %w", name, err)
	}
	return nil
}

func hasLabels(obj client.Object, wanted map[string]string) bool {
	return labels.SelectorFromSet(wanted).Matches(labels.Set(obj.GetLabels()))
}
