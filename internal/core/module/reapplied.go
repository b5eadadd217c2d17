package module

import (
	"context"
	"encoding/json"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
)

// An apply is a merge into the stored object. Once that is migrated, applying the old file again
// gives a mix of two versions, and the file's next edit cannot remove a key that has moved.
// The functions here find the file's own version and settings in such a mix.

// AsWritten returns the spec of an update, without what it has only because the stored one was migrated.
func (d *Definition) AsWritten(ctx context.Context, stored, next *modules.ModuleSettings, fieldManager string) modules.ModuleSettingsSpec {
	spec := next.Spec
	// A server-side apply replaces the settings as a whole, but keeps the stored version if the file has none.
	for _, entry := range next.ManagedFields {
		if entry.Manager == fieldManager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.FieldsV1 != nil {
			var owned struct {
				Spec map[string]any `json:"f:spec"`
			}
			if json.Unmarshal(entry.FieldsV1.GetRawBytes(), &owned) == nil && owned.Spec["f:settings"] != nil && owned.Spec["f:version"] == nil {
				spec.Version = 0
			}
			return spec
		}
	}

	// A client-side apply merges key by key, and sends the file along.
	written, ok := unmix(next, stored.Spec)
	if !ok {
		return spec
	}
	sent, sentBefore := next.Annotations[corev1.LastAppliedConfigAnnotation], stored.Annotations[corev1.LastAppliedConfigAnnotation]
	fileBefore, hadFile := fileOf(stored)
	isApply := fieldManager == "kubectl-client-side-apply" || sent != sentBefore || VersionOf(spec) < VersionOf(stored.Spec)
	if isApply && (VersionOf(written) < VersionOf(stored.Spec) || (hadFile && VersionOf(fileBefore) < VersionOf(stored.Spec))) {
		return written
	}
	if _, errs := d.Accept(ctx, spec); len(errs) > 0 && VersionOf(written) < d.Latest() {
		return written
	}
	return spec
}

// AcceptStored is Accept for an object that may not have passed the webhooks.
func (d *Definition) AcceptStored(ctx context.Context, s *modules.ModuleSettings) (modules.ModuleSettingsSpec, field.ErrorList) {
	spec, last := s.Spec, s.Status.LastAccepted
	if last == nil {
		return d.Accept(ctx, spec)
	}
	if s.Status.Condition == modules.VerdictAccepted && s.Status.ObservedGeneration == s.Generation && VersionOf(spec) < last.Version {
		// No migration runs twice, as one that goes through a map gives another order each time.
		spec.Version, spec.Settings = last.Version, last.Settings
	}
	accepted, errs := d.Accept(ctx, spec)
	if written, ok := unmix(s, *last); len(errs) > 0 && ok && VersionOf(written) < last.Version {
		return d.Accept(ctx, written)
	}
	return accepted, errs
}

// fileOf returns the spec that was last applied on the client's side, if that says anything about settings.
func fileOf(s *modules.ModuleSettings) (modules.ModuleSettingsSpec, bool) {
	var file modules.ModuleSettings
	err := json.Unmarshal([]byte(s.Annotations[corev1.LastAppliedConfigAnnotation]), &file)
	return file.Spec, err == nil && (file.Spec.Version != 0 || file.Spec.Settings != nil)
}

// unmix succeeds if an object's settings are its file's, merged into earlier ones.
func unmix(s *modules.ModuleSettings, earlier modules.ModuleSettingsSpec) (modules.ModuleSettingsSpec, bool) {
	spec := s.Spec
	file, ok := fileOf(s)
	ok = ok && (file.Version == 0 || file.Version == spec.Version) && isMerge(Decode(spec.Settings), Decode(earlier.Settings), Decode(file.Settings))
	spec.Version, spec.Settings = file.Version, file.Settings
	return spec, ok
}

// isMerge reports whether merged has all of the file's values, and otherwise only earlier ones.
func isMerge(merged, earlier, file Values) bool {
	for key := range file {
		if merged[key] == nil {
			return false
		}
	}
	for key, value := range merged {
		nested, isObject := value.(Values)
		inEarlier, _ := earlier[key].(Values)
		inFile, _ := file[key].(Values)
		switch {
		case isObject:
			if !isMerge(nested, inEarlier, inFile) {
				return false
			}
		case !reflect.DeepEqual(value, file[key]) && (file[key] != nil || !reflect.DeepEqual(value, earlier[key])):
			return false
		}
	}
	return true
}
