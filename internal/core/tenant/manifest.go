package tenant

import (
	"context"
	"errors"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// Manifest returns the APIBinding as a plan leaves it, with nothing that kcp adds.
func (c *Client) Manifest(ctx context.Context, plan *Plan) (*unstructured.Unstructured, error) {
	binding := plan.binding
	switch {
	case plan.Rebinds():
		return nil, errors.New("no manifest can replace a binding whose export is gone and keep its objects; run this without --dry-run")
	case !plan.Creates():
		binding = c.version.NewBinding()
		if err := c.kcp.Get(ctx, client.ObjectKey{Name: plan.BindingName}, binding); err != nil {
			return nil, err
		}
		kcpapi.SetAnswers(binding, plan.Answers)
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(binding)
	if err != nil {
		return nil, err
	}
	manifest := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "apis.kcp.io/" + string(c.version), "kind": "APIBinding", "spec": fields["spec"]}}
	annotations := map[string]string{marketplace.EntryAnnotation: plan.Entry.Name, marketplace.NarrowedAnnotation: binding.GetAnnotations()[marketplace.NarrowedAnnotation]}
	maps.DeleteFunc(annotations, func(_, value string) bool { return value == "" })
	manifest.SetName(plan.BindingName)
	manifest.SetAnnotations(annotations)
	return manifest, nil
}
