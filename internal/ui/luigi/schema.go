package luigi

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/kit/document"
	"github.com/souk-project/souk/internal/kit/spelling"
)

// rule is a compiled schema, in the form that conform needs.
type rule struct {
	types    []string
	required []string
	// known is nil for an object that may have any keys.
	known map[string]*rule
	keys  []string
	// each holds for the items of an array, and the values of a map.
	each *rule
}

var schema = sync.OnceValue(func() *rule { return ruleOf(compile(), map[*jsonschema.Schema]*rule{}) })

func compile() *jsonschema.Schema {
	source, err := jsonschema.UnmarshalJSON(strings.NewReader(ui.LuigiSchema))
	utilruntime.Must(err)
	compiler := jsonschema.NewCompiler()
	utilruntime.Must(compiler.AddResource("urn:luigi", source))
	return compiler.MustCompile("urn:luigi")
}

func ruleOf(s *jsonschema.Schema, done map[*jsonschema.Schema]*rule) *rule {
	if s.Ref != nil {
		s = s.Ref
	}
	if r := done[s]; r != nil {
		return r
	}
	r := &rule{required: s.Required, keys: slices.Sorted(maps.Keys(s.Properties))}
	done[s] = r
	if s.Types != nil {
		r.types = s.Types.ToStrings()
	}
	if s.Properties != nil {
		r.known = map[string]*rule{}
	}
	for key, property := range s.Properties {
		r.known[key] = ruleOf(property, done)
	}
	for _, each := range []any{s.Items, s.AdditionalProperties} {
		if each, ok := each.(*jsonschema.Schema); ok {
			r.each = ruleOf(each, done)
		}
	}
	return r
}

// conform checks a value against the schema. A test holds that the library's validator reaches the same verdict.
func conform(problems *document.Problems, v *document.Value, path *document.Path, r *rule) {
	if v == nil || r == nil {
		return
	}
	if !r.allows(v) {
		problems.Fail(v.Position, path, "must be %s, not %s%s", describe(r.types...), describe(string(v.Kind)), r.hint(v))
		return
	}
	for i, item := range v.Items {
		conform(problems, item, path.Index(i), r.each)
	}
	for _, key := range r.required {
		if v.Kind == document.Object && !slices.ContainsFunc(v.Members, func(m document.Member) bool { return m.Key.Text == key }) {
			problems.Fail(v.Position, path.Key(key), "is required; add it")
		}
	}
	for _, member := range v.Members {
		switch key := member.Key.Text; {
		case r.known == nil:
			conform(problems, member.Value, path.Key(key), r.each)
		case r.known[key] != nil:
			conform(problems, member.Value, path.Key(key), r.known[key])
		default:
			problems.Warn(member.Key.Position, path.Key(key), "unknown key, kept as it is%s", spelling.Suggest(key, r.keys))
		}
	}
}

func (r *rule) allows(v *document.Value) bool {
	if v.Kind == document.Number && slices.Contains(r.types, "integer") {
		// This is the number that a portal would read.
		number, _ := strconv.ParseFloat(v.Text, 64)
		return number == math.Trunc(number)
	}
	return r.types == nil || slices.Contains(r.types, string(v.Kind))
}

func (r *rule) hint(v *document.Value) string {
	switch {
	case v.Kind == document.Null:
		return "; give it a value, or leave it out"
	case slices.Contains(r.types, "string") && (v.Kind == document.Number || v.Kind == document.Boolean):
		return "; put it in quotes"
	case slices.Contains(r.types, "boolean") && v.Kind == document.String:
		return "; write true or false, without quotes"
	default:
		return ""
	}
}

var typeNames = map[string]string{
	"null": "null", "boolean": "a boolean", "number": "a number", "integer": "an integer", "string": "a string", "array": "an array", "object": "an object",
}

func describe(types ...string) string {
	names := make([]string, len(types))
	for i, name := range types {
		names[i] = typeNames[name]
	}
	return strings.Join(names, " or ")
}
