package module_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/config"
	"github.com/souk-project/souk/internal/core/module"
)

func parse[T any](t *testing.T, text string) T {
	t.Helper()
	var value T
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func define(t *testing.T, name, spec string) *modules.ModuleDefinition {
	t.Helper()
	d := &modules.ModuleDefinition{Spec: parse[modules.ModuleDefinitionSpec](t, spec)}
	d.Name = name
	return d
}

func compile(t *testing.T, source *modules.ModuleDefinition) *module.Definition {
	t.Helper()
	d, errs := module.Compile(t.Context(), source)
	if len(errs) > 0 {
		t.Fatal(errs)
	}
	return d
}

func sample(t *testing.T) *module.Definition {
	t.Helper()
	text, err := config.Files.ReadFile("samples/modules/definition.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return compile(t, parse[*modules.ModuleDefinition](t, string(text)))
}

// expect demands no error for an empty text, and else one that has it.
func expect(t *testing.T, errs field.ErrorList, text string) {
	t.Helper()
	if got := module.Describe(errs); (got == "") != (text == "") || !strings.Contains(got, text) {
		t.Errorf("got %q, want %q", got, text)
	}
}
