package server

import (
	"encoding/json"
	"slices"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// resource is what responses need to know of the served kind.
type resource struct {
	schema.GroupVersionResource
	apiVersion, kind, listKind string
	fields                     []string
	// columns is the JSON of a table's column definitions.
	columns []byte
}

func newResource(s *apisv1alpha1.APIResourceSchema, fields []string) *resource {
	version := s.Spec.Versions[0]
	columns := []metav1.TableColumnDefinition{{Name: "Name", Type: "string", Format: "name"}}
	for _, c := range version.AdditionalPrinterColumns {
		columns = append(columns, metav1.TableColumnDefinition{Name: c.Name, Type: c.Type, Description: c.Description, Priority: c.Priority})
	}
	return &resource{
		GroupVersionResource: schema.GroupVersionResource{Group: s.Spec.Group, Version: version.Name, Resource: s.Spec.Names.Plural},
		apiVersion:           s.Spec.Group + "/" + version.Name,
		kind:                 s.Spec.Names.Kind,
		listKind:             s.Spec.Names.ListKind,
		fields:               slices.Concat([]string{nameField, namespaceField}, fields),
		columns:              mustJSON(columns),
	}
}

func (r *resource) attributes(want permission) *authorizationv1.ResourceAttributes {
	return &authorizationv1.ResourceAttributes{Group: r.Group, Version: r.Version, Resource: r.Resource, Verb: want.verb, Name: want.name}
}

func (r *resource) denial(want permission) error {
	return forbidden("you may not %s %s in this workspace; its admin can grant that with a ClusterRole", want.verb, r.GroupResource())
}

// mustJSON encodes values for which encoding cannot fail.
func mustJSON(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}
