package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/kube"
	release "helm.sh/helm/v4/pkg/release/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/cli-runtime/pkg/resource"
)

// dataKinds take data with them when they are deleted.
var dataKinds = []schema.GroupKind{crdKind, {Kind: "Namespace"}, {Kind: "PersistentVolume"}, {Kind: "PersistentVolumeClaim"}}

// errRefused is in the error for a write that the protector does not let through.
var errRefused = errors.New("Souk does not change") //nolint:staticcheck // It is a name.

// protector stands between Helm and the cluster, so that its rules hold for every action and every hook:
//
//   - Nothing of the kinds that hold data is deleted.
//   - No object that the release does not own is changed or deleted.
//   - No CustomResourceDefinition loses a field or a stored version.
type protector struct {
	kube.Interface
	owner
	// ctx is for the protector's own calls, as Helm passes none.
	ctx    context.Context
	access access
	reader reader

	// ranHooks has the kind and name of each hook that a stored revision has run.
	ranHooks sets.Set[Object]
	// undoing has an object that may not be written left out, so that a rollback does the rest.
	undoing bool
	// cause is why a deletion failed, which Helm only logs.
	cause error
}

// Build reads a manifest. Helm validates only a new one, and a stored one may name kinds that have gone since.
func (k *protector) Build(manifest io.Reader, validate bool) (kube.ResourceList, error) {
	text, err := io.ReadAll(manifest)
	if err != nil {
		return nil, err
	}
	objects, _, err := k.build(string(text), validate)
	return objects, err
}

func (k *protector) build(manifest string, validate bool) (objects kube.ResourceList, gone []Object, err error) {
	objects, err = k.Interface.Build(strings.NewReader(manifest), validate)
	if err != nil && !validate {
		if served, missing, discoveryErr := k.access.asServed(manifest); discoveryErr == nil {
			gone = missing
			objects, err = k.Interface.Build(strings.NewReader(served), false)
		}
	}
	for _, info := range objects {
		dropShadowedEnv(contentOf(info).Object)
	}
	return objects, gone, err
}

// Create gets a first install, whose objects Helm has checked and marked, and hooks, for which it does neither.
func (k *protector) Create(objects kube.ResourceList, options ...kube.ClientCreateOption) (*kube.Result, error) {
	for _, info := range objects {
		if !k.isMarked(contentOf(info)) {
			if _, err := k.admit(info); err != nil {
				return nil, err
			}
			k.mark(contentOf(info))
		}
	}
	return k.Interface.Create(objects, options...)
}

// Update checks every object before it writes the first.
func (k *protector) Update(originals, targets kube.ResourceList, options ...kube.ClientUpdateOption) (*kube.Result, error) {
	leaving, err := k.deletable(without(originals, targets))
	if err != nil {
		return &kube.Result{}, err
	}
	var admitted kube.ResourceList
	existing := map[*resource.Info]*unstructured.Unstructured{}
	for _, target := range targets {
		switch live, err := k.admit(target); {
		case errors.Is(err, errRefused) && (k.undoing || (live != nil && isUnchanged(target, originals))):
			// After a rollback, a CustomResourceDefinition has more than the chart gives it.
		case k.undoing && live != nil && live.GetKind() == "PersistentVolumeClaim":
			// A claim that has grown cannot shrink.
		case err != nil:
			return &kube.Result{}, err
		default:
			admitted = append(admitted, target)
			if live != nil {
				existing[target] = live
			}
		}
	}
	for target, live := range existing {
		if _, err := k.prepareApply(target, live); err != nil {
			return &kube.Result{}, fmt.Errorf("%s: %w", objectOf(target), err)
		}
	}
	result, err := k.Interface.Update(append(originals.Intersect(admitted), leaving...), admitted, options...)
	for target, live := range existing {
		if err == nil {
			err = dropManualFields(target, live)
		}
	}
	return result, err
}

// Delete keeps the same cause each time, although objects are deleted at once.
func (k *protector) Delete(objects kube.ResourceList, policy metav1.DeletionPropagation) (*kube.Result, []error) {
	objects, err := k.deletable(objects)
	result, errs := &kube.Result{}, []error(nil)
	if err != nil {
		errs = []error{err}
	} else if len(objects) > 0 {
		result, errs = k.Interface.Delete(objects, policy)
	}
	if len(errs) > 0 {
		k.cause = slices.MinFunc(errs, func(a, b error) int { return cmp.Compare(a.Error(), b.Error()) })
	}
	return result, errs
}

func (k *protector) deletable(objects kube.ResourceList) (allowed kube.ResourceList, _ error) {
	for _, info := range objects {
		if holdsData(info) {
			continue
		}
		live, err := fetch(info)
		if err == nil && live != nil && k.owns(live) {
			// In an upgrade, Helm would only log that it could not delete one.
			_, err = resource.NewHelper(info.Client, info.Mapping).DryRun(true).Delete(info.Namespace, info.Name)
			allowed = append(allowed, info)
		}
		if apierrors.IsForbidden(err) {
			return nil, fmt.Errorf("%s would be left behind; give Souk the right to delete it, or run `helm uninstall %s --namespace %s` yourself: %w", objectOf(info), k.Name, k.Namespace, err)
		} else if err != nil && !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	return allowed, nil
}

// admit returns the object that applying one would change, if there is any.
func (k *protector) admit(info *resource.Info) (*unstructured.Unstructured, error) {
	live, err := fetch(info)
	if live == nil {
		return nil, err
	} else if !k.owns(live) {
		return nil, fmt.Errorf("%w %s, as it exists and does not belong to this release; delete or rename one of the two", errRefused, objectOf(info))
	}
	return live, checkCRD(live, contentOf(info))
}

// owns also counts an object that names no release, if it has only lost its marks, or is a hook, which Helm's command does not mark.
func (k *protector) owns(live *unstructured.Unstructured) bool {
	if annotations := live.GetAnnotations(); annotations[nameAnnotation] != "" {
		return k.isMarked(live)
	} else if annotations[release.HookAnnotation] != "" {
		return k.ranHooks.Has(Object{Kind: live.GetKind(), Name: live.GetName()})
	}
	return slices.ContainsFunc(live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == fieldManager })
}

func isUnchanged(target *resource.Info, originals kube.ResourceList) bool {
	original := originals.Get(target)
	return original != nil && reflect.DeepEqual(contentOf(original).Object["spec"], contentOf(target).Object["spec"])
}

func holdsData(info *resource.Info) bool {
	return slices.Contains(dataKinds, info.Mapping.GroupVersionKind.GroupKind())
}
