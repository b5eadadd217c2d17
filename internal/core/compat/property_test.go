package compat_test

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"testing"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/runtime"
)

type props = apiextensionsv1.JSONSchemaProps

var fieldNames = []string{"a", "b"}

// randomSchema takes each choice from one of two sources, so that schemas from one seed of the first differ in few places.
func randomSchema(shared, own *rand.Rand, depth int) props {
	choose := func(n int) int {
		if choice := shared.IntN(n); own.IntN(12) > 0 {
			return choice
		}
		return own.IntN(n)
	}
	small := func() *int64 { return []*int64{nil, nil, new(int64(1)), new(int64(2))}[choose(4)] }
	child := func() *props { return new(randomSchema(rand.New(rand.NewPCG(shared.Uint64(), 0)), own, depth+1)) }
	s := props{Nullable: choose(4) == 0}
	switch choose(7 - 3*(depth/2)) {
	case 0:
		s.Type, s.MinLength, s.MaxLength = "string", small(), small()
		for _, value := range []string{`"x"`, `"xx"`} {
			if choose(3) == 0 {
				s.Enum = append(s.Enum, apiextensionsv1.JSON{Raw: []byte(value)})
			}
		}
	case 1:
		s.Type = []string{"integer", "number"}[choose(2)]
		if limit := small(); limit != nil {
			s.Minimum, s.ExclusiveMinimum = new(float64(*limit)), choose(2) == 0
		}
		if limit := small(); limit != nil {
			s.Maximum, s.ExclusiveMaximum = new(float64(*limit)), choose(2) == 0
		}
	case 2:
		s.XIntOrString = true
	case 3:
		s.XPreserveUnknownFields = new(true)
	case 4:
		s.Type, s.Items, s.MaxItems = "array", &apiextensionsv1.JSONSchemaPropsOrArray{Schema: child()}, small()
		s.XPreserveUnknownFields = []*bool{nil, nil, new(true)}[choose(3)]
	default:
		s.Type, s.Properties = "object", map[string]props{}
		for _, name := range fieldNames {
			if field := child(); choose(3) > 0 {
				s.Properties[name] = *field
			}
			if choose(8) == 0 {
				s.Required = append(s.Required, name)
			}
		}
		switch values := child(); choose(6) {
		case 0:
			s.XPreserveUnknownFields = new(true)
		case 2:
			s.AdditionalProperties = &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true}
		case 1:
			s.Properties, s.AdditionalProperties = nil, &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: values}
		}
	}
	return s
}

func randomValue(r *rand.Rand, depth int) any {
	switch choice := r.IntN(8 - 4*(depth/3)); choice {
	case 0:
		return nil
	case 1:
		return "xxx"[:r.IntN(4)]
	case 2:
		return int64(r.IntN(4))
	case 3:
		return 1.5
	case 4:
		items := []any{}
		for range r.IntN(3) {
			items = append(items, randomValue(r, depth+1))
		}
		return items
	}
	fields := map[string]any{}
	for _, name := range append([]string{"c"}, fieldNames...) {
		if r.IntN(2) == 0 {
			fields[name] = randomValue(r, depth+1)
		}
	}
	return fields
}

// server returns what an API server with a schema stores of an object, and whether that is valid.
func server(t *testing.T, root props) func(map[string]any) (map[string]any, bool) {
	t.Helper()
	var internal apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&root, &internal, nil); err != nil {
		t.Fatal(err)
	}
	structural, err := schema.NewStructural(&internal)
	if err != nil {
		t.Fatal(err)
	}
	validator, _, err := validation.NewSchemaValidator(&internal)
	if err != nil {
		t.Fatal(err)
	}
	return func(obj map[string]any) (map[string]any, bool) {
		obj = runtime.DeepCopyJSON(obj)
		pruning.Prune(obj, structural, true)
		defaulting.PruneNonNullableNullsWithoutDefaults(obj, structural)
		return obj, validator.Validate(obj).IsValid()
	}
}

func TestAReleaseWithoutBreaksKeepsEveryObjectWholeAndValid(t *testing.T) {
	tried := 0
	for seed := range uint64(4000) {
		own := rand.New(rand.NewPCG(seed, 1))
		var (
			roots [2]props
			texts [2]string
		)
		for i := range roots {
			roots[i] = props{Type: "object", Properties: map[string]props{"spec": randomSchema(rand.New(rand.NewPCG(seed, 2)), own, 0)}}
			text, err := json.Marshal(roots[i])
			if err != nil {
				t.Fatal(err)
			}
			texts[i] = "versions: [{name: v1, served: true, storage: true, schema: " + string(text) + "}]"
		}
		if texts[0] == texts[1] || check(t, widgets(t, texts[0]), widgets(t, texts[1])) != nil {
			continue
		}
		old, next := server(t, roots[0]), server(t, roots[1])
		for range 100 {
			stored, valid := old(map[string]any{"spec": randomValue(own, 0)})
			if !valid {
				continue
			}
			tried++
			if kept, valid := next(stored); !valid || !reflect.DeepEqual(kept, stored) {
				t.Fatalf("seed %d: %v becomes %v, valid: %v\nfrom %s\n  to %s", seed, stored, kept, valid, texts[0], texts[1])
			}
		}
	}
	if tried < 5000 {
		t.Errorf("only %d objects were tried", tried)
	}
}
