package helm

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestWhatACRDWouldLose(t *testing.T) {
	const open = "x-kubernetes-preserve-unknown-fields: true"
	for _, tc := range [][3]string{
		{"properties: {a: {}}", "properties: {a: {}, b: {}}", ""},
		{"properties: {a: {}, b: {}}", "properties: {a: {}}", "the field b of v1"},
		{"properties: {a: {items: {properties: {b: {}}}}}", "properties: {a: {items: {}}}", "the field a[].b of v1"},
		{"properties: {a: {additionalProperties: {properties: {b: {}}}}}", "properties: {a: {additionalProperties: {}}}", "the field a.*.b of v1"},
		{"properties: {a: {properties: {b: {}}}}", "properties: {a: {" + open + "}}", ""},
		{"properties: {a: {" + open + "}}", "properties: {a: {properties: {b: {}}}}", "the field a.* of v1"},
		{"properties: {a: {additionalProperties: {}}}", "properties: {a: {}}", "the field a.* of v1"},
		{"properties: {kind: {}, metadata: {properties: {name: {}}}}", "", ""},
	} {
		crd := func(schema string) *apiextensionsv1.CustomResourceDefinition {
			return parse[*apiextensionsv1.CustomResourceDefinition](t, "spec: {versions: [{name: v1, schema: {openAPIV3Schema: {"+schema+"}}}]}")
		}
		if got := strings.Join(losses(crd(tc[0]), crd(tc[1])), ", "); got != tc[2] {
			t.Errorf("from %s to %s: got %q, want %q", tc[0], tc[1], got, tc[2])
		}
	}
	before := parse[*apiextensionsv1.CustomResourceDefinition](t, "{spec: {versions: [{name: v1}, {name: v2}]}, status: {storedVersions: [v2]}}")
	if got := losses(before, &apiextensionsv1.CustomResourceDefinition{}); fmt.Sprint(got) != "[the stored version v2]" {
		t.Errorf("got %v", got)
	}
}

func TestOnlyAShadowedVariableIsDropped(t *testing.T) {
	for env, want := range map[string]string{
		"[{name: A, value: a}, {name: B}, {name: A, value: b}]":                "[{name: B}, {name: A, value: b}]",
		"[{name: A, value: a}, {name: A, value: '$(A):b'}]":                    "",
		"[{name: A, value: a}, {name: B, value: '$(A)'}, {name: A, value: b}]": "",
		"[{name: A, value: a}, {name: A, value: b}, {name: B, value: '$(A)'}]": "[{name: A, value: b}, {name: B, value: '$(A)'}]",
	} {
		if want == "" {
			want = env
		}
		if diff := cmp.Diff(parse[[]any](t, want), unshadowed(parse[[]any](t, env))); diff != "" {
			t.Errorf("%s:\n%s", env, diff)
		}
	}
}

func TestAnExemptedFieldStaysAsItIs(t *testing.T) {
	object := func(spec string) *unstructured.Unstructured {
		return &unstructured.Unstructured{Object: parse[map[string]any](t, "{kind: K, metadata: {name: one}, spec: {"+spec+"}}")}
	}
	for pointer, want := range map[string]string{
		"/spec/a":        "a: 2, b/c: 1, list: [{d: 1}], gone: 1",
		"/spec/b~1c":     "a: 1, b/c: 2, list: [{d: 1}], gone: 1",
		"/spec/list/0/d": "a: 1, b/c: 1, list: [{d: 2}], gone: 1",
		"/spec/gone":     "a: 1, b/c: 1, list: [{d: 1}]",
		"/spec/list/7/d": "a: 1, b/c: 1, list: [{d: 1}], gone: 1",
		"/spec/added":    "a: 1, b/c: 1, list: [{d: 1}], gone: 1",
	} {
		wanted := object("a: 1, b/c: 1, list: [{d: 1}], gone: 1")
		exempt(wanted, object("a: 2, b/c: 2, list: [{d: 2}], added: 2"), []Exemption{{"K", "", []string{pointer}}, {"K", "two", []string{"/spec"}}, {"L", "", []string{"/spec"}}})
		if diff := cmp.Diff(object(want), wanted); diff != "" {
			t.Errorf("%s:\n%s", pointer, diff)
		}
	}
}

func TestAnIndexIsReadInAnyStyle(t *testing.T) {
	const block = `apiVersion: v1
entries:
  app-two:
  - version: 1.0.0
    urls: [wrong]
  "app":
  - description: |
      - version: 1.0.0

      app:
    urls: &shared
    - right
    version: 2.0.0
  # A comment.
  -
    version: v1.0.0
    urls: *shared
generated: today
`
	for name, text := range map[string]string{
		"block": block, "CRLF": strings.ReplaceAll(block, "\n", "\r\n"), "BOM": "\ufeff" + block,
		"indented": "entries:\n    app:\n        - version: 0.1.0\n        - version: 1.0.0\n          urls:\n            - right\n",
		"flow":     "entries: {app: [{version: 1.0.0, urls: [right]}]}",
		"JSON":     `{"entries": {"app": [{"version": "1.0.0", "urls": ["right"]}]}}`,
	} {
		if entry, err := findInIndex([]byte(text), "app", "1.0.0"); err != nil || fmt.Sprint(entry.URLs) != "[right]" {
			t.Errorf("%s: got %v, %v", name, entry, err)
		}
	}
}

// echo answers with the credentials that it got.
type echo struct{}

func (echo) RoundTrip(req *http.Request) (*http.Response, error) {
	return &http.Response{Status: req.Header.Get("Authorization"), Body: io.NopCloser(nil)}, nil
}

func TestCredentialsReachOnlyTheirHost(t *testing.T) {
	const repository, registry = "https://charts.example.com/stable", "oci://charts.example.com/app"
	for _, tc := range []struct {
		source, target   string
		sent, redirected bool
		want             string
	}{
		{source: repository, target: "https://CHARTS.example.com:443/app.tgz", want: "Basic"},
		{source: repository, target: "https://files.example.com/app.tgz"},
		{source: repository, target: "http://charts.example.com/app.tgz"},
		{source: repository, target: "https://charts.example.com:8443/app.tgz"},
		{source: registry, target: "https://charts.example.com/v2/", sent: true, want: "Bearer"},
		{source: registry, target: "https://blobs.charts.example.com/a", sent: true, redirected: true},
		{source: registry, target: "https://tokens.example.com/", sent: true, want: "Bearer"},
		{source: registry, target: "http://tokens.example.com/", sent: true, want: "refused"},
		{source: registry, target: "https://other.example.com/", sent: true, want: "refused"},
	} {
		transport, _ := confine(echo{}, Credentials{"user", "password", "tokens.example.com"}, Source{URI: tc.source})
		req, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, tc.target, nil)
		if tc.sent {
			req.Header.Set("Authorization", "Bearer token")
		}
		if tc.redirected {
			req.Response = &http.Response{}
		}
		got := "refused"
		if resp, err := transport.RoundTrip(req); err == nil { //nolint:bodyclose // It has none.
			got, _, _ = strings.Cut(resp.Status, " ")
		}
		if got != tc.want {
			t.Errorf("%+v: got %q", tc, got)
		}
	}
}
