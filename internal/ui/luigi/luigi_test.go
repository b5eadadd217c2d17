package luigi_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/souk-project/souk/internal/kit/document"
	"github.com/souk-project/souk/internal/ui/luigi"
)

// withData puts YAML, which starts on line 2, under luigiConfigFragment.data.
func withData(data string) []byte {
	return []byte("{name: test, luigiConfigFragment: {data: {\n" + data + "}}}")
}

func texts(problems document.Problems) []string {
	var lines []string
	for _, p := range problems {
		lines = append(lines, strings.Replace(p.String(), "luigiConfigFragment.data.", "", 1))
	}
	return lines
}

func TestProblems(t *testing.T) {
	for name, tc := range map[string]struct {
		source           []byte
		errors, warnings []string
	}{
		"no nodes at all is fine": {source: withData("nodes: []")},
		"the portal's own keys are known": {
			source: withData("nodes: [{globalNav: true, viewUrl: /x, clientPermissions: {urlParameters: {any: {read: true}}}, context: {anything: null}}]"),
		},
		"all errors come together, in order": {
			source: withData("texts: [{locale: ''}],\nnodes: [{order: first, label: 1,\nhideFromNav: no, icon: ~, children: [{category: {order: 1.5}}, {category: []}]}]"),
			errors: []string{
				"line 2, column 9: texts[0].textDictionary: is required; add it",
				"line 3, column 17: nodes[0].order: must be a number, not a string",
				"line 3, column 31: nodes[0].label: must be a string, not a number; put it in quotes",
				"line 4, column 14: nodes[0].hideFromNav: must be a boolean, not a string; write true or false, without quotes",
				"line 4, column 24: nodes[0].icon: must be a string, not null; give it a value, or leave it out",
				"line 4, column 57: nodes[0].children[0].category.order: must be an integer, not a number",
				"line 4, column 75: nodes[0].children[1].category: must be a string or an object, not an array",
			},
		},
		"unknown keys get the likely spelling": {
			source: withData("nodes: [{lable: a,\npathsegment: b,\nsomethingNew: c}]"),
			warnings: []string{
				`line 2, column 10: nodes[0].lable: unknown key, kept as it is; did you mean "label"?`,
				`line 3, column 1: nodes[0].pathsegment: unknown key, kept as it is; did you mean "pathSegment"?`,
				"line 4, column 1: nodes[0].somethingNew: unknown key, kept as it is",
			},
		},
		"texts need a default locale": {
			source:   withData("nodes: [], texts: [{locale: en, textDictionary: {}}]"),
			warnings: []string{`line 2, column 19: texts: there is no default locale, without which the portal can fail; add an item with locale ""`},
		},
		"a hostile key is quoted": {
			source:   withData(`nodes: [], "\e[2J": 1`),
			warnings: []string{`line 2, column 12: luigiConfigFragment.data["\x1b[2J"]: unknown key, kept as it is`},
		},
		"empty":         {source: []byte("# nothing\n"), errors: []string{"line 1, column 1: the document is empty; it needs name and luigiConfigFragment"}},
		"not an object": {source: []byte("<html>"), errors: []string{"line 1, column 1: must be an object, not a string"}},
		"two documents": {
			source: append(withData("nodes: []"), "\n---\nname: b"...),
			errors: []string{"line 4, column 1: a second YAML document starts here; content is one document"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			report := luigi.Check(tc.source, document.YAML, "")
			if diff := cmp.Diff([][]string{tc.errors, tc.warnings}, [][]string{texts(report.Problems.Errors()), texts(report.Problems.Warnings())}); diff != "" {
				t.Errorf("errors and warnings (-want +got):\n%s", diff)
			}
			if (report.Result == "") != (len(tc.errors) > 0) {
				t.Errorf("got the result %q", report.Result)
			}
		})
	}
}

