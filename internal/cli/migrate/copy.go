package migrate

import (
	"context"
	"fmt"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/souk-project/souk/config"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// copyOf returns what an object's author wrote, as an object of a kind.
func copyOf(obj *unstructured.Unstructured, kind schema.GroupVersionKind) *unstructured.Unstructured {
	out := &unstructured.Unstructured{Object: map[string]any{}}
	if spec := obj.Object["spec"]; spec != nil {
		out.Object["spec"] = runtime.DeepCopyJSONValue(spec)
	}
	own := kcpapi.PublicMeta(metav1.ObjectMeta{Labels: obj.GetLabels(), Annotations: obj.GetAnnotations()})
	delete(own.Annotations, logicalcluster.AnnotationKey)
	out.SetGroupVersionKind(kind)
	out.SetName(obj.GetName())
	out.SetLabels(own.Labels)
	out.SetAnnotations(own.Annotations)
	out.SetOwnerReferences(obj.GetOwnerReferences())
	return out
}

// isCopy reports whether an object has the spec of another, and at least its labels and annotations.
func isCopy(obj, of *unstructured.Unstructured) bool {
	has := func(all labels.Set, some labels.ValidatedSetSelector) bool { return some.Matches(all) }
	return equality.Semantic.DeepEqual(obj.Object["spec"], of.Object["spec"]) && has(obj.GetLabels(), of.GetLabels()) && has(obj.GetAnnotations(), of.GetAnnotations())
}

// create makes an object unless there is one of its name, and returns what kcp then has. It waits for a kind that was just bound.
func (w *workspace) create(ctx context.Context, obj *unstructured.Unstructured) (stored *unstructured.Unstructured, err error) {
	err = await.Until(ctx, fmt.Sprintf("%s %s", obj.GetKind(), obj.GetName()), func(ctx context.Context) error {
		err := client.IgnoreAlreadyExists(w.Create(ctx, obj.DeepCopy()))
		if err == nil {
			stored, err = w.get(ctx, obj.GroupVersionKind(), obj.GetName())
		}
		if apierrors.IsInvalid(err) || apierrors.IsRequestEntityTooLargeError(err) {
			return await.GiveUp(err)
		}
		return err
	})
	return stored, err
}

// schemaCheck tells a plan what kcp would say of an object, where the kind cannot be asked for yet.
type schemaCheck struct {
	shape     *structural.Structural
	validator validation.SchemaValidator
	rules     *cel.Validator
}

func newSchemaCheck(module, resource string) (*schemaCheck, error) {
	source, err := config.Schema(module, resource)
	if err != nil {
		return nil, err
	}
	var props apiextensions.JSONSchemaProps
	external, err := source.Spec.Versions[0].GetSchema()
	if err == nil {
		err = apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(external, &props, nil)
	}
	if err != nil {
		return nil, err
	}
	c := &schemaCheck{}
	if c.shape, err = structural.NewStructural(&props); err != nil {
		return nil, err
	}
	c.rules = cel.NewValidator(c.shape, true, celconfig.PerCallLimit)
	c.validator, _, err = validation.NewSchemaValidator(&props)
	return c, err
}

// check returns the first reason why an object would be refused, or lose a field.
func (c *schemaCheck) check(obj *unstructured.Unstructured) error {
	fields := obj.DeepCopy().Object
	if unknown := pruning.PruneWithOptions(fields, c.shape, true, structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}); len(unknown) > 0 {
		return fmt.Errorf("%s: there is no such field", unknown[0])
	}
	errs := validation.ValidateCustomResource(nil, fields, c.validator)
	if len(errs) == 0 {
		errs, _ = c.rules.Validate(context.Background(), nil, c.shape, fields, nil, celconfig.RuntimeCELCostBudget)
	}
	if len(errs) > 0 {
		return errs[0]
	}
	return nil
}
