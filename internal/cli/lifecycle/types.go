package lifecycle

import (
	"context"
	"fmt"
	"slices"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/kcp-dev/sdk/apis/core"
	tenancyv1alpha1 "github.com/kcp-dev/sdk/apis/tenancy/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/souk-project/souk/internal/core/install"
)

// isOwn reports whether a default binding leads to one of Souk's workspaces.
func (s *survey) isOwn(ref tenancyv1alpha1.APIExportReference) bool {
	return s.isHome(logicalcluster.Name(ref.Path)) || slices.ContainsFunc(s.homes, func(home *install.Workspace) bool { return home.Path.String() == ref.Path })
}

// addTypes adds the WorkspaceTypes that bind Souk's exports, as kcp could make no workspace of those without them.
// It looks in root, and in each workspace that binds one itself.
func (s *survey) addTypes(ctx context.Context, b *Backup) error {
	clusters := sets.New(core.RootCluster, s.Cluster)
	for _, item := range b.Items {
		clusters.Insert(item.cluster())
	}
	all := sets.List(clusters)
	found := make([][]Item, len(all))
	err := inParallel(ctx, len(all), func(i int) error {
		var list tenancyv1alpha1.WorkspaceTypeList
		if err := s.At(all[i].Path()).List(ctx, &list); err != nil {
			return fmt.Errorf("list the WorkspaceTypes in the logical cluster %s: %w", all[i], err)
		}
		for _, kind := range list.Items {
			own := slices.DeleteFunc(kind.Spec.DefaultAPIBindings, func(ref tenancyv1alpha1.APIExportReference) bool { return !s.isOwn(ref) })
			kind.Spec, kind.ManagedFields = tenancyv1alpha1.WorkspaceTypeSpec{DefaultAPIBindings: own}, nil
			kind.SetGroupVersionKind(tenancyv1alpha1.SchemeGroupVersion.WithKind("WorkspaceType"))
			content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&kind)
			if err != nil {
				return err
			}
			if len(own) > 0 {
				found[i] = append(found[i], Item{Resource: workspaceTypes, Object: &unstructured.Unstructured{Object: content}})
			}
		}
		return nil
	})
	b.Items = append(b.Items, slices.Concat(found...)...)
	return err
}

// setDefaults takes a saved type's default bindings from the live one, or gives them back.
func (s *survey) setDefaults(ctx context.Context, item Item, present bool) error {
	var saved tenancyv1alpha1.WorkspaceType
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object.Object, &saved); err != nil {
		return err
	}
	w := s.At(item.cluster().Path())
	return client.IgnoreNotFound(retry.RetryOnConflict(retry.DefaultRetry, func() error {
		var live tenancyv1alpha1.WorkspaceType
		if err := w.Get(ctx, client.ObjectKey{Name: saved.Name}, &live); err != nil {
			return err
		}
		patch := client.MergeFromWithOptions(live.DeepCopy(), client.MergeFromWithOptimisticLock{})
		live.Spec.DefaultAPIBindings = slices.DeleteFunc(live.Spec.DefaultAPIBindings, func(ref tenancyv1alpha1.APIExportReference) bool {
			return slices.Contains(saved.Spec.DefaultAPIBindings, ref)
		})
		if present {
			live.Spec.DefaultAPIBindings = append(live.Spec.DefaultAPIBindings, saved.Spec.DefaultAPIBindings...)
		}
		return w.Patch(ctx, &live, patch)
	}))
}
