package sandbox

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/santhosh-tekuri/jsonschema/v6"
	chart "helm.sh/helm/v4/pkg/chart/v2"
)

// containSchemas drops each values.schema.json that refers to another document. Helm would
// follow such a reference to any file or address, and has no option to guard that.
func containSchemas(c *chart.Chart) error {
	if c.Schema != nil {
		err := compileAlone(c.Schema)
		if _, refers := errors.AsType[*jsonschema.LoadURLError](err); refers {
			c.Schema = nil
		} else if err != nil {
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

// compileAlone does what Helm does, but can load nothing.
func compileAlone(text []byte) error {
	const address = "file:///values.schema.json"
	schema, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	if err := compiler.AddResource(address, schema); err != nil {
		return err
	}
	_, err = compiler.Compile(address)
	return err
}
