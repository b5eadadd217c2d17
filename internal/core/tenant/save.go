package tenant

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/yaml"

	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// Save writes the objects that go with a binding as YAML, for `kubectl apply` after a new install. It returns what it wrote.
func (c *Client) Save(ctx context.Context, binding *kcpapi.Binding, w io.Writer) ([]Loss, error) {
	saved := make([]Loss, len(binding.Resources))
	for i, resource := range binding.Resources {
		saved[i].Resource = resource
		err := c.eachObject(ctx, resource, func(obj *unstructured.Unstructured) error {
			text, err := yaml.Marshal(restorable(obj, binding).Object)
			if err == nil {
				saved[i].Count++
				_, err = fmt.Fprintf(w, "---\n%s", text)
			}
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("save the %s: %w", resource, err)
		}
	}
	return saved, nil
}

func (c *Client) eachObject(ctx context.Context, resource schema.GroupResource, visit func(*unstructured.Unstructured) error) error {
	version, err := c.servedVersion(resource)
	if err != nil {
		return err
	}
	objects, err := dynamic.NewForConfig(c.config)
	if err != nil {
		return err
	}
	pages := pager.New(func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
		return objects.Resource(resource.WithVersion(version)).List(ctx, opts)
	})
	// An object may take over a megabyte.
	pages.PageSize, pages.PageBufferSize = 25, 0
	return pages.EachListItem(ctx, metav1.ListOptions{}, func(obj runtime.Object) error { return visit(obj.(*unstructured.Unstructured)) })
}

// restorable takes from an object what kcp has added, and the owners that go with the binding. kcp would delete a restored object for those.
func restorable(obj *unstructured.Unstructured, binding *kcpapi.Binding) *unstructured.Unstructured {
	obj = kcpapi.Reusable(obj)
	unstructured.RemoveNestedField(obj.Object, "metadata", "annotations", logicalcluster.AnnotationKey)
	labels := obj.GetLabels()
	maps.DeleteFunc(labels, func(key, _ string) bool {
		return strings.HasPrefix(key, apisv1alpha1.APIExportPermissionClaimLabelPrefix)
	})
	obj.SetLabels(labels)
	obj.SetOwnerReferences(slices.DeleteFunc(obj.GetOwnerReferences(), func(owner metav1.OwnerReference) bool {
		group := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).Group
		return owner.UID == binding.UID || slices.ContainsFunc(binding.Resources, func(r schema.GroupResource) bool { return r.Group == group })
	}))
	return obj
}
