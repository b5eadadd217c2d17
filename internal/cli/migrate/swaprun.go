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
	survey *survey
	w      *workspace
	// rescued names the objects that came too late to stop the swap, and have no place after it.
	rescued error
}

func (r *swapRun) run(ctx context.Context) error {
	objects, binding, err := r.park(ctx)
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
		return cmp.Or(r.unpark(ctx, objects), fmt.Errorf("something has made the old binding anew, so the objects were put back there; stop it first: %w", err))
	} else if err != nil {
		return err
	}
	return cmp.Or(r.unpark(ctx, objects), r.rescued)
}

func (r *swapRun) reboundTo(ctx context.Context, e *export) bool {
	bindings, _ := r.w.Version.ListBindings(ctx, r.w)
	binding := kcpapi.BindingFor(e.APIExport, bindings)
	return binding != nil && slices.Contains(binding.Resources, r.groupResource())
}

// undo empties the store for a workspace that keeps the old export.
func (r *swapRun) undo(ctx context.Context, binding *unstructured.Unstructured) error {
	parked := r.parked[r.w.cluster]
	if err := r.w.release(ctx, binding); err != nil {
		return err
	}
	if neverDeleted(binding, parked) {
		return r.survey.parkedStore.clear(ctx, r.resource, r.w.cluster, parked)
	}
	return r.unpark(ctx, parked)
}

// neverDeleted reports whether a binding is the very one that was parked. One that was made anew has lost all objects.
func neverDeleted(binding *unstructured.Unstructured, parked []*unstructured.Unstructured) bool {
	return hasUID(parked, binding.GetUID())
}

// park puts all that the old binding holds into the store.
func (r *swapRun) park(ctx context.Context) (parked []*unstructured.Unstructured, binding *unstructured.Unstructured, err error) {
	h, err := r.inspect(ctx, r.w, true)
	if err != nil || h.binding == nil || isGoing(h.binding) {
		return r.parked[r.w.cluster], h.binding, err
	}
	if obstacle := r.obstacle(r.w, h, true); obstacle != "" {
		return nil, nil, errors.New(obstacle)
	}
	parked, err = r.repark(ctx, r.parked[r.w.cluster], h.binding, h.objects)
	return parked, h.binding, err
}

// repark brings the store up to date with a binding's objects, and returns what it then has.
func (r *swapRun) repark(ctx context.Context, parked []*unstructured.Unstructured, binding *unstructured.Unstructured, objects []*unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
	// The binding goes first, so that no object is ever parked without it.
	current := append([]*unstructured.Unstructured{binding}, objects...)
	// What was deleted since it was parked must not come back.
	if neverDeleted(binding, parked) {
		gone := slices.DeleteFunc(slices.Clone(parked), func(obj *unstructured.Unstructured) bool { return named(current, obj.GetName()) != nil })
		if err := r.survey.parkedStore.clear(ctx, r.resource, r.w.cluster, gone); err != nil {
			return nil, err
		}
		parked = slices.DeleteFunc(slices.Clone(parked), func(obj *unstructured.Unstructured) bool { return slices.Contains(gone, obj) })
	}
	changed := slices.DeleteFunc(current, func(obj *unstructured.Unstructured) bool {
		return slices.ContainsFunc(parked, func(known *unstructured.Unstructured) bool {
			// The binding is parked only as a mark, so its changes do not count.
			return known.GetKind() == obj.GetKind() && (obj == binding || equality.Semantic.DeepEqual(known, obj))
		})
	})
	return latest(parked, changed), r.survey.parkedStore.put(ctx, r.resource, r.w.cluster, changed)
}

// unbind deletes the old binding, and returns what is parked, with every write that kcp took until then.
func (r *swapRun) unbind(ctx context.Context, binding *unstructured.Unstructured, parked []*unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
	if !isGoing(binding) {
		if err := r.w.hold(ctx, binding); err != nil {
			return nil, err
		}
		if err := r.w.Delete(ctx, binding, client.Preconditions{UID: new(binding.GetUID())}); client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("delete the APIBinding %s: %w", binding.GetName(), err)
		}
	}
	held, err := r.awaitEmptied(ctx, binding)
	if held == nil || err != nil {
		return parked, err
	}
	if parked, err = r.catchUp(ctx, held, parked); err != nil {
		return nil, err
	}
	return parked, r.w.release(ctx, held)
}

// awaitEmptied waits until kcp has deleted a binding's objects. It returns the binding if that is still held.
func (r *swapRun) awaitEmptied(ctx context.Context, binding *unstructured.Unstructured) (held *unstructured.Unstructured, err error) {
	err = await.Until(ctx, "the end of the APIBinding "+binding.GetName(), func(ctx context.Context) error {
		current, err := r.w.get(ctx, bindingKind, binding.GetName())
		if apierrors.IsNotFound(err) || (err == nil && current.GetUID() != binding.GetUID()) {
			return nil
		} else if err == nil && slices.Equal(current.GetFinalizers(), []string{holdFinalizer}) {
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

// catchUp parks what was written after the last look.
func (r *swapRun) catchUp(ctx context.Context, held *unstructured.Unstructured, parked []*unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
	last, err := r.w.awaitLastStates(ctx, held, r.w.bound(r.from).Resources)
	if isForgotten(err) {
		r.survey.Progress(fmt.Sprintf("%s: kcp no longer has the history of the interrupted swap, so its %s return as they were just before", r.w.label, r.resource))
		return parked, nil
	} else if err != nil {
		return nil, err
	}
	var movable []*unstructured.Unstructured
	for _, obj := range last {
		if obj.GroupVersionKind() == r.kind && r.schema != nil && r.schema.check(copyOf(obj, r.kind)) == nil {
			movable = append(movable, obj)
			continue
		}
		if err := r.survey.parkedStore.put(ctx, rescued, r.w.cluster, []*unstructured.Unstructured{obj}); err != nil {
			return nil, err
		}
		r.rescued = errors.Join(r.rescued, errors.New(describeRescued(obj)))
	}
	return r.repark(ctx, parked, held, movable)
}
