package server

import (
	"fmt"
	"net/http"
	"strings"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/util/compatibility"
	"k8s.io/kube-openapi/pkg/handler3"
	"k8s.io/kube-openapi/pkg/spec3"

	"github.com/souk-project/souk/internal/kit/openapi"
)

// discovery serves what describes the API. It is the same in every workspace.
type discovery struct {
	documents map[string]any
	openAPI   *handler3.OpenAPIService
}

func newDiscovery(schema *apisv1alpha1.APIResourceSchema) (*discovery, error) {
	spec, names := schema.Spec, schema.Spec.Names
	version := metav1.GroupVersionForDiscovery{GroupVersion: spec.Group + "/" + spec.Versions[0].Name, Version: spec.Versions[0].Name}
	group := metav1.APIGroup{Name: spec.Group, Versions: []metav1.GroupVersionForDiscovery{version}, PreferredVersion: version}
	kind := func(kind string) metav1.TypeMeta { return metav1.TypeMeta{APIVersion: "v1", Kind: kind} }
	typedGroup := group
	typedGroup.TypeMeta = kind("APIGroup")

	d := &discovery{
		documents: map[string]any{
			"/version":            compatibility.DefaultBuildEffectiveVersion().Info(),
			"/api":                metav1.APIVersions{TypeMeta: kind("APIVersions"), Versions: []string{}, ServerAddressByClientCIDRs: []metav1.ServerAddressByClientCIDR{}},
			"/apis":               metav1.APIGroupList{TypeMeta: kind("APIGroupList"), Groups: []metav1.APIGroup{group}},
			"/apis/" + spec.Group: typedGroup,
			"/apis/" + version.GroupVersion: metav1.APIResourceList{
				TypeMeta:     kind("APIResourceList"),
				GroupVersion: version.GroupVersion,
				APIResources: []metav1.APIResource{{
					Name: names.Plural, SingularName: names.Singular, Kind: names.Kind, ShortNames: names.ShortNames, Categories: names.Categories,
					Verbs: metav1.Verbs{"get", "list", "watch"},
				}},
			},
		},
		openAPI: handler3.NewOpenAPIService(),
	}
	document, err := readOnlyOpenAPI(schema)
	if err != nil {
		return nil, fmt.Errorf("build OpenAPI for %s: %w", names.Plural, err)
	}
	d.openAPI.UpdateGroupVersion("apis/"+version.GroupVersion, document)
	return d, nil
}

// readOnlyOpenAPI returns the document that Kubernetes would publish for the
// kind as a CRD, without the operations that write.
func readOnlyOpenAPI(schema *apisv1alpha1.APIResourceSchema) (*spec3.OpenAPI, error) {
	document, err := openapi.Document(schema, schema.Spec.Versions[0].Name)
	if err != nil {
		return nil, err
	}
	for _, path := range document.Paths.Paths {
		path.Post, path.Put, path.Patch, path.Delete = nil, nil, nil, nil
	}
	return document, nil
}

func (d *discovery) serve(w http.ResponseWriter, req *http.Request) error {
	path := req.URL.Path
	if document, ok := d.documents[path]; ok {
		responsewriters.WriteRawJSON(http.StatusOK, document, w)
		return nil
	}
	if path == "/openapi/v3" {
		d.openAPI.HandleDiscovery(w, req)
		return nil
	}
	if groupVersion, ok := strings.CutPrefix(path, "/openapi/v3"); ok && strings.Count(groupVersion, "/") == 3 && d.documents[groupVersion] != nil {
		// For an outdated hash the handler would redirect to a path outside the workspace.
		req.URL.RawQuery = ""
		d.openAPI.HandleGroupVersion(w, req)
		return nil
	}
	return errNoSuchPath
}
