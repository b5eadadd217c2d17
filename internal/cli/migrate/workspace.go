package migrate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/kcp-dev/logicalcluster/v3"
	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	"github.com/kcp-dev/sdk/apis/core"
	kcpcorev1alpha1 "github.com/kcp-dev/sdk/apis/core/v1alpha1"
	tenancyv1alpha1 "github.com/kcp-dev/sdk/apis/tenancy/v1alpha1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// workspace is what was read in one. It is read directly, as a claim shows only what its admin has accepted.
type workspace struct {
	*install.Workspace
	cluster logicalcluster.Name
	// label is only for people, as the path in it is the workspace's own word.
	label string
	// kind is its type's name.
	kind     string
	bindings []*kcpapi.Binding

	types, exports, offerings, oldMetadata, newMetadata []*unstructured.Unstructured
	allContents                                         map[*swap]contents
}

// read returns nil for a workspace that is being deleted. With an error comes what is known of it.
func (s *snapshot) read(ctx context.Context, cluster logicalcluster.Name) (w *workspace, err error) {
	w = &workspace{cluster: cluster, label: cluster.String(), allContents: map[*swap]contents{}}
	w.Workspace = s.platform.At(cluster.Path())
	var self kcpcorev1alpha1.LogicalCluster
	if err := w.Get(ctx, client.ObjectKey{Name: kcpcorev1alpha1.LogicalClusterName}, &self); err != nil {
		return w, err
	}
	if self.DeletionTimestamp != nil {
		return nil, nil
	}
	w.label = cmp.Or(self.Annotations[core.LogicalClusterPathAnnotationKey], w.label)
	_, w.kind = logicalcluster.NewPath(self.Annotations[tenancyv1alpha1.LogicalClusterTypeAnnotationKey]).Split()
	if w.bindings, err = w.Version.ListBindings(ctx, w); err != nil {
		return w, err
	}
	for kind, into := range map[schema.GroupVersionKind]*[]*unstructured.Unstructured{
		tenancyv1alpha1.SchemeGroupVersion.WithKind("WorkspaceType"): &w.types, exportKind.WithVersion(string(w.Version)): &w.exports,
		offeringKind: &w.offerings, oldMetadata: &w.oldMetadata, newMetadata: &w.newMetadata,
	} {
		if *into, err = w.list(ctx, kind); err != nil {
			return w, err
		}
	}
	for _, swap := range s.swaps {
		if w.allContents[swap], err = swap.inspect(ctx, w, false); err != nil {
			return w, err
		}
	}
	return w, nil
}

// bound returns the Bound binding to an export, or nil.
func (w *workspace) bound(e *export) *kcpapi.Binding {
	if b := kcpapi.BindingFor(e.APIExport, w.bindings); b != nil && b.Bound {
		return b
	}
	return nil
}

// cannotBind says what would keep a binding to an export from ever being Bound, if anything. One binding may be on its way out.
func (w *workspace) cannotBind(e *export, leaving *kcpapi.Binding) string {
	for _, b := range w.bindings {
		switch {
		case w.bound(e) != nil, b == leaving, b.RefersTo(e.APIExport):
		case b.Name == e.Name:
			return fmt.Sprintf("the name of its APIBinding %s is needed for another export; bind %s by hand, under another name", b.Name, e.home.Path.Join(e.Name))
		case b.Dangling() && w.Version == kcpapi.V1alpha1:
			return fmt.Sprintf("its APIBinding %s has lost its export, and on this kcp holds up all new ones; delete it", b.Name)
		case leaving != nil && b.Reason == apisv1alpha1.NamingConflictsReason:
			return fmt.Sprintf("its APIBinding %s waits for a kind, and could take this one; delete it", b.Name)
		}
	}
	return ""
}

func (w *workspace) bind(ctx context.Context, e *export) error {
	return w.Bind(ctx, e.home.Path, e.APIExport)
}

// list returns the objects that are not being deleted. A kind that the workspace does not serve has none.
func (w *workspace) list(ctx context.Context, kind schema.GroupVersionKind) ([]*unstructured.Unstructured, error) {
	all, err := w.listAll(ctx, kind)
	return slices.DeleteFunc(all, isDeleting), client.IgnoreNotFound(err)
}

func (w *workspace) listAll(ctx context.Context, kind schema.GroupVersionKind) (all []*unstructured.Unstructured, err error) {
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(kind)
	if err := w.List(ctx, &list); err != nil {
		return nil, fmt.Errorf("list each %s: %w", kind.Kind, err)
	}
	for i := range list.Items {
		all = append(all, &list.Items[i])
	}
	return all, nil
}

func isDeleting(obj *unstructured.Unstructured) bool { return obj.GetDeletionTimestamp() != nil }

func (w *workspace) get(ctx context.Context, kind schema.GroupVersionKind, name string) (*unstructured.Unstructured, error) {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(kind)
	return obj, w.Get(ctx, client.ObjectKey{Name: name}, obj)
}

// edit changes the latest version of an object.
func (w *workspace) edit(ctx context.Context, obj *unstructured.Unstructured, change func(*unstructured.Unstructured)) error {
	return await.Until(ctx, fmt.Sprintf("a change of %s %s", obj.GetKind(), obj.GetName()), func(ctx context.Context) error {
		current := obj.DeepCopy()
		if err := w.Get(ctx, client.ObjectKeyFromObject(obj), current); err != nil {
			return await.GiveUp(err)
		}
		next := current.DeepCopy()
		change(next)
		if equality.Semantic.DeepEqual(current, next) {
			return nil
		}
		err := w.Patch(ctx, next, client.MergeFromWithOptions(current, client.MergeFromWithOptimisticLock{}))
		if apierrors.IsConflict(err) {
			return err
		}
		return await.GiveUp(err)
	})
}

// bindingKind is of the version that every kcp serves.
var bindingKind = apisv1alpha1.SchemeGroupVersion.WithKind("APIBinding")

func named(objects []*unstructured.Unstructured, name string) *unstructured.Unstructured {
	if i := slices.IndexFunc(objects, func(obj *unstructured.Unstructured) bool { return obj.GetName() == name }); i >= 0 {
		return objects[i]
	}
	return nil
}
