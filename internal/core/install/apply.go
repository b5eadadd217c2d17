package install

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/souk-project/souk/internal/core/module"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/status"
)

// servedWithin is how long a new binding's kinds may take to be served.
const servedWithin = 30 * time.Second

// ApplyAll applies objects in order, and takes over any field that they set.
// It waits for a kind whose binding is so new that it is not served yet.
func (w *Workspace) ApplyAll(ctx context.Context, objects ...*unstructured.Unstructured) error {
	for _, obj := range objects {
		obj, err := forServer(w.Version, obj)
		if err != nil {
			return err
		}
		start := time.Now()
		err = await.Until(ctx, fmt.Sprintf("%s %s in %s", obj.GetKind(), obj.GetName(), w.Path), func(ctx context.Context) error {
			err := w.Apply(ctx, client.ApplyConfigurationFromUnstructured(obj.DeepCopy()), fieldOwner, client.ForceOwnership)
			if err == nil && obj.GroupVersionKind().GroupKind() == module.ExportKind {
				err = w.replaceClaims(ctx, obj)
			}
			// kcp refuses these two kinds until the exports that they name have reached its cache.
			early := apierrors.IsForbidden(err) && (obj.GetKind() == "WorkspaceType" || obj.GetKind() == "APIExportEndpointSlice")
			// After an upgrade, kcp serves a new schema a moment after the export names it.
			early = early || (err != nil && strings.HasSuffix(obj.GroupVersionKind().Group, ".platform-mesh.io") && strings.Contains(err.Error(), "field not declared in schema"))
			// Two that create one object at once can conflict even in an apply.
			if (isAbsent(err) || status.IsStale(err) || early) && time.Since(start) < servedWithin {
				return err
			}
			return await.GiveUp(err)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// replaceClaims takes away the verbs that an apply leaves, as it never set them. Each claim that was stored before kcp knew verbs has "*".
func (w *Workspace) replaceClaims(ctx context.Context, export *unstructured.Unstructured) error {
	claims, _, _ := unstructured.NestedFieldNoCopy(export.Object, "spec", "permissionClaims")
	patch, err := json.Marshal(map[string]any{"spec": map[string]any{"permissionClaims": claims}})
	return cmp.Or(err, w.Patch(ctx, export.DeepCopy(), client.RawPatch(types.MergePatchType, patch), fieldOwner))
}

// repair is ApplyAll for objects that were applied before. It writes only those that have changed.
func (w *Workspace) repair(ctx context.Context, objects ...*unstructured.Unstructured) error {
	for _, obj := range objects {
		found, err := w.inspect(ctx, nil, obj)
		if err == nil && found[0].Live != nil && !found[0].Changed {
			continue
		}
		if err := w.ApplyAll(ctx, obj); err != nil {
			return err
		}
	}
	return nil
}

// hasFields reports whether an object has every field of another.
func hasFields(live, wanted *unstructured.Unstructured) bool {
	// Decoding gives numbers the types that they have in an answer.
	var fields map[string]any
	if text, err := json.Marshal(wanted.Object); err != nil || json.Unmarshal(text, &fields) != nil {
		return false
	}
	if plain, _, _ := unstructured.NestedStringMap(fields, "stringData"); wanted.GetKind() == "Secret" {
		delete(fields, "stringData")
		for key, text := range plain {
			_ = unstructured.SetNestedField(fields, base64.StdEncoding.EncodeToString([]byte(text)), "data", key)
		}
	}
	return contains(live.Object, fields)
}

// contains allows for what a server adds, and for the empty values that it leaves out.
func contains(live, wanted any) bool {
	switch wanted := wanted.(type) {
	case map[string]any:
		fields, _ := live.(map[string]any)
		for key, value := range wanted {
			if !contains(fields[key], value) {
				return false
			}
		}
		return true
	case []any:
		items, _ := live.([]any)
		return len(items) >= len(wanted) && slices.EqualFunc(items[:len(wanted)], wanted, contains)
	}
	return wanted == nil || wanted == "" || wanted == live || (live == nil && reflect.ValueOf(wanted).IsZero())
}

// createIfMissing is for objects that cannot change.
func (w *Workspace) createIfMissing(ctx context.Context, obj client.Object) error {
	err := w.Get(ctx, client.ObjectKeyFromObject(obj), obj)
	if apierrors.IsNotFound(err) {
		err = client.IgnoreAlreadyExists(w.Create(ctx, obj, fieldOwner))
	}
	if err != nil {
		return fmt.Errorf("create %s in %s: %w", obj.GetName(), w.Path, err)
	}
	return nil
}

// isAbsent says that an object, or its very kind, does not exist.
func isAbsent(err error) bool { return apierrors.IsNotFound(err) || meta.IsNoMatchError(err) }

// createOrUpdate tries again after a race, as the installer and the controller may work on one module at once.
func createOrUpdate[T client.Object](ctx context.Context, c client.Client, blank T, mutate func(T) error) error {
	return retry.OnError(retry.DefaultBackoff, status.IsStale, func() error {
		obj := blank.DeepCopyObject().(T)
		_, err := controllerutil.CreateOrUpdate(ctx, c, obj, func() error { return mutate(obj) })
		return err
	})
}
