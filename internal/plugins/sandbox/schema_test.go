package sandbox

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
)

func contained(g Gomega, schema string) []byte {
	parent, sub := &chart.Chart{}, &chart.Chart{Schema: []byte(schema)}
	parent.AddDependency(sub)
	g.Expect(containSchemas(parent)).To(Succeed(), schema)
	return sub.Schema
}

func validate(g Gomega, schema []byte, values string) error {
	var decoded map[string]any
	g.Expect(json.Unmarshal([]byte(values), &decoded)).To(Succeed())
	return util.ValidateAgainstSingleSchema(decoded, schema)
}

func TestASchemaIsEnforcedWithoutItsOtherDocuments(t *testing.T) {
	const other = `{"$ref": "other.json#/definitions/a"}`
	for _, c := range []struct{ schema, good, bad string }{
		{`{"properties": {"a": ` + other + `, "n": {"maximum": 3}}}`, `{"a": [], "n": 3}`, `{"n": 4}`},
		{`{"$schema": "own.json", "required": ["a"]}`, `{"a": 1}`, `{}`},
		{`{"$id": "file:///none/", "$ref": "other", "required": ["a"]}`, `{"a": 1}`, `{}`},
		{`{"$schema": "http://json-schema.org/draft-07/schema#", "required": ["a"], "properties": {"a": {"$ref": "other.json", "type": "string"}}}`, `{"a": 1}`, `{}`},
		{`{"properties": {"a": ` + other + `, "not": {"$ref": "#/$defs/if"}}, "$defs": {"if": {"type": "string"}}}`, `{"not": ""}`, `{"not": 1}`},
		{`{"properties": {"a": ` + other + `, "b": {"const": {"not": 1, "$ref": "x"}}}}`, `{"b": {"not": 1, "$ref": "x"}}`, `{"b": {}}`},
		{`{"properties": {"a": {"oneOf": [` + other + `, ` + other + `]}, "b": {"oneOf": [{"const": 1}, {"const": 2}]}}}`, `{"a": 1, "b": 2}`, `{"b": 3}`},
		// One that stands alone keeps every rule.
		{`{"not": {"$ref": "#/$defs/a"}, "$defs": {"a": {"required": ["a"]}}}`, `{}`, `{"a": 1}`},
	} {
		g := NewWithT(t)
		schema := contained(g, c.schema)
		g.Expect(validate(g, schema, c.good)).To(Succeed(), c.schema)
		g.Expect(validate(g, schema, c.bad)).To(BeAssignableToTypeOf(util.JSONSchemaValidationError{}), c.schema)
	}
}

func TestASchemaThatCannotStandAloneIsRefused(t *testing.T) {
	for schema, want := range map[string]string{
		`{"type": 3}`: "/type",
		`{"$ref": "#/not", "not": {"$ref": "other.json"}}`: "copy them into the file",
	} {
		NewWithT(t).Expect(containSchemas(&chart.Chart{Schema: []byte(schema)})).To(MatchError(ContainSubstring(want)))
	}
}

// randomSchema has OTHER wherever it refers to another document.
func randomSchema(r *rand.Rand, depth int) string {
	forms := []string{`OTHER`, `OTHER`, `{"required": ["a"]}`, `{"type": "object"}`, `{"maxProperties": 1}`, `{"const": 1}`, `{"properties": {"b": true}}`}
	if depth > 0 {
		forms = []string{
			`{"not": @}`, `{"oneOf": [@, @]}`, `{"anyOf": [@, @], "oneOf": [@, @]}`, `{"allOf": [@, @]}`, `{"if": @, "then": @, "else": @}`, `{"properties": {"a": @, "b": @}}`,
			`{"allOf": [@], "unevaluatedProperties": false}`, `{"additionalProperties": {"contains": @, "maxContains": 1}}`,
		}
	}
	schema := forms[r.IntN(len(forms))]
	for strings.Contains(schema, "@") {
		schema = strings.Replace(schema, "@", randomSchema(r, r.IntN(depth)), 1)
	}
	return schema
}

func TestNoValuesAreRefusedThatTheOtherDocumentsWouldAllow(t *testing.T) {
	g, r := NewWithT(t), rand.New(rand.NewPCG(1, 2))
	allowed, refused := 0, 0
	for range 400 {
		form := fmt.Sprintf(`{"allOf": [%s], "properties": {"c": OTHER}}`, randomSchema(r, 3))
		whole := strings.ReplaceAll(form, "OTHER", strings.ReplaceAll(randomSchema(r, r.IntN(2)), "OTHER", "false"))
		loose := contained(g, strings.ReplaceAll(form, "OTHER", `{"$ref": "other.json"}`))
		for _, values := range []string{`{}`, `{"a": 1}`, `{"b": {"a": 2}}`, `{"a": [1, {}], "b": 1}`} {
			if err := validate(g, loose, values); validate(g, []byte(whole), values) == nil {
				g.Expect(err).NotTo(HaveOccurred(), "%s passes %s", values, whole)
				allowed++
			} else if err != nil {
				refused++
			}
		}
	}
	g.Expect([]int{allowed, refused}).To(HaveEach(BeNumerically(">", 100)))
}
