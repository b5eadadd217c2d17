// Package config holds the manifests that are built into Souk's binaries.
package config

import (
	"embed"
	"fmt"
	"io/fs"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	"sigs.k8s.io/yaml"
)

// Files has a folder kcp/<module> for each module, and samples.
//
//go:embed kcp samples
var Files embed.FS

// Charts has the folder charts.
//
//go:embed all:charts
var Charts embed.FS

// Schemas returns a module's APIResourceSchemas.
func Schemas(module string) ([]*apisv1alpha1.APIResourceSchema, error) {
	names, err := fs.Glob(Files, "kcp/"+module+"/schemas/*.yaml")
	if err != nil {
		return nil, err
	}
	schemas := make([]*apisv1alpha1.APIResourceSchema, len(names))
	for i, name := range names {
		data, err := Files.ReadFile(name)
		if err != nil {
			return nil, err
		}
		if err := yaml.UnmarshalStrict(data, &schemas[i]); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return schemas, nil
}

// Schema returns the APIResourceSchema of one of a module's resources.
func Schema(module, resource string) (*apisv1alpha1.APIResourceSchema, error) {
	schemas, err := Schemas(module)
	if err != nil {
		return nil, err
	}
	for _, schema := range schemas {
		if schema.Spec.Names.Plural == resource {
			return schema, nil
		}
	}
	return nil, fmt.Errorf("module %s has no resource %s", module, resource)
}
