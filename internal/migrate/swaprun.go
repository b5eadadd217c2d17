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

	"github.com/souk-project/souk/internal/install"
	"github.com/souk-project/souk/internal/kcpapi"
	"github.com/souk-project/souk/internal/unsplit"
)

// swapRun is a swap in one workspace. From before the old binding is deleted until every
// object is back, the depot has them all, so another run can go on from any point.
type swapRun struct {
	*swap
	survey *survey
	w      *workspace
}

func (r *swapRun) run(ctx context.Context) error {
	objects, binding, err := r.park(ctx)
	if err != nil {
		return err
	}
	if binding != nil {
		if err := r.unbind(ctx, binding); err != nil {
			return err
		}
	}
	if err := r.w.bind(ctx, r.to); errors.Is(err, install.ErrServed) && r.reboundTo(ctx, r.from) {
		return cmp.Or(r.unpark(ctx, objects), fmt.Errorf("something has made the old binding anew, so the objects were put back there; stop it first: %w", err))
	} else if err != nil {
		return err
	}
	return r.unpark(ctx, objects)
}

func (r *swapRun) reboundTo(ctx context.Context, e *export) bool {
	bindings, _ := r.w.Version.ListBindings(ctx, r.w)
	binding := kcpapi.BindingFor(e.APIExport, bindings)
	return binding != nil && slices.Contains(binding.Resources, r.groupResource())
}

// undo empties the depot for a workspace that keeps the old export.
func (r *swapRun) undo(ctx context.Context, binding *unstructured.Unstructured) error {
	parked := r.parked[r.w.cluster]
	if neverDeleted(binding, parked) {
		return r.survey.depot.clear(ctx, r.resource, r.w.cluster, parked)
	}
	return r.unpark(ctx, parked)
}

// neverDeleted reports whether a binding is the very one that was parked. One that was made anew has lost all objects.
func neverDeleted(binding *unstructured.Unstructured, parked []*unstructured.Unstructured) bool {
	return slices.ContainsFunc(parked, func(obj *unstructured.Unstructured) bool { return obj.GetUID() == binding.GetUID() })
}

func (r *swapRun) unpark(ctx context.Context, objects []*unstructured.Unstructured) error {
	for _, obj := range objects {
		if obj.GetKind() == r.kind.Kind {
			if err := r.restore(ctx, obj); err != nil {
				return err
			}
		}
	}
	return r.survey.depot.clear(ctx, r.resource, r.w.cluster, objects)
}

// park puts all that the old binding holds into the depot, and then looks again, until nothing has changed meanwhile.
func (r *swapRun) park(ctx context.Context) (parked []*unstructured.Unstructured, binding *unstructured.Unstructured, err error) {
	parked = r.parked[r.w.cluster]
	for {
		h, err := r.inspect(ctx, r.w, true)
		if err != nil || h.binding == nil || isGoing(h.binding) {
			return parked, h.binding, err
		}
		if obstacle := r.obstacle(r.w, h, true); obstacle != "" {
			return nil, nil, errors.New(obstacle)
		}
		// The binding goes first, so that no object is ever parked without it.
		current := slices.Insert(h.objects, 0, h.binding)
		// What was deleted since it was parked must not come back.
		if neverDeleted(h.binding, parked) {
			gone := slices.DeleteFunc(slices.Clone(parked), func(obj *unstructured.Unstructured) bool { return named(current, obj.GetName()) != nil })
			if err := r.survey.depot.clear(ctx, r.resource, r.w.cluster, gone); err != nil {
				return nil, nil, err
			}
			parked = slices.DeleteFunc(slices.Clone(parked), func(obj *unstructured.Unstructured) bool { return slices.Contains(gone, obj) })
		}
		changed := slices.DeleteFunc(current, func(obj *unstructured.Unstructured) bool {
			return slices.ContainsFunc(parked, func(known *unstructured.Unstructured) bool {
				// The binding is parked only as a mark, so its changes do not count.
				return known.GetKind() == obj.GetKind() && (obj == h.binding || equality.Semantic.DeepEqual(known, obj))
			})
		})
		if len(changed) == 0 {
			return parked, h.binding, nil
		}
		if err := r.survey.depot.put(ctx, r.resource, r.w.cluster, changed); err != nil {
			return nil, nil, err
		}
		parked = latest(parked, changed)
	}
}

func (r *swapRun) unbind(ctx context.Context, binding *unstructured.Unstructured) error {
	if err := r.w.Delete(ctx, binding, client.Preconditions{UID: new(binding.GetUID())}); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("delete the APIBinding %s: %w", binding.GetName(), err)
	}
	return kcpapi.Await(ctx, "the end of the APIBinding "+binding.GetName(), func(ctx context.Context) error {
		current, err := r.w.get(ctx, bindingKind, binding.GetName())
		if apierrors.IsNotFound(err) || (err == nil && current.GetUID() != binding.GetUID()) {
			return nil
		}
		objects, listErr := r.w.listAll(ctx, r.kind)
		for _, obj := range objects {
			_, clearErr := unsplit.ClearFinalizers(ctx, r.w, r.kind.Kind, obj)
			listErr = cmp.Or(listErr, clearErr)
		}
		return cmp.Or(err, listErr, errors.New(cmp.Or(stuckOn(objects), "kcp is still deleting its objects")))
	})
}

func (r *swapRun) restore(ctx context.Context, parked *unstructured.Unstructured) error {
	wanted := copyOf(parked, r.kind)
	stored, err := r.w.create(ctx, wanted)
	if err != nil {
		return err
	}
	// One that its author has changed or made anew since is theirs to keep. The backup has the old one.
	if !equality.Semantic.DeepEqual(stored.Object["spec"], wanted.Object["spec"]) {
		r.survey.Progress("%s: %s %s was written anew meanwhile, and stays as it is", r.w.label, r.kind.Kind, wanted.GetName())
		return nil
	}
	if result := resultOf(parked); result != "" {
		return r.keepResult(ctx, wanted.GetName(), result)
	}
	return nil
}

func resultOf(cc *unstructured.Unstructured) string {
	result, _, _ := unstructured.NestedString(cc.Object, "status", "configurationResult")
	return result
}

// keepResult carries over the last good result, which no controller could make again from content that is broken now.
func (r *swapRun) keepResult(ctx context.Context, name, result string) error {
	return kcpapi.Await(ctx, "the result of "+name, func(ctx context.Context) error {
		current, err := r.w.get(ctx, r.kind, name)
		if err != nil || resultOf(current) != "" {
			return err
		}
		next := current.DeepCopy()
		_ = unstructured.SetNestedField(next.Object, result, "status", "configurationResult")
		write := func(c client.Client) error {
			return c.Status().Patch(ctx, next.DeepCopy(), client.MergeFromWithOptions(current, client.MergeFromWithOptimisticLock{}))
		}
		if err = write(r.w); !apierrors.IsForbidden(err) {
			return err
		}
		// Souk's export lets a status be written only at its endpoint, of which one has the workspace.
		endpoints, sliceErr := r.to.endpoints(ctx)
		for _, endpoint := range endpoints {
			var c client.Client
			if c, err = kcpapi.NewClient(kcpapi.InWorkspace(endpoint, r.w.cluster.Path())); err == nil {
				if err = write(c); err == nil {
					break
				}
			}
		}
		return cmp.Or(sliceErr, err)
	})
}
