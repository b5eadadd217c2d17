package helm

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/souk-project/souk/internal/kit/status"
)

var crdKind = schema.GroupKind{Group: apiextensionsv1.GroupName, Kind: "CustomResourceDefinition"}

// checkCRD refuses a CustomResourceDefinition under which existing objects would lose data. Any other kind passes.
func checkCRD(live, wanted *unstructured.Unstructured) error {
	if live.GroupVersionKind().GroupKind() != crdKind {
		return nil
	}
	var before, after apiextensionsv1.CustomResourceDefinition
	for from, to := range map[*unstructured.Unstructured]any{live: &before, wanted: &after} {
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(from.Object, to); err != nil {
			return fmt.Errorf("CustomResourceDefinition %s: %w", live.GetName(), err)
		}
	}
	if lost := losses(&before, &after); len(lost) > 0 {
		return fmt.Errorf("%w CustomResourceDefinition %s, as the chart's would drop %s. To lose that on purpose, first apply the chart's with kubectl",
			errRefused, live.GetName(), status.Some(lost))
	}
	return nil
}

func losses(before, after *apiextensionsv1.CustomResourceDefinition) (lost []string) {
	for _, old := range before.Spec.Versions {
		i := slices.IndexFunc(after.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Name == old.Name })
		switch {
		case i < 0 && slices.Contains(before.Status.StoredVersions, old.Name):
			lost = append(lost, "the stored version "+old.Name)
		case i >= 0 && old.Schema != nil && after.Spec.Versions[i].Schema != nil:
			for _, field := range droppedFields(old.Schema.OpenAPIV3Schema, after.Spec.Versions[i].Schema.OpenAPIV3Schema, "") {
				// The server keeps these whatever the schema says.
				if top, _, _ := strings.Cut(field[1:], "."); top != "apiVersion" && top != "kind" && top != "metadata" {
					lost = append(lost, fmt.Sprintf("the field %s of %s", field[1:], old.Name))
				}
			}
		}
	}
	return lost
}

// droppedFields returns the paths, each with a dot first, that one schema keeps and the next would prune.
func droppedFields(before, after *apiextensionsv1.JSONSchemaProps, path string) (dropped []string) {
	if before == nil || after == nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(before.Properties)) {
		next := valuesOf(after)
		if declared, ok := after.Properties[name]; ok {
			next = &declared
		} else if !isOpen(after) {
			dropped = append(dropped, path+"."+name)
		}
		dropped = append(dropped, droppedFields(new(before.Properties[name]), next, path+"."+name)...)
	}
	if isOpen(before) && !isOpen(after) {
		dropped = append(dropped, path+".*")
	}
	dropped = append(dropped, droppedFields(valuesOf(before), valuesOf(after), path+".*")...)
	if before.Items != nil && after.Items != nil {
		dropped = append(dropped, droppedFields(before.Items.Schema, after.Items.Schema, path+"[]")...)
	}
	return dropped
}

// isOpen reports whether a schema keeps fields of any name.
func isOpen(s *apiextensionsv1.JSONSchemaProps) bool {
	return ptr.Deref(s.XPreserveUnknownFields, false) || (s.AdditionalProperties != nil && s.AdditionalProperties.Allows)
}

func valuesOf(s *apiextensionsv1.JSONSchemaProps) *apiextensionsv1.JSONSchemaProps {
	if s.AdditionalProperties == nil {
		return nil
	}
	return s.AdditionalProperties.Schema
}
