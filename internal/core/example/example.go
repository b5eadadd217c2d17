// Package example checks an Offering's example objects as kcp would check a tenant's. It does no I/O.
package example

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
)

// Schemas returns the schema of one of an export's kinds, and nil for any other kind.
type Schemas func(schema.GroupKind) (*apisv1alpha1.APIResourceSchema, error)

// Check returns what is wrong with an example, each starting with its field in the object. The error is that of schemas.
func Check(example marketplace.Example, schemas Schemas) (problems []string, _ error) {
	if size := len(example.Object.Raw); size > marketplace.MaxExampleSize {
		return []string{fmt.Sprintf("it takes %d bytes as JSON, and the limit is %d", size, marketplace.MaxExampleSize)}, nil
	}
	obj := &unstructured.Unstructured{}
	if isObject := json.Unmarshal(example.Object.Raw, &obj.Object) == nil; !isObject || obj.GetKind() == "" || obj.GroupVersionKind().Version == "" {
		return []string{"apiVersion and kind: are both required"}, nil
	}
	kind := obj.GroupVersionKind()
	resource, err := schemas(kind.GroupKind())
	if err != nil {
		return nil, err
	}
	if resource == nil {
		return []string{fmt.Sprintf("kind: the export has no %s in the group %q", kind.Kind, kind.Group)}, nil
	}
	i := slices.IndexFunc(resource.Spec.Versions, func(v apisv1alpha1.APIResourceVersion) bool { return v.Served && v.Name == kind.Version })
	if i < 0 {
		return []string{fmt.Sprintf("apiVersion: the export does not serve %s in the version %s", kind.Kind, kind.Version)}, nil
	}
	problems = slices.Concat(checkMetadata(obj, resource.Spec), checkFields(obj.Object, &resource.Spec.Versions[i]))
	// They come in a map's order, and a status must not change between two readings.
	slices.Sort(problems)
	return problems, nil
}

func checkMetadata(obj *unstructured.Unstructured, resource apisv1alpha1.APIResourceSchemaSpec) (problems []string) {
	meta, _, unknown, err := objectmeta.GetObjectMetaWithOptions(obj.Object, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	switch {
	case err != nil:
		return []string{"metadata: " + err.Error()}
	case meta == nil:
		return []string{"metadata.name: is required"}
	}
	if meta.Name == "" && meta.GenerateName != "" {
		meta.Name = strings.TrimSuffix(meta.GenerateName, "-")
	}
	validName := metavalidation.NameIsDNSSubdomain
	if resource.NameValidation == "PathSegmentName" {
		validName = func(name string, _ bool) []string { return content.IsPathSegmentName(name) }
	}
	// kubectl fills in a missing namespace.
	hasNamespace := resource.Scope == apiextensionsv1.NamespaceScoped && meta.Namespace != ""
	return append(unknownFields(unknown), messages(metavalidation.ValidateObjectMeta(meta, hasNamespace, validName, field.NewPath("metadata")))...)
}

func checkFields(obj map[string]any, version *apisv1alpha1.APIResourceVersion) []string {
	props, structural, validator, err := compile(version)
	if err != nil {
		return []string{"its schema cannot be read: " + err.Error()}
	}
	w := work{maxWork, sets.New[string]()}
	if w.spend(obj, props); w.left < 0 {
		return []string{fmt.Sprintf("with its schema's defaults, alternatives and patterns, it has more than %d values to check; make it smaller", maxWork)}
	}
	unknown := pruning.PruneWithOptions(obj, structural, true, structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
	defaulting.PruneNonNullableNullsWithoutDefaults(obj, structural)
	defaulting.Default(obj, structural)
	if version.Subresources.Status != nil {
		delete(obj, "status")
	}
	errs := slices.Concat(validation.ValidateCustomResource(nil, obj, validator), listtype.ValidateListSetsAndMaps(nil, structural, obj))
	// The rules' cost is bounded only for an object that fits the rest of the schema.
	if len(errs) == 0 {
		errs, _ = cel.NewValidator(structural, true, celconfig.PerCallLimit).Validate(context.Background(), nil, structural, obj, nil, celconfig.RuntimeCELCostBudget)
	}
	return append(unknownFields(unknown), messages(errs)...)
}

func compile(version *apisv1alpha1.APIResourceVersion) (*apiextensions.JSONSchemaProps, *structuralschema.Structural, validation.SchemaValidator, error) {
	props, err := version.GetSchema()
	if err != nil {
		return nil, nil, nil, err
	}
	internal := &apiextensions.JSONSchemaProps{}
	if props != nil {
		if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(props, internal, nil); err != nil {
			return nil, nil, nil, err
		}
	}
	structural, err := structuralschema.NewStructural(internal)
	if err != nil {
		return nil, nil, nil, err
	}
	validator, _, err := validation.NewSchemaValidator(internal)
	return internal, structural, validator, err
}

func unknownFields(paths []string) (problems []string) {
	for _, unknown := range paths {
		problems = append(problems, unknown+": the schema has no such field")
	}
	return problems
}

func messages(errs field.ErrorList) (problems []string) {
	for _, err := range errs {
		problems = append(problems, strings.TrimPrefix(err.Error(), "<nil>: "))
	}
	return problems
}
