package validator_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/souk-project/souk/internal/ui/validator"
)

const (
	head = "apiVersion: ui.platform-mesh.io/v1alpha1\nkind: ContentConfiguration\n"
	good = `{"name": "a", "luigiConfigFragment": {"data": {"nodes": []}}}`
)

func TestCheckFile(t *testing.T) {
	for name, tc := range map[string]struct {
		source  string
		checked int
		want    []string
	}{
		"bare.json":    {good, 1, nil},
		"bare":         {"name: 1\n", 1, []string{"1:1 luigiConfigFragment: is required", "1:7 name: must be a string"}},
		"several.yaml": {good + "\n---\n" + strings.Replace(good, "[]", "1", 1), 2, []string{"3:57 luigiConfigFragment.data.nodes: must be an array"}},
		"empty.yaml":   {"", 1, []string{"1:1 the document is empty"}},
		"large.json":   {good + strings.Repeat(" ", 512<<10), 1, []string{"1:1 the document is larger than the limit of 512 KiB"}},
		"other.yaml":   {"apiVersion: v1\nkind: Secret\n", 0, []string{"1:1 warning there is no ContentConfiguration"}},
		"block.yaml": {
			"kind: Secret\n---\n" + head + "spec:\n  inlineConfiguration:\n    contentType: yaml\n    content: |\n      name: a\n      luigiConfigFragment: []\n",
			1, []string{"10:28 luigiConfigFragment: must be an object, not an array"},
		},
		"list.json": {
			`{"kind": "List", "items": [{"apiVersion": "old/v1", "kind": "ContentConfiguration", "spec": {"inlineConfiguration":` + "\n" +
				`{"contentType": "json", "content": "{\"name\": \"a\",\n}"}}}]}`,
			1, []string{"1:43 warning items[0].apiVersion: Souk serves", "2:53 not valid JSON: remove this trailing comma"},
		},
		"no-source.yaml": {head + "spec: {}", 1, []string{"3:7 spec: set inlineConfiguration or remoteConfiguration"}},
		"remote.yaml":    {head + "spec: {remoteConfiguration: {url: x}}", 1, []string{"3:29 warning spec.remoteConfiguration: remote content is not fetched"}},
		"unquoted.yaml":  {head + "spec: {inlineConfiguration: {content: {}}}", 1, []string{"3:39 spec.inlineConfiguration.content: must be the document as a string"}},
		"null.yaml":      {head + "spec: {remoteConfiguration: ~, inlineConfiguration: {contentType: json, content: '" + good + "'}}", 1, nil},
		"enums.yaml": {
			head + "spec:\n remoteConfiguration:\n  url: x\n  contentType: xml\n  authentication: {type: Digest}",
			1, []string{"5:3 warning", "6:16 spec.remoteConfiguration.contentType: must be json", "7:26 spec.remoteConfiguration.authentication.type: must be Bearer"},
		},
		"labels.yaml": {
			head + "metadata: {labels: {ui.platform-mesh.io/content-for: x}}\nspec: {inlineConfiguration: {contentType: JSON, content: '" + good + "'}}",
			1, []string{"3:20 warning metadata.labels: no tenant gets this", "4:43 spec.inlineConfiguration.contentType: must be json or yaml"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, source := range []string{tc.source, "\ufeff" + strings.ReplaceAll(tc.source, "\n", "\r\n")} {
				checked, problems := validator.CheckFile(name, []byte(source))
				var got []string
				for i, p := range problems {
					text := fmt.Sprintf("%d:%d %s%s", p.Line, p.Column, map[bool]string{true: "warning "}[p.Warning], p.Detail())
					if i < len(tc.want) && strings.HasPrefix(text, tc.want[i]) {
						text = tc.want[i]
					}
					got = append(got, text)
				}
				if diff := cmp.Diff(tc.want, got); diff != "" || checked != tc.checked {
					t.Errorf("checked %d; the starts of the problems (-want +got):\n%s", checked, diff)
				}
			}
		})
	}
}

func FuzzCheckFile(f *testing.F) {
	f.Add([]byte(head + "metadata: {labels: {a: b}}\nspec:\n  remoteConfiguration: {url: 'https://a'}\n  inlineConfiguration:\n    contentType: yaml\n    content: \"name: \\u0041\"\n---\n" + good))
	f.Add([]byte("name: a\nluigiConfigFragment: {data: {texts: [], nodes: [{urlSuffix: a, entityType: b, defineEntity: {id: c}, children: [{}]}]}}"))
	f.Fuzz(func(t *testing.T, source []byte) {
		_, problems := validator.CheckFile("file", source)
		for _, p := range problems {
			if p.Line < 1 || p.Column < 1 || p.Message == "" {
				t.Fatalf("a problem lacks its place or message: %v", p)
			}
		}
	})
}
