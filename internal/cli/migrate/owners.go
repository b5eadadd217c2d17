package migrate

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// A moved object has a new UID, and kcp deletes whatever names an owner that is gone.

// successors has the new object for each old UID.
type successors map[types.UID]*unstructured.Unstructured

// repoint returns the references with each old owner replaced by its successor.
func (s successors) repoint(owners []metav1.OwnerReference) []metav1.OwnerReference {
	owners = slices.Clone(owners)
	for i, owner := range owners {
		if next := s[owner.UID]; next != nil {
			owners[i].APIVersion, owners[i].Name, owners[i].UID = next.GetAPIVersion(), next.GetName(), next.GetUID()
		}
	}
	return owners
}

func hasUID(objects []*unstructured.Unstructured, uid types.UID) bool {
	return slices.ContainsFunc(objects, func(obj *unstructured.Unstructured) bool { return obj.GetUID() == uid })
}

// dependents returns the other objects, of any kind, that name one of the owners. They have only their kind and their names.
func (w *workspace) dependents(ctx context.Context, owners []*unstructured.Unstructured) (found []*unstructured.Unstructured, err error) {
	kinds, err := w.collectable()
	if err != nil {
		return nil, fmt.Errorf("look for dependent objects: %w", err)
	}
	for resource, kind := range kinds {
		err := kcpclient.EachMetadata(ctx, w.Config, resource, func(obj *metav1.PartialObjectMetadata) {
			if !hasUID(owners, obj.UID) && slices.ContainsFunc(obj.OwnerReferences, func(owner metav1.OwnerReference) bool { return hasUID(owners, owner.UID) }) {
				dependent := &unstructured.Unstructured{}
				dependent.SetGroupVersionKind(resource.GroupVersion().WithKind(kind))
				dependent.SetNamespace(obj.Namespace)
				dependent.SetName(obj.Name)
				found = append(found, dependent)
			}
		})
		if client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("look for dependent %s: %w", resource.GroupResource(), err)
		}
	}
	return found, nil
}

// collectable returns the kind of each resource that kcp's garbage collector can delete from.
func (w *workspace) collectable() (map[schema.GroupVersionResource]string, error) {
	c, err := discovery.NewDiscoveryClientForConfig(w.Config)
	if err != nil {
		return nil, err
	}
	groups, err := c.ServerPreferredResources()
	if err != nil {
		return nil, err
	}
	kinds := map[schema.GroupVersionResource]string{}
	for _, group := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, groups) {
		version, err := schema.ParseGroupVersion(group.GroupVersion)
		if err != nil {
			return nil, err
		}
		for _, resource := range group.APIResources {
			kinds[version.WithResource(resource.Name)] = resource.Kind
		}
	}
	return kinds, nil
}

// transferDependents makes the dependents of some objects those of their successors. The old ones must still exist.
func (w *workspace) transferDependents(ctx context.Context, old []*unstructured.Unstructured, next successors) error {
	if len(old) == 0 {
		return nil
	}
	dependents, err := w.dependents(ctx, old)
	if err != nil {
		return err
	}
	for _, dependent := range dependents {
		err := w.edit(ctx, dependent, func(obj *unstructured.Unstructured) { obj.SetOwnerReferences(next.repoint(obj.GetOwnerReferences())) })
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}
