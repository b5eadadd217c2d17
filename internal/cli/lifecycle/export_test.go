package lifecycle

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// A real shard cannot be held in the moment after its start, so this one has canned answers.
func TestA404IsNoObjectsOnlyWhereNobodyBindsThem(t *testing.T) {
	e := export{home: &install.Workspace{Version: kcpapi.V1alpha1}, cluster: "core", name: "tools"}
	hammers := schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "hammers"}
	binding := func(cluster, resource string) string {
		return fmt.Sprintf(`[{"spec": {"reference": {"export": {"name": "tools"}}},
			"status": {"apiExportClusterName": %q, "boundResources": [{"group": "example.com", "resource": %q}]}}]`, cluster, resource)
	}
	for name, c := range map[string]struct {
		resource schema.GroupVersionResource
		bindings string
		want     error
	}{
		"no binding":                     {hammers, "[]", nil},
		"a binding without the resource": {hammers, binding("core", "saws"), nil},
		"a binding to another's export":  {hammers, binding("other", "hammers"), nil},
		"a binding":                      {hammers, binding("core", "hammers"), errNotServed},
		"nothing served":                 {hammers, "", errNotServed},
		"no bindings served":             {e.bindingResource(), "", errNotServed},
	} {
		t.Run(name, func(t *testing.T) {
			shard := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if path.Base(r.URL.Path) != apiBindings || c.bindings == "" {
					http.NotFound(w, r)
					return
				}
				w.Header().Set("Content-Type", "application/json")
				_, _ = fmt.Fprintf(w, `{"apiVersion": "apis.kcp.io/v1alpha1", "kind": "APIBindingList", "items": %s}`, c.bindings)
			}))
			defer shard.Close()
			err := e.eachOn(t.Context(), dynamic.NewForConfigOrDie(&rest.Config{Host: shard.URL}), c.resource, func(obj *unstructured.Unstructured) {
				t.Errorf("visited %v", obj)
			})
			if !errors.Is(err, c.want) {
				t.Errorf("got %v, want %v", err, c.want)
			}
		})
	}
}
