package luigi

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/kit/document"
)

func TestTheSchemaUsesOnlyKeywordsThatAreEnforced(t *testing.T) {
	known := []string{"$schema", "$ref", "title", "description", "definitions", "type", "required", "properties", "items", "additionalProperties"}
	var check func(schema map[string]any)
	check = func(schema map[string]any) {
		for keyword, value := range schema {
			switch keyword {
			case "properties", "definitions":
				for _, child := range value.(map[string]any) {
					check(child.(map[string]any))
				}
			case "items", "additionalProperties":
				check(value.(map[string]any))
			}
			if !slices.Contains(known, keyword) {
				t.Errorf("conform does not enforce %s", keyword)
			}
		}
	}
	var schema map[string]any
	if err := json.Unmarshal([]byte(ui.LuigiSchema), &schema); err != nil {
		t.Fatal(err)
	}
	check(schema)
}

// sample returns a value that mostly follows a rule.
func sample(rng *rand.Rand, r *rule, depth int) any {
	simple := map[string]any{"null": nil, "boolean": false, "integer": 2.0, "number": 0.5, "string": "", "array": []any{}, "object": map[string]any{}}
	types := slices.Sorted(maps.Keys(simple))
	if r == nil || r.types == nil || rng.IntN(40) == 0 {
		return simple[types[rng.IntN(len(types))]]
	}
	switch kind := r.types[rng.IntN(len(r.types))]; {
	case kind == "array" && depth < 8:
		return []any{sample(rng, r.each, depth+1)}
	case kind == "object":
		object := map[string]any{"unknown": sample(rng, r.each, depth+1)}
		for _, key := range r.keys {
			if (slices.Contains(r.required, key) && rng.IntN(40) > 0) || rng.IntN(len(r.keys)) < 3 {
				object[key] = sample(rng, r.known[key], depth+1)
			}
		}
		return object
	default:
		return simple[kind]
	}
}

func TestVerdictsAgreeWithAJSONSchemaValidator(t *testing.T) {
	published, verdicts := compile(), map[bool]int{}
	for seed := range uint64(3000) {
		source, err := json.Marshal(sample(rand.New(rand.NewPCG(seed, 0)), schema(), 0))
		if err != nil {
			t.Fatal(err)
		}
		instance, err := jsonschema.UnmarshalJSON(strings.NewReader(string(source)))
		if err != nil {
			t.Fatal(err)
		}
		report, reference := Check(source, document.JSON, ""), published.Validate(instance)
		if valid := report.Result != ""; valid != (reference == nil) || (valid && report.Result != string(source)) {
			t.Fatalf("seed %d: %s\nSouk says %v\nthe library says %v", seed, source, report.Problems.Errors(), reference)
		}
		verdicts[reference == nil]++
	}
	if min(verdicts[true], verdicts[false]) < 500 {
		t.Errorf("the samples must reach both verdicts often: %v", verdicts)
	}
}
