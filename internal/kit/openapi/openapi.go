// Package openapi describes a kind as an API server would.
package openapi

import (
	"fmt"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/controller/openapi/builder"
	"k8s.io/kube-openapi/pkg/spec3"
)

// Document returns the document that Kubernetes would publish for one version of a kind as a CRD.
func Document(schema *apisv1alpha1.APIResourceSchema, version string) (*spec3.OpenAPI, error) {
	for _, v := range schema.Spec.Versions {
		if v.Name != version {
			continue
		}
		props, err := v.GetSchema()
		if err != nil {
			return nil, err
		}
		return builder.BuildOpenAPIV3(&apiextensionsv1.CustomResourceDefinition{
			Spec: apiextensionsv1.CustomResourceDefinitionSpec{
				Group: schema.Spec.Group, Names: schema.Spec.Names, Scope: schema.Spec.Scope,
				Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
					Name: version, Served: true, Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: props},
				}},
			},
		}, version, builder.Options{})
	}
	return nil, fmt.Errorf("%s has no version %s", schema.Spec.Names.Kind, version)
}
