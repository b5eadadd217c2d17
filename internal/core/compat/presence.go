package compat

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// presence reports the changes that can fail a manifest which leaves out a field of an object.
func (c *checker) presence(path string, old, next *props) {
	if next.XEmbeddedResource && !old.XEmbeddedResource {
		c.report(path, "values must now be Kubernetes objects")
	}
	for _, name := range slices.Sorted(slices.Values(next.Required)) {
		alwaysThere := path == "" && objectFields[name] != nil
		if isDemanded(next, name) && !isDemanded(old, name) && !alwaysThere {
			c.report(join(path, name), "the field is newly required, and has no default")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(next.Properties)) {
		before, existed := old.Properties[name]
		after := next.Properties[name]
		changed := !reflect.DeepEqual(before.Default, after.Default)
		if changed && (next.MinProperties != nil || next.MaxProperties != nil || (existed && c.validates(name, &after))) {
			c.report(join(path, name), "the default changes, and a validation depends on the field")
		}
	}
}

// isDemanded reports whether a manifest must have a field.
func isDemanded(s *props, name string) bool {
	return slices.Contains(s.Required, name) && s.Properties[name].Default == nil
}

// validates reports whether a field's value may decide if other fields are valid, or if an update is.
func (c *checker) validates(name string, field *props) bool {
	mentions := func(s *props, words ...string) bool {
		return slices.ContainsFunc(s.XValidations, func(rule apiextensionsv1.ValidationRule) bool {
			return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(rule.Rule, word) })
		})
	}
	return mentions(field, "oldSelf") || slices.ContainsFunc(c.parents, func(parent *props) bool {
		return mentions(parent, name, "self == oldSelf") || len(parent.AllOf)+len(parent.AnyOf)+len(parent.OneOf) > 0 || parent.Not != nil
	})
}
