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
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/souk-project/souk/internal/install"
	"github.com/souk-project/souk/internal/kcpapi"
)

// workspace is what was read in one. It is read directly, as a claim shows only what its admin has accepted.
type workspace struct {
	*install.Workspace
	cluster logicalcluster.Name
	// label is only for people, as the path in it is the workspace's own word.
	label    string
	bindings []*kcpapi.Binding

	types, exports, offerings, oldMetadata, newMetadata []*unstructured.Unstructured
	holdings                                            map[*swap]holding
}

// read returns nil for a workspace that is going, or gone.
func (s *survey) read(ctx context.Context, cluster logicalcluster.Name) (*workspace, error) {
	ws, err := s.platform.At(cluster.Path())
	if err != nil {
		return nil, err
	}
	var self kcpcorev1alpha1.LogicalCluster
	if err := ws.Get(ctx, client.ObjectKey{Name: kcpcorev1alpha1.LogicalClusterName}, &self); err != nil || self.DeletionTimestamp != nil {
		if kcpapi.IsAbsent(err) {
			err = nil
		}
		return nil, err
	}
	w := &workspace{Workspace: ws, cluster: cluster, label: cmp.Or(self.Annotations[core.LogicalClusterPathAnnotationKey], cluster.String()), holdings: map[*swap]holding{}}
	if w.bindings, err = w.Version.ListBindings(ctx, w); err != nil {
		return nil, err
	}
	for kind, into := range map[schema.GroupVersionKind]*[]*unstructured.Unstructured{
		tenancyv1alpha1.SchemeGroupVersion.WithKind("WorkspaceType"): &w.types, exportKind.WithVersion(string(w.Version)): &w.exports,
		offeringKind: &w.offerings, oldMetadata: &w.oldMetadata, newMetadata: &w.newMetadata,
	} {
		if *into, err = w.list(ctx, kind); err != nil {
			return nil, err
		}
	}
	for _, swap := range s.swaps {
		if w.holdings[swap], err = swap.inspect(ctx, w); err != nil {
			return nil, err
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

func (w *workspace) bind(ctx context.Context, e *export) error {
	return w.Bind(ctx, e.home.Path, e.APIExport)
}

// list returns the objects that are not being deleted. A kind that the workspace does not serve has none.
func (w *workspace) list(ctx context.Context, kind schema.GroupVersionKind) ([]*unstructured.Unstructured, error) {
	all, err := w.listAll(ctx, kind)
	return slices.DeleteFunc(all, isGoing), err
}

func (w *workspace) listAll(ctx context.Context, kind schema.GroupVersionKind) (all []*unstructured.Unstructured, err error) {
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(kind)
	if err := w.List(ctx, &list); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("list each %s: %w", kind.Kind, err)
	}
	for i := range list.Items {
		all = append(all, &list.Items[i])
	}
	return all, nil
}

func isGoing(obj *unstructured.Unstructured) bool { return obj.GetDeletionTimestamp() != nil }

func (w *workspace) get(ctx context.Context, kind schema.GroupVersionKind, name string) (*unstructured.Unstructured, error) {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(kind)
	return obj, w.Get(ctx, client.ObjectKey{Name: name}, obj)
}

// bindingKind is of the version that every kcp serves.
var bindingKind = apisv1alpha1.SchemeGroupVersion.WithKind("APIBinding")

func named(objects []*unstructured.Unstructured, name string) *unstructured.Unstructured {
	if i := slices.IndexFunc(objects, func(obj *unstructured.Unstructured) bool { return obj.GetName() == name }); i >= 0 {
		return objects[i]
	}
	return nil
}
