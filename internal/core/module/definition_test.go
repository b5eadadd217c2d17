package module_test

import (
	"testing"

	"github.com/souk-project/souk/internal/core/module"
)

func TestCompile(t *testing.T) {
	schema := func(text string) string { return "versions: [{version: 1, schema: " + text + "}]" }
	property := func(text string) string { return schema("{type: object, properties: {a: " + text + "}}") }
	migration := func(cel string) string {
		return `versions: [{version: 1, schema: {type: object}}, {version: 2, schema: {type: object}, migration: {cel: "` + cel + `"}}]`
	}
	const export = "{apiVersion: apis.kcp.io/v1alpha2, kind: APIExport, metadata: {name: a"
	for _, tc := range [][2]string{
		{"{}", ""},
		{"versions: [{version: 2, schema: {type: object}}]", "spec.versions[0].version: Invalid value: 2: must be 1"},
		{"versions: [{version: 1, schema: {type: object}, migration: {cel: settings}}]", "spec.versions[0].migration: Forbidden"},
		{schema("{type: string}"), "must be of type object"},
		{schema("{type: object, x-kubernetes-preserve-unknown-fields: true}"), "name each setting"},
		{schema("{type: object, propertys: {}}"), `unknown field "propertys"`},
		{schema("{type: object, properties: {a.b: {type: string}}}"), "spec.versions[0].schema.properties[a.b]"},
		{property("{}"), "spec.versions[0].schema.properties[a].type: Required"},
		{property("{type: boolean, default: 3}"), "spec.versions[0].schema.properties[a].default"},
		{property("{type: string, pattern: '('}"), "properties[a].pattern"},
		{property("{type: string, x-kubernetes-validations: [{rule: self > 1}]}"), "compilation failed"},
		{migration("settings.move('a')"), "spec.versions[1].migration.cel: Invalid value: line 1, column 14"},
		{migration("1 + 1"), "not a value of type int"},
		{"configMap: {name: Not_This}", "spec.configMap.name"},
		{"configMap: {labels: {a: 'b c'}}", "spec.configMap.labels"},
		{"chart: {uri: 'oci://example.com/a'}", "spec.chart.version"},
		{"chart: {uri: 'oci://example.com:5000/a:1', version: '1'}", "spec.chart.version"},
		{"chart: {uri: 'oci://example.com:5000/a', version: '1'}", ""},
		{"chart: {uri: 'https://example.com', name: a}", "both name and version"},
		{"chart: {uri: 'https://me:pw@example.com/a.tgz'}", "spec.chart.uri: Invalid value: must hold no user"},
		{"chart: {uri: 'file:///a.tgz'}", "spec.chart.uri"},
		{"workspaces: [{name: a}, {name: a}]", "spec.workspaces[1].name: Duplicate"},
		{"workspaces: [{objects: [{kind: A}]}]", "spec.workspaces[0].objects[0]: Required"},
		{"workspaces: [{transientObjects: [" + export + "}}]}]", "would lose data"},
		{"workspaces: [{objects: [" + export + ", labels: {ui.platform-mesh.io/content-for: b}}}]}]", "add an Offering"},
		{"workspaces: [{kubeconfigs: [{name: a, serviceAccount: b}]}]", "kubeconfigs[0].serviceAccount"},
		{`workspaces: [{objects: [{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: a}, webhooks: [{clientConfig: {url: /a}}]}]}]`, "webhookServer"},
		{"cleanup: {deleteResources: [secrets]}", "the module's own exports"},
	} {
		t.Run(tc[0], func(t *testing.T) {
			_, errs := module.Compile(t.Context(), define(t, "a", tc[0]))
			expect(t, errs, tc[1])
		})
	}
}
