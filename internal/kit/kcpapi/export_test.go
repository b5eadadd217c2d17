package kcpapi_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/access"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

func decode(t *testing.T, version kcpapi.Version, kind, body string) client.Object {
	t.Helper()
	text := "apiVersion: apis.kcp.io/" + string(version) + "\nkind: " + kind + "\n" + body
	obj, _, err := serializer.NewCodecFactory(kcpclient.Core.Scheme, serializer.EnableStrict).UniversalDeserializer().Decode([]byte(text), nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	return obj.(client.Object)
}

func TestExportsFillBothShapes(t *testing.T) {
	const resources = `
latestResourceSchemas: [v1.things.example.com, v1.pods.core]
resources:
- {group: example.com, name: things, schema: v1.things.example.com, storage: {crd: {}}}
- {group: "", name: pods, schema: v1.pods.core, storage: {crd: {}}}`

	for name, tc := range map[string]struct {
		version  kcpapi.Version
		in, want string
	}{
		"v1alpha1 schemas": {kcpapi.V1alpha1, `spec: {latestResourceSchemas: [v1.things.example.com, v1.pods.core]}`, resources},
		"v1alpha2 resources": {kcpapi.V1alpha2, `spec: {resources: [
  {group: example.com, name: things, schema: v1.things.example.com, storage: {crd: {}}},
  {group: "", name: pods, schema: v1.pods.core, storage: {crd: {}}}]}`, resources},
		"a v1alpha1 claim has every verb, whatever its annotations say": {
			kcpapi.V1alpha1, `
metadata: {annotations: {apis.v1alpha2.kcp.io/permission-claims: '[{"resource":"secrets","verbs":["get"]}]'}}
spec: {permissionClaims: [{resource: secrets, all: true}]}`,
			`permissionClaims: [{resource: secrets, all: true, verbs: ["*"], defaultSelector: {matchAll: true}}]`,
		},
		"a claim by name is not for all": {
			kcpapi.V1alpha1, `spec: {permissionClaims: [{resource: secrets, resourceSelector: [{name: key, namespace: ns}]}]}`,
			`permissionClaims: [{resource: secrets, verbs: ["*"], resourceSelector: [{name: key, namespace: ns}]}]`,
		},
		"a claim by label is not for all": {
			kcpapi.V1alpha2, `spec: {permissionClaims: [{group: g, resource: r, identityHash: h, verbs: [get], defaultSelector: {matchLabels: {a: b}}}]}`,
			`permissionClaims: [{group: g, resource: r, identityHash: h, verbs: [get], defaultSelector: {matchLabels: {a: b}}}]`,
		},
		"a claim without a selector is for all": {
			kcpapi.V1alpha2, `spec: {permissionClaims: [{resource: secrets, verbs: [get]}]}`,
			`permissionClaims: [{resource: secrets, all: true, verbs: [get], defaultSelector: {matchAll: true}}]`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			var want marketplace.APIExportSpec
			if err := yaml.UnmarshalStrict([]byte(tc.want), &want); err != nil {
				t.Fatal(err)
			}
			export := kcpapi.ExportOf(decode(t, tc.version, "APIExport", tc.in))
			if diff := cmp.Diff(want, export.Spec); diff != "" {
				t.Errorf("spec (-want +got):\n%s", diff)
			}
			binding := kcpapi.BindingOf(tc.version.BindingTo("b", "root:p", export))
			if open := access.Unaccepted(want.PermissionClaims, binding); len(open) > 0 || len(binding.Claims) != len(want.PermissionClaims) {
				t.Errorf("a binding to it has the claims %v", binding.Claims)
			}
			for i, claim := range binding.Claims {
				if claim.Narrowed() == want.PermissionClaims[i].All {
					t.Errorf("a binding to it has another reach on %s", claim.Resource)
				}
			}
		})
	}
}

func TestBindingsReportOnlyKCPsErrors(t *testing.T) {
	for _, version := range []kcpapi.Version{kcpapi.V1alpha1, kcpapi.V1alpha2} {
		for conditions, want := range map[string]string{
			`{type: InitialBindingCompleted, status: "False", severity: Info, reason: WaitingForEstablished}`: "",
			`{type: BindingUpToDate, status: "False", severity: Error, reason: NamingConflicts}`:              "NamingConflicts",
			`{type: BindingUpToDate, status: "False", severity: Error, reason: Other},
  {type: APIExportValid, status: "False", severity: Error, reason: APIExportNotFound}`: "APIExportNotFound",
		} {
			if got := kcpapi.BindingOf(decode(t, version, "APIBinding", "status: {conditions: ["+conditions+"]}")).Reason; got != want {
				t.Errorf("%s, %s: got %q, want %q", version, conditions, got, want)
			}
		}
	}
}
