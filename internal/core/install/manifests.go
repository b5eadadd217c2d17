package install

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"text/template"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	apisv1alpha2 "github.com/kcp-dev/sdk/apis/apis/v1alpha2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/souk-project/souk/config"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// Decode reads the objects in a YAML stream.
func Decode(data []byte) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(data)); ; {
		obj := &unstructured.Unstructured{}
		err := decoder.Decode(&obj.Object)
		if errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		if len(obj.Object) > 0 {
			objects = append(objects, obj)
		}
	}
}

// render fills in the manifests that match patterns in a folder of config/kcp. A template can call quote;
// schema, which gives the current name of a resource's APIResourceSchema; and objects, which lists other manifests'.
func render(dir string, values any, patterns ...string) ([]*unstructured.Unstructured, error) {
	funcs := template.FuncMap{
		"quote": func(v any) (string, error) {
			quoted, err := json.Marshal(fmt.Sprint(v))
			return string(quoted), err
		},
		"schema": func(resource string) (string, error) {
			schema, err := config.Schema(dir, resource)
			if err != nil {
				return "", err
			}
			return schema.Name, nil
		},
		"objects": func(patterns ...string) (string, error) {
			objects, err := render(dir, values, patterns...)
			if err != nil {
				return "", err
			}
			list, err := json.Marshal(objects)
			return string(list), err
		},
	}
	var text bytes.Buffer
	for _, pattern := range patterns {
		files, err := template.New(pattern).Funcs(funcs).ParseFS(config.Files, path.Join("kcp", dir, pattern))
		if err != nil {
			return nil, err
		}
		for _, file := range slices.SortedFunc(slices.Values(files.Templates()), func(a, b *template.Template) int { return strings.Compare(a.Name(), b.Name()) }) {
			text.WriteString("\n---\n")
			if err := file.Execute(&text, values); err != nil {
				return nil, err
			}
		}
	}
	return Decode(text.Bytes())
}

// forServer returns obj in a form that the server knows. On a server without
// v1alpha2, an export's claims lose their verbs, and so grant every verb.
func forServer(version kcpapi.Version, obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if version == kcpapi.V1alpha2 || obj.GroupVersionKind() != apisv1alpha2.SchemeGroupVersion.WithKind("APIExport") {
		return obj, nil
	}
	var export apisv1alpha2.APIExport
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &export); err != nil {
		return nil, err
	}
	schemas, claims := []any{}, []any{}
	for _, resource := range export.Spec.Resources {
		schemas = append(schemas, resource.Schema)
	}
	for _, claim := range export.Spec.PermissionClaims {
		converted := map[string]any{"group": claim.Group, "resource": claim.Resource, "all": true}
		if claim.IdentityHash != "" {
			converted["identityHash"] = claim.IdentityHash
		}
		claims = append(claims, converted)
	}

	old := obj.DeepCopy()
	old.SetAPIVersion(apisv1alpha1.SchemeGroupVersion.String())
	unstructured.RemoveNestedField(old.Object, "spec", "resources")
	return old, errors.Join(
		unstructured.SetNestedSlice(old.Object, schemas, "spec", "latestResourceSchemas"),
		unstructured.SetNestedSlice(old.Object, claims, "spec", "permissionClaims"),
	)
}
