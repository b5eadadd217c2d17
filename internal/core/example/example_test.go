package example_test

import (
	"strings"
	"testing"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/example"
)

const bucketSchema = `
spec:
  scope: Cluster
  versions:
    - {name: v0, served: false, schema: {type: object}}
    - name: v1
      served: true
      schema:
        type: object
        properties:
          spec:
            type: object
            required: [region]
            x-kubernetes-validations: [{rule: "!has(self.size) || self.size % 2 == 0", message: must be even}]
            properties:
              region: {type: string, default: eu}
              size: {type: integer, maximum: 9007199254740000}
              tags: {type: array, items: {type: string}, x-kubernetes-list-type: set}
              rules: {type: array, items: {type: object, properties: {days: {type: array, items: {type: integer}, default: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]}}}}
              free: {type: object, x-kubernetes-preserve-unknown-fields: true}`

func TestAnExampleIsCheckedAsKcpWouldCheckIt(t *testing.T) {
	var bucket apisv1alpha1.APIResourceSchema
	if err := yaml.Unmarshal([]byte(bucketSchema), &bucket); err != nil {
		t.Fatal(err)
	}
	schemas := func(kind schema.GroupKind) (*apisv1alpha1.APIResourceSchema, error) {
		return map[string]*apisv1alpha1.APIResourceSchema{"Bucket.a.example": &bucket}[kind.String()], nil
	}
	const head = "apiVersion: a.example/v1, kind: Bucket, "
	const named = head + "metadata: {name: a}, "
	for object, want := range map[string]string{
		named + "spec: {size: 4000000000, free: {any: 1}}": "",
		named + "spec: {region: null}":                     "",
		head + "metadata: {generateName: a-}":              "",
		named + "spec: {size: 3}":                          "spec: Invalid value: must be even",
		named + "spec: {size: big}":                        "spec.size: Invalid value",
		named + "spec: {sise: 2}":                          "spec.sise: the schema has no such field",
		named + "spec: {tags: [a, a]}":                     "spec.tags[1]: Duplicate value",
		head + "spec: {}":                                  "metadata.name: is required",
		head + "metadata: {name: My Bucket}":               "metadata.name: Invalid value",
		head + "metadata: {name: a, lables: {}}":           "metadata.lables: the schema has no such field",
		head + "metadata: {name: 7}":                       "metadata: ",
		"apiVersion: a.example/v0, kind: Bucket":           "apiVersion: the export does not serve Bucket in the version v0",
		"apiVersion: v1, kind: Secret":                     "kind: the export has no Secret",
		"kind: Bucket":                                     "apiVersion and kind",

		named + "spec: {region: " + strings.Repeat("x", marketplace.MaxExampleSize) + "}": "it takes 65",
		named + "spec: {rules: [" + strings.Repeat("{}, ", 1000) + "]}":                   "",
		named + "spec: {rules: [" + strings.Repeat("{}, ", 20000) + "]}":                  "with its schema's defaults",
	} {
		var e marketplace.Example
		if err := yaml.Unmarshal([]byte("object: {"+object+"}"), &e); err != nil {
			t.Fatal(err)
		}
		problems, err := example.Check(e, schemas)
		if got := strings.Join(problems, "; "); err != nil || !strings.HasPrefix(got, want) || len(problems) != min(len(want), 1) {
			t.Errorf("%.80s: got %q and %v, want %q", object, got, err, want)
		}
	}
}