func TestURLSuffix(t *testing.T) {
	const nodes = `nodes: [{urlSuffix: "//a?o={context.org}&b=<c>", url: old, children: [{urlSuffix: b}], compound: {children: [{urlSuffix: kept}]}}]`
	for publicURL, origin := range map[string]string{
		"https://example.com:8443/path/content.json?q=1": "https://example.com:8443",
		"http://user:password@example.com":               "http://example.com",
		"https://{context.org}.example.com/c.json":       "https://{context.org}.example.com",
	} {
		want := `{"name":"test","luigiConfigFragment":{"data":{"nodes":[{"children":[{"url":"` + origin + `/b"}],` +
			`"compound":{"children":[{"urlSuffix":"kept"}]},"url":"` + origin + `/a?o={context.org}&b=<c>"}]}}}`
		if got := luigi.Check(withData(nodes), document.YAML, publicURL).Result; got != want {
			t.Errorf("%s:\n got %s\nwant %s", publicURL, got, want)
		}
	}
	if got := luigi.Check(withData(nodes), document.YAML, "").Result; strings.Count(got, "urlSuffix") != 3 {
		t.Errorf("without a URL, nothing may be rewritten: %s", got)
	}
	if got := texts(luigi.Check(withData(nodes), document.YAML, "no URL").Problems); len(got) != 2 || !strings.Contains(got[0], "spec.remoteConfiguration.url") {
		t.Errorf("with a bad URL, got %v", got)
	}
	if got := luigi.Check(withData("nodes: []"), document.YAML, "no URL").Problems; len(got) > 0 {
		t.Errorf("a bad URL that is not needed gave %v", got)
	}
}

func TestEntityTypes(t *testing.T) {
	report := luigi.Check(withData(`nodeDefaults: {entityType: main}, nodes: [
{defineEntity: {id: a}, children: [{defineEntity: {id: b}}, {entityType: global, defineEntity: {id: top}}]},
{entityType: "main.a.b::compound"},
{entityType: main.acount},
{entityType: main.acount, defineEntity: {id: c}},
{entityType: elsewhere}]`), document.YAML, "")

	want := []string{"main.a", "main.a.b", "main.acount.c", "top"}
	if diff := cmp.Diff([][]string{want, want}, [][]string{report.Entities.Defined, luigi.DefinedBy(report.Result)}); diff != "" {
		t.Errorf("defined by the document, and by its result (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff([]string{
		`line 5, column 14: nodes[2].entityType: nothing visible defines the entity type "main.acount", so its nodes are not shown; did you mean "main.account"?`,
		`line 7, column 14: nodes[4].entityType: nothing visible defines the entity type "elsewhere", so its nodes are not shown`,
	}, texts(report.Entities.Undefined([]string{"main", "main.account"}))); diff != "" {
		t.Errorf("warnings (-want +got):\n%s", diff)
	}
}

func TestTheResultIsBounded(t *testing.T) {
	nodes := "nodes: [" + strings.Repeat("{urlSuffix: a},", 10_000) + "]"
	report := luigi.Check(withData(nodes), document.YAML, "https://"+strings.Repeat("a", 200))
	if got := texts(report.Problems); report.Result != "" || len(got) != 1 || !strings.Contains(got[0], "1024 KiB") {
		t.Errorf("got %d bytes, and %.200v", len(report.Result), got)
	}
}

func TestEntityTypesAreBounded(t *testing.T) {
	var nodes strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&nodes, "{entityType: %s%04d, defineEntity: {id: a}},", strings.Repeat("x", 100), i)
	}
	entities := luigi.Check(withData("nodes: ["+nodes.String()+"]"), document.YAML, "").Entities
	warnings := texts(entities.Undefined(nil))
	if len(entities.Defined) != 500 || len(warnings) != 500 {
		t.Fatalf("got %d definitions and %d warnings", len(entities.Defined), len(warnings))
	}
	if first, last := warnings[0], warnings[499]; !strings.Contains(first, "did you mean") || strings.Contains(last, "did you mean") {
		t.Errorf("suggestions must start, and stop when their budget is spent:\n%s\n%s", first, last)
	}
}
