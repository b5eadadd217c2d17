package modules

import (
	"encoding/json"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/module"
)

// asWritten returns a request's spec with the version and settings of the file behind it.
//
// An apply is a merge into the stored object. When that was migrated, applying the
// same old file again gives a mix of two versions, which is valid in neither.
func asWritten(c change[*modules.ModuleSettings]) modules.ModuleSettingsSpec {
	spec := c.next.Spec
	if c.old == nil {
		return spec
	}
	var options metav1.UpdateOptions
	_ = json.Unmarshal(c.Options.Raw, &options)

	// The server replaces the settings as a whole, but keeps the stored version if the file has none.
	for _, entry := range c.next.ManagedFields {
		if entry.Manager == options.FieldManager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.FieldsV1 != nil {
			var owned struct {
				Spec map[string]any `json:"f:spec"`
			}
			if json.Unmarshal(entry.FieldsV1.GetRawBytes(), &owned) == nil && owned.Spec["f:settings"] != nil && owned.Spec["f:version"] == nil {
				spec.Version = 0
			}
			return spec
		}
	}

	// kubectl merges key by key, and sends the file along.
	var file modules.ModuleSettings
	sent := c.next.Annotations[corev1.LastAppliedConfigAnnotation]
	isApply := options.FieldManager == "kubectl-client-side-apply" || sent != c.old.Annotations[corev1.LastAppliedConfigAnnotation] || spec.Version < c.old.Spec.Version
	if !isApply || json.Unmarshal([]byte(sent), &file) != nil || module.VersionOf(file.Spec) >= module.VersionOf(c.old.Spec) {
		return spec
	}
	inFile := module.Decode(file.Spec.Settings)
	stored := module.Decode(c.old.Spec.Settings)
	merged := module.Decode(spec.Settings)
	// A file that has only the switch says nothing about the settings.
	mentions := file.Spec.Version != 0 || file.Spec.Settings != nil
	if mentions && (file.Spec.Version == 0 || file.Spec.Version == spec.Version) && isMerge(merged, stored, inFile) {
		spec.Version, spec.Settings = file.Spec.Version, file.Spec.Settings
	}
	return spec
}

// isMerge reports whether merged has all of the file's values, and otherwise only stored ones.
func isMerge(merged, stored, file module.Values) bool {
	for key := range file {
		if merged[key] == nil {
			return false
		}
	}
	for key, value := range merged {
		nested, isObject := value.(module.Values)
		inStored, _ := stored[key].(module.Values)
		inFile, _ := file[key].(module.Values)
		switch {
		case isObject:
			if !isMerge(nested, inStored, inFile) {
				return false
			}
		case !reflect.DeepEqual(value, file[key]) && (file[key] != nil || !reflect.DeepEqual(value, stored[key])):
			return false
		}
	}
	return true
}
