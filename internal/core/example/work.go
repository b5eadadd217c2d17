package example

import (
	"regexp/syntax"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	"k8s.io/apimachinery/pkg/util/sets"
)

// maxWork is about how many values the check of one example may look at. A small example can need far more,
// as each item of a list gets its own copy of the defaults, and is checked against each branch of an anyOf.
const maxWork = 200_000

// work has what is left of that, which is negative once it is spent.
type work struct {
	left     int
	patterns sets.Set[string]
}

// spendOnPattern also counts each pattern's program, as the validator keeps that for good, and a short pattern can have a long one.
func (w *work) spendOnPattern(pattern, value string) {
	w.left -= len(value) * (1 + len(pattern)) / 1000
	if w.patterns.Has(pattern) {
		return
	}
	w.patterns.Insert(pattern)
	if parsed, err := syntax.Parse(pattern, syntax.Perl); err == nil {
		program, _ := syntax.Compile(parsed.Simplify())
		w.left -= 10 * len(program.Inst)
	}
}

// spend counts what it takes to default and validate a value, without doing either.
func (w *work) spend(value any, s *apiextensions.JSONSchemaProps) {
	if w.left -= 1 + len(s.Properties) + len(s.Required) + len(s.Enum); w.left < 0 {
		return
	}
	if value == nil && s.Default != nil {
		value = *s.Default
	}
	for _, branch := range slices.Concat(s.AllOf, s.AnyOf, s.OneOf) {
		w.spend(value, &branch)
	}
	if s.Not != nil {
		w.spend(value, s.Not)
	}
	switch value := value.(type) {
	case string:
		w.spendOnPattern(s.Pattern, value)
	case []any:
		items := &apiextensions.JSONSchemaProps{}
		if s.Items != nil && s.Items.Schema != nil {
			items = s.Items.Schema
		}
		for i := 0; i < len(value) && w.left >= 0; i++ {
			w.spend(value[i], items)
		}
	case map[string]any:
		w.spendOnFields(value, s)
	}
}

func (w *work) spendOnFields(fields map[string]any, s *apiextensions.JSONSchemaProps) {
	for name, property := range s.Properties {
		if value, set := fields[name]; set || property.Default != nil {
			w.spend(value, &property)
		}
	}
	others := &apiextensions.JSONSchemaProps{}
	if s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil {
		others = s.AdditionalProperties.Schema
	}
	for name, value := range fields {
		if _, declared := s.Properties[name]; !declared {
			w.spend(value, others)
		}
	}
}
