package migrate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// restoreAll restores the saved objects, with their owners, and empties the store.
func (r *swapRun) restoreAll(ctx context.Context, objects []*unstructured.Unstructured) error {
	next := successors{}
	for _, obj := range objects {
		var err error
		if obj.GetKind() == r.kind.Kind {
			next[obj.GetUID()], err = r.restore(ctx, obj, objects)
		} else {
			next[obj.GetUID()], err = r.servingBinding(ctx)
		}
		if err != nil {
			return err
		}
	}
	for _, obj := range objects {
		restored := next[obj.GetUID()]
		if obj.GetKind() != r.kind.Kind || restored == nil || len(obj.GetOwnerReferences()) == 0 {
			continue
		}
		err := r.w.edit(ctx, restored, func(current *unstructured.Unstructured) {
			current.SetOwnerReferences(slices.DeleteFunc(next.repoint(obj.GetOwnerReferences()), func(owner metav1.OwnerReference) bool { return hasUID(objects, owner.UID) }))
		})
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return r.snapshot.secretStore.clear(ctx, r.resource, r.w.cluster, objects)
}

// servingBinding returns the binding that the workspace has the kind from.
func (r *swapRun) servingBinding(ctx context.Context) (*unstructured.Unstructured, error) {
	bindings, err := r.w.Version.ListBindings(ctx, r.w)
	for _, binding := range bindings {
		if slices.Contains(binding.Resources, r.groupResource()) {
			return r.w.get(ctx, bindingKind, binding.Name)
		}
	}
	return nil, cmp.Or(err, fmt.Errorf("no APIBinding serves %s", r.groupResource()))
}

// restore makes an object again, as yet without those of its owners that are being moved too. It returns nil if there is a newer one.
func (r *swapRun) restore(ctx context.Context, saved *unstructured.Unstructured, moved []*unstructured.Unstructured) (*unstructured.Unstructured, error) {
	wanted := copyOf(saved, r.kind)
	wanted.SetOwnerReferences(slices.DeleteFunc(wanted.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return hasUID(moved, owner.UID) }))
	stored, err := r.w.create(ctx, wanted)
	if err != nil {
		return nil, err
	}
	// One that its author has changed or made anew since is theirs to keep. The backup has the old one.
	if !equality.Semantic.DeepEqual(stored.Object["spec"], wanted.Object["spec"]) {
		r.snapshot.Progress(fmt.Sprintf("%s: %s %s was written anew meanwhile, and stays as it is", r.w.label, r.kind.Kind, wanted.GetName()))
		return nil, nil
	}
	if result := resultOf(saved); result != "" {
		return stored, r.keepResult(ctx, wanted.GetName(), result)
	}
	return stored, nil
}

func resultOf(cc *unstructured.Unstructured) string {
	result, _, _ := unstructured.NestedString(cc.Object, "status", "configurationResult")
	return result
}

// keepResult carries over the last good result, which no controller could make again from content that is broken now.
func (r *swapRun) keepResult(ctx context.Context, name, result string) error {
	return await.Until(ctx, "the result of "+name, func(ctx context.Context) error {
		current, err := r.w.get(ctx, r.kind, name)
		if err != nil || resultOf(current) != "" {
			return err
		}
		next := current.DeepCopy()
		_ = unstructured.SetNestedField(next.Object, result, "status", "configurationResult")
		write := func(c client.Client) error {
			return c.Status().Patch(ctx, next.DeepCopy(), client.MergeFromWithOptions(current, client.MergeFromWithOptimisticLock{}))
		}
		err = write(r.w)
		if !apierrors.IsForbidden(err) {
			return err
		}
		// Souk's export lets a status be written only at its endpoint, of which one has the workspace.
		endpoints, sliceErr := r.to.endpoints(ctx)
		for _, endpoint := range endpoints {
			var c client.Client
			if c, err = r.w.Kinds.NewClient(kcpclient.InWorkspace(endpoint, r.w.cluster.Path())); err == nil {
				if err = write(c); err == nil {
					break
				}
			}
		}
		return cmp.Or(sliceErr, err)
	})
}
