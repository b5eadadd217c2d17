package compat

import (
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
)

// widestFormats allow every value of their type.
var widestFormats = []string{"", "int64", "double"}

// constraints reports the validations of one value that next adds or tightens.
func (c *checker) constraints(path string, old, next *props) {
	c.enum(path, old.Enum, next.Enum)
	for _, b := range []bound{
		{"minimum", lower, old.Minimum, next.Minimum, old.ExclusiveMinimum, next.ExclusiveMinimum},
		{"maximum", upper, old.Maximum, next.Maximum, old.ExclusiveMaximum, next.ExclusiveMaximum},
		count("minLength", lower, old.MinLength, next.MinLength), count("maxLength", upper, old.MaxLength, next.MaxLength),
		count("minItems", lower, old.MinItems, next.MinItems), count("maxItems", upper, old.MaxItems, next.MaxItems),
		count("minProperties", lower, old.MinProperties, next.MinProperties), count("maxProperties", upper, old.MaxProperties, next.MaxProperties),
	} {
		c.bound(path, b)
	}
	if next.MultipleOf != nil && (old.MultipleOf == nil || math.Mod(*old.MultipleOf, *next.MultipleOf) != 0) {
		c.report(path, "values must now be multiples of %v", *next.MultipleOf)
	}
	if next.Pattern != "" && next.Pattern != old.Pattern {
		c.report(path, "values must now match %s", next.Pattern)
	}
	if next.Format != old.Format && !slices.Contains(widestFormats, next.Format) {
		c.report(path, "values must now have the format %s", next.Format)
	}
	switch listType := ptr.Deref(next.XListType, "atomic"); {
	case listType == "set" && ptr.Deref(old.XListType, "atomic") == "atomic":
		c.report(path, "the items must now differ from one another")
	case listType == "map" && (len(old.XListMapKeys) == 0 || !sets.New(next.XListMapKeys...).HasAll(old.XListMapKeys...)):
		c.report(path, "the items must now differ in %s", strings.Join(next.XListMapKeys, " or "))
	}
	if old.Type == next.Type && merges(old) && !merges(next) {
		c.report(path, "the value becomes atomic, so a server-side apply replaces the parts that others have set")
	}
	for _, rule := range next.XValidations {
		if !slices.ContainsFunc(old.XValidations, func(known apiextensionsv1.ValidationRule) bool { return sameRule(known, rule) }) {
			c.report(path, "values must now pass the rule %s", rule.Rule)
		}
	}
	c.junctors(path, old, next)
}

// merges reports whether several clients can each own a part of a value.
func merges(s *props) bool {
	if s.Type == "array" {
		return ptr.Deref(s.XListType, "atomic") != "atomic"
	}
	return s.Type == "object" && ptr.Deref(s.XMapType, "granular") == "granular"
}

func (c *checker) enum(path string, old, next []apiextensionsv1.JSON) {
	texts := func(values []apiextensionsv1.JSON) sets.Set[string] {
		all := sets.New[string]()
		for _, value := range values {
			all.Insert(string(value.Raw))
		}
		return all
	}
	switch lost := texts(old).Difference(texts(next)); {
	case len(next) == 0:
	case len(old) == 0:
		c.report(path, "the only values are now %s", strings.Join(sets.List(texts(next)), ", "))
	case lost.Len() > 0:
		c.report(path, "the enum no longer has %s", strings.Join(sets.List(lost), ", "))
	}
}

// The directions in which a bound gets tighter.
const (
	lower = 1
	upper = -1
)

type bound struct {
	name                        string
	direction                   float64
	old, next                   *float64
	oldExclusive, nextExclusive bool
}

// count is a bound on a length, which is at least 0 without any.
func count(name string, direction float64, old, next *int64) bound {
	b := bound{name: name, direction: direction}
	if old != nil {
		b.old = new(float64(*old))
	}
	if next != nil && (direction == upper || *next > 0) {
		b.next = new(float64(*next))
	}
	return b
}

func (c *checker) bound(path string, b bound) {
	switch {
	case b.next == nil:
	case b.old == nil:
		c.report(path, "there is a new %s of %s", b.name, number(*b.next))
	case (*b.next-*b.old)*b.direction > 0:
		c.report(path, "the %s changes from %s to %s", b.name, number(*b.old), number(*b.next))
	case *b.next == *b.old && b.nextExclusive && !b.oldExclusive:
		c.report(path, "the %s of %s is no longer a valid value", b.name, number(*b.next))
	}
}

func number(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }

// sameRule disregards a rule's message and its white space.
func sameRule(a, b apiextensionsv1.ValidationRule) bool {
	return slices.Equal(strings.Fields(a.Rule), strings.Fields(b.Rule)) && (ptr.Deref(a.OptionalOldSelf, false) || !ptr.Deref(b.OptionalOldSelf, false))
}

// intOrString is how generators repeat x-kubernetes-int-or-string.
var intOrString = []props{{Type: "integer"}, {Type: "string"}}

func (c *checker) junctors(path string, old, next *props) {
	includes := func(all, some []props) bool {
		return !slices.ContainsFunc(some, func(s props) bool {
			return !slices.ContainsFunc(all, func(other props) bool { return reflect.DeepEqual(s, other) })
		})
	}
	for _, junctor := range []struct {
		name     string
		harmless bool
	}{
		{"allOf", includes(old.AllOf, next.AllOf)},
		{"anyOf", len(next.AnyOf) == 0 || reflect.DeepEqual(next.AnyOf, intOrString) || (len(old.AnyOf) > 0 && includes(next.AnyOf, old.AnyOf))},
		{"oneOf", len(next.OneOf) == 0 || reflect.DeepEqual(old.OneOf, next.OneOf)},
		{"not", next.Not == nil || reflect.DeepEqual(old.Not, next.Not)},
	} {
		if !junctor.harmless {
			c.report(path, "values must now pass another %s", junctor.name)
		}
	}
}
