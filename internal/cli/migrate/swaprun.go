package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/platformmesh/unsplit"
)

// swapRun is a swap in one workspace. From before the old binding is deleted until every
// object is back, the store has them all, so another run can go on from any point.
type swapRun struct {
	*swap
	snapshot *snapshot
	w        *workspace
	// rescued names the objects that came too late to stop the swap, and have no place after it.
	rescued error
}

func (r *swapRun) run(ctx context.Context) error {
	objects, binding, err := r.saveAll(ctx)
	if err != nil {
		return err
	}
	if binding != nil {
		if objects, err = r.unbind(ctx, binding, objects); err != nil {
			return err
		}
	}
	err = r.w.bind(ctx, r.to)
	if errors.Is(err, install.ErrServed) && r.reboundTo(ctx, r.from) {
		return cmp.Or(r.restoreAll(ctx, objects), fmt.Errorf("something has made the old binding anew, so the objects were put back there; stop it first: %w", err))
	} else if err != nil {
		return err
	}
	return cmp.Or(r.restoreAll(ctx, objects), r.rescued)
}

func (r *swapRun) reboundTo(ctx context.Context, e *export) bool {
	bindings, _ := r.w.Version.ListBindings(ctx, r.w)
	binding := kcpapi.BindingFor(e.APIExport, bindings)
	return binding != nil && slices.Contains(binding.Resources, r.groupResource())
}

// undo empties the store for a workspace that keeps the old export.
func (r *swapRun) undo(ctx context.Context, binding *unstructured.Unstructured) error {
	saved := r.saved[r.w.cluster]
	if err := r.w.removeFinalizer(ctx, binding); err != nil {
		return err
	}
	if neverDeleted(binding, saved) {
		return r.snapshot.secretStore.clear(ctx, r.resource, r.w.cluster, saved)
	}
	return r.restoreAll(ctx, saved)
}

// neverDeleted reports whether a binding is the very one that was saved. One that was made anew has lost all objects.
func neverDeleted(binding *unstructured.Unstructured, saved []*unstructured.Unstructured) bool {
	return hasUID(saved, binding.GetUID())
}

// saveAll puts all that the old binding holds into the store.
func (r *swapRun) saveAll(ctx context.Context) (saved []*unstructured.Unstructured, binding *unstructured.Unstructured, err error) {
	c, err := r.inspect(ctx, r.w, true)
	if err != nil || c.binding == nil || isDeleting(c.binding) {
		return r.saved[r.w.cluster], c.binding, err
	}
	if obstacle := r.obstacle(r.w, c, true); obstacle != "" {
		return nil, nil, errors.New(obstacle)
	}
	saved, err = r.updateSaved(ctx, r.saved[r.w.cluster], c.binding, c.objects)
	return saved, c.binding, err
}

// updateSaved brings the store up to date with a binding's objects, and returns what it then has.
func (r *swapRun) updateSaved(ctx context.Context, saved []*unstructured.Unstructured, binding *unstructured.Unstructured, objects []*unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
	// The binding goes first, so that no object is ever saved without it.
	current := append([]*unstructured.Unstructured{binding}, objects...)
	// What was deleted since it was saved must not come back.
	if neverDeleted(binding, saved) {
		gone := without(saved, current)
		if err := r.snapshot.secretStore.clear(ctx, r.resource, r.w.cluster, gone); err != nil {
			return nil, err
		}
		saved = without(saved, gone)
	}
	changed := slices.DeleteFunc(current, func(obj *unstructured.Unstructured) bool {
		return slices.ContainsFunc(saved, func(known *unstructured.Unstructured) bool {
			// The binding is saved only as a mark, so its changes do not count.
			return known.GetKind() == obj.GetKind() && (obj == binding || equality.Semantic.DeepEqual(known, obj))
		})
	})
	return latest(saved, changed), r.snapshot.secretStore.put(ctx, r.resource, r.w.cluster, changed)
}

// unbind deletes the old binding, and returns what is saved, with every write that kcp took until then.
func (r *swapRun) unbind(ctx context.Context, binding *unstructured.Unstructured, saved []*unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
	if !isDeleting(binding) {
		if err := r.w.addFinalizer(ctx, binding); err != nil {
			return nil, err
		}
		if err := r.w.Delete(ctx, binding, client.Preconditions{UID: new(binding.GetUID())}); client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("delete the APIBinding %s: %w", binding.GetName(), err)
		}
	}
	held, err := r.awaitEmptied(ctx, binding)
	if held == nil || err != nil {
		return saved, err
	}
	if saved, err = r.saveLateWrites(ctx, held, saved); err != nil {
		return nil, err
	}
	return saved, r.w.removeFinalizer(ctx, held)
}

// awaitEmptied waits until kcp has deleted a binding's objects. It returns the binding if that is still held.
func (r *swapRun) awaitEmptied(ctx context.Context, binding *unstructured.Unstructured) (held *unstructured.Unstructured, err error) {
	err = await.Until(ctx, "the end of the APIBinding "+binding.GetName(), func(ctx context.Context) error {
		current, err := r.w.get(ctx, bindingKind, binding.GetName())
		if apierrors.IsNotFound(err) || (err == nil && current.GetUID() != binding.GetUID()) {
			return nil
		} else if err == nil && slices.Equal(current.GetFinalizers(), []string{migratingFinalizer}) {
			held = current
			return nil
		}
		objects, listErr := r.w.listAll(ctx, r.kind)
		for _, obj := range objects {
			_, clearErr := unsplit.ClearFinalizers(ctx, r.w, obj)
			listErr = cmp.Or(listErr, clearErr)
		}
		return cmp.Or(err, listErr, errors.New(cmp.Or(stuckOn(objects), "kcp is still deleting its objects")))
	})
	return held, err
}

// saveLateWrites saves what was written after the last look.
func (r *swapRun) saveLateWrites(ctx context.Context, held *unstructured.Unstructured, saved []*unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
	last, err := r.w.awaitLastStates(ctx, held, r.w.bound(r.from).Resources)
	if isExpired(err) {
		r.snapshot.Progress(fmt.Sprintf("%s: kcp no longer has the history of the interrupted swap, so its %s return as they were just before", r.w.label, r.resource))
		return saved, nil
	} else if err != nil {
		return nil, err
	}
	var movable []*unstructured.Unstructured
	for _, obj := range last {
		if obj.GroupVersionKind() == r.kind && r.schema != nil && r.schema.check(copyOf(obj, r.kind)) == nil {
			movable = append(movable, obj)
			continue
		}
		if err := r.snapshot.secretStore.put(ctx, rescued, r.w.cluster, []*unstructured.Unstructured{obj}); err != nil {
			return nil, err
		}
		r.rescued = errors.Join(r.rescued, errors.New(describeRescued(obj)))
	}
	return r.updateSaved(ctx, saved, held, movable)
}
