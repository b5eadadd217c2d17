package compat_test

import (
	"slices"
	"testing"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	"sigs.k8s.io/yaml"

	"github.com/souk-project/souk/internal/core/compat"
)

// widgets returns a release with one kind, whose spec has further YAML.
func widgets(t *testing.T, spec string) []*apisv1alpha1.APIResourceSchema {
	t.Helper()
	s := &apisv1alpha1.APIResourceSchema{}
	for _, text := range []string{"{group: example.com, names: {plural: widgets, kind: Widget}, scope: Cluster}", "{" + spec + "}"} {
		if err := yaml.UnmarshalStrict([]byte(text), &s.Spec); err != nil {
			t.Fatal(err)
		}
	}
	return []*apisv1alpha1.APIResourceSchema{s}
}

func check(t *testing.T, old, next []*apisv1alpha1.APIResourceSchema) (texts []string) {
	t.Helper()
	breaks, err := compat.Check(old, next)
	if err != nil {
		t.Fatal(err)
	}
	for _, b := range breaks {
		texts = append(texts, b.String())
	}
	return texts
}

func TestFields(t *testing.T) {
	const (
		erased   = ", so each object loses the value at its next write"
		preserve = "x-kubernetes-preserve-unknown-fields: true"
		either   = "type: object, x-kubernetes-validations: [{rule: has(self.a) != has(self.b)}], "
		embedded = "type: object, x-kubernetes-embedded-resource: true"
	)
	for _, c := range []struct{ old, next, want string }{
		{"type: object, properties: {a: {type: string}}", "type: object", "spec.a: the field is removed" + erased},
		{"type: object, properties: {a: {type: string}}", "type: object, " + preserve, ""},
		{"type: object, properties: {a: {type: string}}", "type: object, additionalProperties: {type: string}", ""},
		{"type: object, properties: {a: {type: integer}}", "type: object, additionalProperties: {type: string}", "spec.a: the type changes from integer to string"},
		{"type: object", "type: object, properties: {a: {type: object, required: [b], properties: {b: {type: string}}}}", ""},
		{"type: object, " + preserve, "type: object", "spec.*: fields that the schema does not name are no longer kept" + erased},
		{"type: object, " + preserve, "type: object, properties: {a: {type: string}}, " + preserve, "spec.a: the type changes from any to string"},
		{"type: array, items: {type: object, properties: {a: {type: string}}}", "type: array, items: {type: object}", "spec[*].a: the field is removed" + erased},
		{"type: object, additionalProperties: {type: string}", "type: object, additionalProperties: {type: string, maxLength: 3}", "spec.*: there is a new maxLength of 3"},
		{embedded + ", properties: {kind: {type: string}, metadata: {type: object}}", embedded + ", properties: {a: {type: string}}", ""},
		{embedded, "type: object, properties: {apiVersion: {type: string}, kind: {type: string}, metadata: {type: object}}", "spec.metadata.*: fields that the schema does not name are no longer kept" + erased},
		{embedded, embedded + ", properties: {metadata: {type: object, properties: {name: {type: string, maxLength: 9}}}}", "spec.metadata.name: there is a new maxLength of 9"},
		{"type: object", embedded, "spec: values must now be Kubernetes objects"},

		{"type: string", "type: integer", "spec: the type changes from string to integer"},
		{"type: number", "type: integer", "spec: the type changes from number to integer"},
		{"type: integer", "type: number", ""},
		{"type: string", "x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]", ""},
		{"x-kubernetes-int-or-string: true", "type: string", "spec: the type changes from integer or string to string"},
		{"type: string, nullable: true", "type: string", "spec: null is no longer kept"},

		{"type: object, properties: {a: {type: string}}", "type: object, required: [a], properties: {a: {type: string}}", "spec.a: the field is newly required, and has no default"},
		{"type: object", "type: object, required: [a], properties: {a: {type: string, default: x}}", ""},
		{"type: object, required: [a], properties: {a: {type: string, default: x}}", "type: object, required: [a], properties: {a: {type: string}}", "spec.a: the field is newly required, and has no default"},
		{"type: object, required: [a], properties: {a: {type: string}}", "type: object, properties: {a: {type: string, description: Other.}}", ""},

		{"type: string, enum: [a, b, c]", "type: string, enum: [d, a]", `spec: the enum no longer has "b", "c"`},
		{"type: string", "type: string, enum: [a]", `spec: the only values are now "a"`},
		{"type: string, enum: [a]", "type: string, enum: [b, a]", ""},
		{"type: string, enum: [a]", "type: string", ""},
		{"type: integer, minimum: 1", "type: integer, minimum: 2", "spec: the minimum changes from 1 to 2"},
		{"type: integer, maximum: 10000000", "type: integer, maximum: 2000000", "spec: the maximum changes from 10000000 to 2000000"},
		{"type: integer, minimum: 1, maximum: 5", "type: integer, minimum: 0", ""},
		{"type: number, maximum: 1.5", "type: number, maximum: 1.5, exclusiveMaximum: true", "spec: the maximum of 1.5 is no longer a valid value"},
		{"type: string", "type: string, minLength: 0", ""},
		{"type: array, items: {type: string}", "type: array, items: {type: string}, minItems: 1", "spec: there is a new minItems of 1"},
		{"type: integer, multipleOf: 4", "type: integer, multipleOf: 2", ""},
		{"type: integer, multipleOf: 2", "type: integer, multipleOf: 4", "spec: values must now be multiples of 4"},
		{"type: string, pattern: a", "type: string, pattern: b", "spec: values must now match b"},
		{"type: integer, format: int32", "type: integer, format: int64", ""},
		{"type: integer, format: int64", "type: integer, format: int32", "spec: values must now have the format int32"},
		{"type: array, items: {type: string}", "type: array, items: {type: string}, x-kubernetes-list-type: set", "spec: the items must now differ from one another"},
		{"type: array, items: {type: string}, x-kubernetes-list-type: set", "type: array, items: {type: string}, x-kubernetes-list-type: atomic", "spec: the value becomes atomic, so a server-side apply replaces the parts that others have set"},
		{"type: object", "type: object, x-kubernetes-map-type: atomic", "spec: the value becomes atomic, so a server-side apply replaces the parts that others have set"},
		{"type: object, x-kubernetes-map-type: atomic", "type: object", ""},
		{"type: object, " + preserve, "type: object, additionalProperties: true", "spec.*: fields within the value are no longer kept" + erased},
		{"type: object, properties: {a: {type: string, default: x}}", "type: object, properties: {a: {type: string, default: z}}", ""},
		{either + "properties: {a: {type: string}}", either + "properties: {a: {type: string, default: x}}", "spec.a: the default changes, and a validation depends on the field"},
		{either + "properties: {z: {type: string}}", either + "properties: {z: {type: string, default: x}}", ""},
		{"type: array, items: {type: object}", "type: array, items: {type: object}, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name]", "spec: the items must now differ in name"},
		{"type: string", "type: string, x-kubernetes-validations: [{rule: self == oldSelf}]", "spec: values must now pass the rule self == oldSelf"},
		{"type: string, x-kubernetes-validations: [{rule: self != 'a'}]", "type: string, x-kubernetes-validations: [{rule: self  != 'a', message: Other.}]", ""},
		{"type: string, x-kubernetes-validations: [{rule: self != 'a b'}]", "type: string, x-kubernetes-validations: [{rule: self != 'a c'}]", "spec: values must now pass the rule self != 'a c'"},
		{"type: object", "type: object, oneOf: [{required: [a]}]", "spec: values must now pass another oneOf"},
		{"type: object, anyOf: [{required: [a]}]", "type: object, anyOf: [{required: [b]}, {required: [a]}]", ""},
	} {
		release := func(spec string) []*apisv1alpha1.APIResourceSchema {
			return widgets(t, "versions: [{name: v1, served: true, storage: true, schema: {type: object, properties: {spec: {"+spec+"}}}}]")
		}
		var want []string
		if c.want != "" {
			want = []string{"widgets.example.com/v1 " + c.want}
		}
		if got := check(t, release(c.old), release(c.next)); !slices.Equal(got, want) {
			t.Errorf("from {%s} to {%s}:\n got %q\nwant %q", c.old, c.next, got, want)
		}
		if got := check(t, release(c.next), release(c.next)); got != nil {
			t.Errorf("{%s} breaks itself: %q", c.next, got)
		}
	}
}

