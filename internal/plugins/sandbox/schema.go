package sandbox

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	chart "helm.sh/helm/v4/pkg/chart/v2"
)

// anything stands in for another document. Helm fetches no URN, and takes one that it does not know for a schema that accepts every value.
const anything = "urn:souk:anything"

// containSchemas takes the references to other documents out of each values.schema.json. Helm would
// follow such a reference to any file or address, and has no option to guard that.
func containSchemas(c *chart.Chart) (err error) {
	if c.Schema != nil {
		if c.Schema, err = contain(c.Schema); err != nil {
			return fmt.Errorf("values.schema.json of %s: %w", c.Name(), err)
		}
	}
	for _, dependency := range c.Dependencies() {
		if err := containSchemas(dependency); err != nil {
			return err
		}
	}
	return nil
}

func contain(text []byte) ([]byte, error) {
	schema, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	err = compileAlone(schema, nil)
	if _, refers := errors.AsType[*jsonschema.LoadURLError](err); !refers {
		return text, err
	}
	loosen(schema)
	if err := compileAlone(schema, map[string]any{anything: true}); err != nil {
		return nil, fmt.Errorf("it refers to other documents, which are not fetched, and does not work without them; copy them into the file: %w", err)
	}
	return json.Marshal(schema)
}

// compileAlone does what Helm does, but has only the given documents.
func compileAlone(schema any, others map[string]any) error {
	const address = "file:///values.schema.json"
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	errs := []error{compiler.AddResource(address, schema)}
	for url, other := range others {
		errs = append(errs, compiler.AddResource(url, other))
	}
	_, err := compiler.Compile(address)
	return errors.Join(append(errs, err)...)
}

// loosen changes a schema so that it refuses only values that it would refuse whatever its other documents say.
func loosen(node any) {
	if list, isList := node.([]any); isList {
		for _, item := range list {
			loosen(item)
		}
	}
	schema, _ := node.(map[string]any)
	if choices, has := schema["oneOf"]; has && schema["anyOf"] == nil {
		schema["anyOf"] = choices
	}
	for keyword, value := range schema {
		text, _ := value.(string)
		switch keyword {
		case "$ref", "$dynamicRef":
			if !strings.HasPrefix(text, "#") {
				schema[keyword] = anything
			}
		case "$schema":
			if !strings.Contains(text, "://json-schema.org/") {
				delete(schema, keyword)
			}
		case "oneOf", "not", "if", "maxContains", "unevaluatedProperties", "unevaluatedItems":
			// These can refuse a value because a part of them accepts too much, or describes too little.
			delete(schema, keyword)
		case "properties", "patternProperties", "dependencies", "dependentSchemas", "definitions", "$defs":
			named, _ := value.(map[string]any)
			for _, inner := range named {
				loosen(inner)
			}
		case "const", "enum", "dependentRequired":
			// Their content is no schema.
		default:
			loosen(value)
		}
	}
}
