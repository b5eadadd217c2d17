package audience

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/json"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
)

// DroppedFields returns the fields that `kubectl apply` last sent, and that a TenantConfig does not have.
// Without strict validation kcp drops them, and only kubectl's annotation still tells of them.
func DroppedFields(config *lookup.TenantConfig) (fields []string) {
	unknown, _ := json.UnmarshalStrict([]byte(config.Annotations[corev1.LastAppliedConfigAnnotation]), &lookup.TenantConfig{}, json.DisallowUnknownFields)
	for _, err := range unknown {
		if field, ok := err.(json.FieldError); ok { //nolint:errorlint // None is wrapped.
			fields = append(fields, field.FieldPath())
		}
	}
	return fields
}

// UnmatchedWorkspaces names each of the tenant's workspace names that matches none of some paths.
// The children of a workspace that exists may be yet to come.
func (t *Tenant) UnmatchedWorkspaces(paths []string) []string {
	return unmatched("spec.workspaces.nameSelector.matchNames", t.workspaces, func(name string) bool {
		parent, _ := strings.CutSuffix(name, ":*")
		patterns := []lookup.NamePattern{lookup.NamePattern(name), lookup.NamePattern(parent)}
		return name == "*" || slices.ContainsFunc(paths, func(path string) bool { return MatchesName(patterns, path) })
	})
}

// UnmatchedProviders does the same for those of its provider names that have no wildcard.
func (t *Tenant) UnmatchedProviders(paths []string) []string {
	if t.providers == nil || t.providers.names == nil {
		return nil
	}
	exists := func(name string) bool { return strings.ContainsAny(name, "*?") || slices.Contains(paths, name) }
	return slices.Concat(
		unmatched("spec.providers.nameSelector.matchNames", t.providers.names.MatchNames, exists),
		unmatched("spec.providers.nameSelector.excludeNames", t.providers.names.ExcludeNames, exists),
	)
}

func unmatched(list string, names []lookup.NamePattern, matches func(string) bool) (found []string) {
	for i, name := range names {
		if !matches(string(name)) {
			found = append(found, fmt.Sprintf("%s[%d] (%s)", list, i, name))
		}
	}
	return found
}
