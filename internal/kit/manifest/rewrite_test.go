package manifest_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/souk-project/souk/internal/kit/manifest"
)

// rename moves spec.old to spec.new in each object of kind A.
func rename(obj *unstructured.Unstructured) error {
	if spec, _ := obj.Object["spec"].(map[string]any); obj.GetKind() == "A" && spec["old"] != nil {
		spec["new"], spec["v"] = spec["old"], int64(2)
		delete(spec, "old")
	}
	return nil
}

func TestRewrite(t *testing.T) {
	const (
		before = "kind: A\nspec:\n  v: 1\n  old: x\n"
		after  = "kind: A\nspec:\n  v: 2\n  new: x\n"
		other  = "# mine\n\nkind:   B\nspec: {old: 010}  # odd\n\n"
	)
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	for name, tc := range map[string]struct{ in, out, fails string }{
		"other documents stay":    {in: "---\n" + other + "--- # next\n" + before + "...\n---\n- 1\n---\n", out: "---\n" + other + "--- # next\n" + after + "...\n---\n- 1\n---\n"},
		"a BOM and CRLF":          {in: "\ufeff" + crlf(other+"---\n"+before), out: "\ufeff" + crlf(other+"---\n"+after)},
		"UTF-16":                  {in: "\xff\xfe" + strings.Join(strings.Split(before, ""), "\x00") + "\x00", out: after},
		"a directive":             {in: "%YAML 1.2\n---\n" + before, out: "%YAML 1.2\n---\n" + after},
		"no last newline":         {in: strings.TrimSpace(before), out: after},
		"dashes inside a text":    {in: "kind: B\na: |\n  ---\n  " + "kind: A\n", out: "kind: B\na: |\n  ---\n  kind: A\n"},
		"a List":                  {in: "kind: List\nitems:\n  - kind: A # one\n    spec: {v: 1, old: x}\n", out: "kind: List\nitems:\n  - kind: A # one\n    spec: {v: 2, new: x}\n"},
		"comments":                {in: "# top\nkind: A\nspec:\n  v: 1 # first\n  # why\n  old: x # because\n  z: 'q'\n", out: "# top\nkind: A\n# why\n# old: because\nspec:\n  v: 2 # first\n  z: 'q'\n  new: x\n"},
		"what kubectl would read": {in: "kind: A\nspec:\n  v: 1\n  a: yes\n  old: ['no', on, 9007199254740993]\n", out: "kind: A\nspec:\n  v: 2\n  a: yes\n  new:\n    - \"no\"\n    - true\n    - 9007199254740993\n"},
		"a stream of JSON": {
			in:  `{"kind":"B"} {"kind":"A","spec":{"old":"<"}}` + "\n",
			out: "{\"kind\":\"B\"} {\n  \"kind\": \"A\",\n  \"spec\": {\n    \"new\": \"<\",\n    \"v\": 2\n  }\n}\n",
		},
		"an alias of what changes": {in: "kind: A\nspec: &s {v: 1, old: x}\ncopy: *s\n", fails: "write those values out"},
		"a repeated key":           {in: other + "---\nkind: A\nkind: A\n", fails: "line 8"},
		"broken syntax":            {in: before + "---\na: b: c\n", fails: "line 6"},
		"a tab":                    {in: before + "---\na:\n\tb: c\n", fails: "tab"},
		"Latin-1":                  {in: "a: \xe9", fails: "UTF-8"},
	} {
		t.Run(name, func(t *testing.T) {
			files, err := manifest.Files{{Content: []byte(tc.in)}}.Rewrite(rename)
			got := files[0].Content
			if string(got) != tc.out || (err == nil) != (tc.fails == "") || (err != nil && !strings.Contains(err.Error(), tc.fails)) {
				t.Errorf("got %q, %v\nwant %q, %q", got, err, tc.out, tc.fails)
			}
		})
	}
}

func TestSaveKeepsModeAndLink(t *testing.T) {
	file, link := filepath.Join(t.TempDir(), "file"), filepath.Join(t.TempDir(), "link")
	if os.WriteFile(file, nil, 0o400) != nil || os.Symlink(file, link) != nil {
		t.Fatal("cannot make the files")
	}
	if err := (manifest.File{Name: link, Content: []byte("new")}).Save(); err != nil {
		t.Fatal(err)
	}
	content, _ := os.ReadFile(file)
	if info, err := os.Stat(file); err != nil || string(content) != "new" || info.Mode().Perm() != 0o400 {
		t.Errorf("got %q, %v, %v", content, info, err)
	}
}
