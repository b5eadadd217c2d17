package install

import (
	"context"
	"fmt"
	"io/fs"
	"path"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/config"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

const definitionFile = "definition.yaml"

// BuiltIn returns the names of the modules whose definitions come with Souk.
func BuiltIn() []string {
	// Only a bad pattern is an error.
	names, _ := fs.Glob(config.Files, "kcp/*/"+definitionFile)
	for i, file := range names {
		names[i] = path.Base(path.Dir(file))
	}
	return names
}

// BuiltInDefinition returns one of those.
func BuiltInDefinition(name string) (*modules.ModuleDefinition, error) {
	objects, err := render(name, nil, definitionFile)
	if err != nil {
		return nil, fmt.Errorf("read the definition of %s: %w", name, err)
	}
	definition := &modules.ModuleDefinition{}
	return definition, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(objects[0].Object, definition, true)
}

func applyBuiltIn(ctx context.Context, platform *Workspace, opts Options, names ...string) error {
	for _, name := range names {
		definition, err := BuiltInDefinition(name)
		if err != nil {
			return err
		}
		if opts.Adjust != nil {
			opts.Adjust(definition)
		}
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(definition)
		if err != nil {
			return err
		}
		obj := &unstructured.Unstructured{Object: fields}
		if opts.KeepDefinitions {
			if err := platform.Get(ctx, client.ObjectKeyFromObject(obj), obj.DeepCopy()); err == nil {
				continue
			} else if !kcpclient.IsAbsent(err) {
				return fmt.Errorf("read the definition of %s: %w", name, err)
			}
		}
		if err := platform.ApplyAll(ctx, obj); err != nil {
			return err
		}
	}
	return nil
}