func TestKindsAndVersions(t *testing.T) {
	const (
		withA   = "schema: {type: object, properties: {a: {type: string}}}"
		without = "schema: {type: object}"
		v1      = "{name: v1, served: true, storage: true, " + withA + "}"
		oldV1   = "{name: v1, served: true, " + withA + "}"
		webhook = "conversion: {strategy: Webhook}, "
		lostA   = "/v2 a: the field is removed, so each object loses the value at its next write"
	)
	for name, c := range map[string]struct{ old, next, want string }{
		"another scope":                  {"versions: [" + v1 + "]", "scope: Namespaced, versions: [" + v1 + "]", ": the scope changes from Cluster to Namespaced, which neither the stored objects nor tenants' manifests fit"},
		"another kind":                   {"versions: [" + v1 + "]", "names: {plural: widgets, kind: Gadget}, versions: [" + v1 + "]", ": the kind is renamed from Widget to Gadget"},
		"a version that is replaced":     {"versions: [" + v1 + "]", "versions: [{name: v2, served: true, storage: true, " + withA + "}]", "/v1: the version is removed, so its clients fail, and objects that are stored in it cannot be read"},
		"a version that is not served":   {"versions: [" + v1 + "]", "versions: [{name: v1, storage: true, " + withA + "}]", "/v1: the version is no longer served"},
		"an equal new version":           {"versions: [" + v1 + "]", "versions: [" + oldV1 + ", {name: v2, served: true, storage: true, " + withA + "}]", ""},
		"a new version that erases":      {"versions: [" + v1 + "]", "versions: [" + v1 + ", {name: v2, served: true, " + without + "}]", lostA},
		"a storage version that erases":  {"versions: [" + v1 + ", {name: v2, " + without + "}]", "versions: [" + oldV1 + ", {name: v2, storage: true, " + without + "}]", lostA},
		"a new version that is unused":   {"versions: [" + v1 + "]", "versions: [" + v1 + ", {name: v2, " + without + "}]", ""},
		"a new version with its webhook": {"versions: [" + v1 + "]", webhook + "versions: [" + v1 + ", {name: v2, served: true, " + without + "}]", ""},
		"no more webhook": {
			webhook + "versions: [" + v1 + ", {name: v2, served: true, " + without + "}]", "versions: [" + v1 + ", {name: v2, served: true, " + without + "}]",
			": the conversion webhook is removed, so the versions are no longer converted into one another",
		},
		"a stricter new version":    {"versions: [" + v1 + "]", "versions: [" + v1 + ", {name: v2, served: true, schema: {type: object, required: [a], properties: {a: {type: string, maxLength: 1}}}}]", ""},
		"metadata that is required": {"versions: [{name: v1, " + without + "}]", "versions: [{name: v1, schema: {type: object, required: [kind, metadata]}}]", ""},
		"a first status":            {"versions: [" + v1 + "]", "versions: [{name: v1, served: true, storage: true, subresources: {status: {}}, " + withA + "}]", ""},
		"a status that becomes a subresource": {
			"versions: [{name: v1, schema: {type: object, properties: {status: {type: object}}}}]", "versions: [{name: v1, subresources: {status: {}}, schema: {type: object, properties: {status: {type: object}}}}]",
			"/v1: the status subresource is added, so a write of an object no longer keeps the status in it",
		},
		"no more status": {
			"versions: [{name: v1, served: true, storage: true, subresources: {status: {}}, " + withA + "}]", "versions: [" + v1 + "]",
			"/v1: the status subresource is removed, so writes to it fail, and any write of an object replaces its status",
		},
	} {
		var want []string
		if c.want != "" {
			want = []string{"widgets.example.com" + c.want}
		}
		if got := check(t, widgets(t, c.old), widgets(t, c.next)); !slices.Equal(got, want) {
			t.Errorf("%s:\n got %q\nwant %q", name, got, want)
		}
	}

	release := widgets(t, "versions: ["+v1+"]")
	if got, want := check(t, release, nil), []string{"widgets.example.com: the kind is removed, so no new installation has it, and the present ones keep objects that nothing may serve"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := check(t, nil, release); got != nil {
		t.Errorf("a first release breaks %q", got)
	}
}
