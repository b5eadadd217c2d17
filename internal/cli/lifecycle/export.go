package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kcp-dev/logicalcluster/v3"
	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/pager"

	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

var errNotServed = errors.New("a shard of kcp does not serve them yet; if it has just started, try again in a minute")

// export is one of Souk's own APIExports.
type export struct {
	home      *install.Workspace
	cluster   logicalcluster.Name
	name      string
	identity  string
	resources []schema.GroupVersionResource
}

// shards returns a client for the export's objects on each shard. Not even kcp's admin may write all of those in their own workspaces.
func (e export) shards(ctx context.Context, in logicalcluster.Path) (all []dynamic.Interface, _ error) {
	slice, err := kcpclient.Slice(ctx, e.home.Config, e.name)
	if err != nil {
		return nil, err
	}
	for _, endpoint := range slice.Status.APIExportEndpoints {
		c, err := dynamic.NewForConfig(kcpclient.At(e.home.Config, endpoint.URL, in))
		if err != nil {
			return nil, err
		}
		all = append(all, c)
	}
	return all, nil
}

// each visits a resource's objects in all the workspaces that bind the export.
func (e export) each(ctx context.Context, resource schema.GroupVersionResource, visit func(*unstructured.Unstructured)) error {
	shards, err := e.shards(ctx, logicalcluster.Wildcard)
	for _, shard := range shards {
		err = errors.Join(err, e.eachOn(ctx, shard, resource, visit))
	}
	if err != nil {
		return fmt.Errorf("list the %s of all who bind %s: %w", resource.Resource, e.name, err)
	}
	return nil
}

// eachOn tells kcp's two reasons for a 404 apart: nobody on the shard binds the resource, or the shard has only just started.
func (e export) eachOn(ctx context.Context, shard dynamic.Interface, resource schema.GroupVersionResource, visit func(*unstructured.Unstructured)) error {
	err := eachItem(ctx, shard.Resource(resource), visit)
	if !apierrors.IsNotFound(err) {
		return err
	}
	isBound := resource == e.bindingResource()
	if !isBound {
		err = e.eachOn(ctx, shard, e.bindingResource(), func(binding *unstructured.Unstructured) {
			bound, _, _ := unstructured.NestedSlice(binding.Object, "status", "boundResources")
			isBound = isBound || (e.isTargetOf(binding) && slices.ContainsFunc(bound, func(item any) bool {
				fields, _ := item.(map[string]any)
				return fields["group"] == resource.Group && fields["resource"] == resource.Resource
			}))
		})
	}
	if isBound {
		return errNotServed
	}
	return err
}

func eachItem(ctx context.Context, objects dynamic.ResourceInterface, visit func(*unstructured.Unstructured)) error {
	pages := pager.New(func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
		return objects.List(ctx, opts)
	})
	return pages.EachListItem(ctx, metav1.ListOptions{}, func(obj runtime.Object) error {
		visit(obj.(*unstructured.Unstructured))
		return nil
	})
}

func (e export) bindingResource() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: apisv1alpha1.SchemeGroupVersion.Group, Version: string(e.home.Version), Resource: apiBindings}
}

func (e export) isTargetOf(binding *unstructured.Unstructured) bool {
	name, _, _ := unstructured.NestedString(binding.Object, "spec", "reference", "export", "name")
	cluster, _, _ := unstructured.NestedString(binding.Object, "status", "apiExportClusterName")
	return name == e.name && cluster == e.cluster.String()
}

// write makes one call on whichever shard has a workspace.
func (e export) write(ctx context.Context, cluster logicalcluster.Name, call func(dynamic.Interface) error) error {
	shards, err := e.shards(ctx, cluster.Path())
	if err == nil && len(shards) == 0 {
		return fmt.Errorf("%s is not served on any shard yet", e.name)
	}
	for _, shard := range shards {
		if err = call(shard); !kcpclient.IsAbsent(err) {
			break
		}
	}
	return err
}
