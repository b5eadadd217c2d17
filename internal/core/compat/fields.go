package compat

import (
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
)

type props = apiextensionsv1.JSONSchemaProps

const erased = "so each object loses the value at its next write"

var (
	// anything is the schema of a value that is kept as it is.
	anything = &props{XPreserveUnknownFields: new(true), Nullable: true}
	// scalar is that of a value which can be anything, but loses all fields within it.
	scalar = &props{Nullable: true}
	// objectFields are kept in a Kubernetes object, whether or not its schema names them.
	objectFields = map[string]*props{"apiVersion": {Type: "string"}, "kind": {Type: "string"}, "metadata": {Type: "object", XPreserveUnknownFields: new(true)}}
)

// value reports each way in which next refuses or erases something that old keeps.
func (c *checker) value(path string, old, next *props) {
	if next == anything {
		return
	}
	if old == anything && next == scalar {
		c.report(path, "fields within the value are no longer kept, "+erased)
		return
	}
	if !typesOf(next).IsSuperset(typesOf(old)) {
		c.report(path, "the type changes from %s to %s", describeType(old), describeType(next))
		return
	}
	if old.Nullable && !next.Nullable {
		c.report(path, "null is no longer kept")
	}
	if !c.dataOnly {
		c.constraints(path, old, next)
	}
	c.parents = append(c.parents, next)
	defer func() { c.parents = c.parents[:len(c.parents)-1] }()
	if typesOf(old).Has("object") {
		c.object(path, old, next)
	}
	if before, after := itemsOf(old), itemsOf(next); typesOf(old).Has("array") && (before != scalar || after != scalar) {
		c.value(path+"[*]", before, after)
	}
}

func (c *checker) object(path string, old, next *props) {
	names := sets.KeySet(old.Properties).Union(sets.KeySet(next.Properties))
	if old.XEmbeddedResource {
		names.Insert(slices.Collect(maps.Keys(objectFields))...)
	}
	for _, name := range sets.List(names) {
		switch before, after := fieldOf(old, name), fieldOf(next, name); {
		case before == nil:
		case after == nil:
			c.report(join(path, name), "the field is removed, "+erased)
		case name == "metadata" && old.XEmbeddedResource && next.XEmbeddedResource:
			// Nothing in it is erased, but a schema can restrict the name.
			for _, field := range slices.Sorted(maps.Keys(after.Properties)) {
				c.constraints(join(join(path, name), field), new(before.Properties[field]), new(after.Properties[field]))
			}
		case name == "metadata" && old.XEmbeddedResource:
			c.value(join(path, name), objectFields[name], after)
		default:
			c.value(join(path, name), before, after)
		}
	}
	if !c.dataOnly {
		c.presence(path, old, next)
	}

	switch before, after := otherFieldsOf(old), otherFieldsOf(next); {
	case before == nil:
	case after == nil:
		c.report(join(path, "*"), "fields that the schema does not name are no longer kept, "+erased)
	case before != scalar || after != scalar:
		c.value(join(path, "*"), before, after)
	}
}

func join(path, name string) string { return strings.TrimPrefix(path+"."+name, ".") }

// fieldOf returns the schema of an object's field, or nil if the field is erased.
func fieldOf(s *props, name string) *props {
	if field, named := s.Properties[name]; named {
		return &field
	}
	if s.XEmbeddedResource && objectFields[name] != nil {
		return objectFields[name]
	}
	return otherFieldsOf(s)
}

// otherFieldsOf is fieldOf for the fields that a schema does not name.
func otherFieldsOf(s *props) *props {
	switch additional := s.AdditionalProperties; {
	case additional != nil && additional.Schema != nil:
		return additional.Schema
	case additional != nil && additional.Allows:
		return scalar
	case additional == nil && ptr.Deref(s.XPreserveUnknownFields, false):
		return anything
	}
	return nil
}

func itemsOf(s *props) *props {
	preserves := ptr.Deref(s.XPreserveUnknownFields, false)
	switch {
	case s.Items != nil && s.Items.Schema != nil && preserves:
		// An array passes this on to its items.
		items := *s.Items.Schema
		items.XPreserveUnknownFields = new(true)
		return &items
	case s.Items != nil && s.Items.Schema != nil:
		return s.Items.Schema
	case preserves:
		return anything
	}
	return scalar
}

func typesOf(s *props) sets.Set[string] {
	switch {
	case s.XIntOrString:
		return sets.New("integer", "string")
	case s.Type == "":
		return sets.New("array", "boolean", "integer", "number", "object", "string")
	case s.Type == "number":
		return sets.New("integer", "number")
	}
	return sets.New(s.Type)
}

func describeType(s *props) string {
	switch {
	case s.XIntOrString:
		return "integer or string"
	case s.Type == "":
		return "any"
	}
	return s.Type
}
