package plugin_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	"github.com/souk-project/souk/internal/plugins/plugin"
)

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

const options = `options:
- {name: url, type: string, regex: "^https://"}
- {name: auth.token, type: secret}
- {name: raw, type: string, allowRawText: true}
- {name: count, type: int, default: 1}
- {name: flag, type: bool, default: false}
- {name: hosts, type: list, regex: "^[a-z]+$"}
- {name: labels, type: map}`

func definition(t *testing.T, text string, central bool) *plugin.Definition {
	t.Helper()
	d, err := plugin.Compile(decode[plugins.PluginDefinitionSpec](t, text), central)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestResolve(t *testing.T) {
	const secret = "valueFrom: {secret: {name: s, key: k}}"
	// An outcome that starts with { is the values, and any other a part of the error. That for a Plugin is the same unless it is given.
	for _, c := range []struct{ given, admin, own string }{
		{"", `{"count":1,"flag":false}`, ""},
		{"{name: count, value: 9007199254740993}, {name: flag, value: true}", `{"count":9007199254740993,"flag":true}`, ""},
		{"{name: auth.token, " + secret + "}", `{"auth":{"token":"text"},"count":1,"flag":false}`, ""},
		{"{name: url, value: 'https://a,count=2'}", `{"count":1,"flag":false,"url":"https://a,count=2"}`, ""},
		{`{name: raw, value: "a\n{{ b }}"}`, `{"count":1,"flag":false,"raw":"a\n{{ b }}"}`, ""},
		{"{name: image.tag, value: 2}", "[image.tag]: the definition has no such option", `{"count":1,"flag":false,"image":{"tag":2}}`},
		{"{name: auth, value: {token: a}}", "[auth]: the definition has no such option", "[auth.token]: it lies within auth"},
		{"{name: count.x, value: 1}", "[count.x]: the definition has no such option", "[count.x]: it lies within count"},
		{`{name: labels, value: {a: ["b\u2028c"]}}`, "no line break", `{"count":1,"flag":false,"labels":{"a":["b\u2028c"]}}`},
		{`{name: labels, value: {"{{a": b}}`, "no line break", `{"count":1,"flag":false,"labels":{"{{a":"b"}}`},
		{"{name: count, value: 1.5}", "[count]: it must be an int", ""},
		{"{name: flag, value: 'true'}", "[flag]: it must be a bool", ""},
		{"{name: hosts, value: a}", "[hosts]: it must be a list", ""},
		{"{name: hosts, value: [a, [B]]}", "[hosts]: it must match", ""},
		{"{name: hosts, value: [null]}", "[hosts]: it must match", ""},
		{"{name: labels, value: []}", "[labels]: it must be a map", ""},
		{"{name: url, value: 'ftp://a'}", "[url]: it must match ^https://", ""},
		{"{name: url, value: 'https://" + strings.Repeat("a", 8192) + "'}", "limit of 8 KiB", ""},
		{"{name: url}", "either value or valueFrom", ""},
		{"{name: url, value: 'https://a', " + secret + "}", "either value or valueFrom", ""},
		{"{name: count, " + secret + "}", "valueFrom gives only text", ""},
		{"{name: auth.token, value: a}", "this option is a secret", ""},
		{"{name: raw, valueFrom: {secret: {namespace: other, name: s, key: k}}}", `{"count":1,"flag":false,"raw":"text"}`, "only be this object's own"},
	} {
		for namespace, want := range map[string]string{"": c.admin, "own": c.own} {
			if want == "" {
				want = c.admin
			}
			values, err := definition(t, options, namespace == "").Resolve(decode[[]plugins.OptionValue](t, "["+c.given+"]"), namespace)
			got := fmt.Sprint(err)
			if err == nil {
				text, _ := json.Marshal(values.Tree([]string{"text"}))
				got = string(text)
			}
			if !strings.Contains(got, want) {
				t.Errorf("%s in %q: got %s, want %s", c.given, namespace, got, want)
			}
		}
	}
}

func TestCompileNamesEachFault(t *testing.T) {
	_, err := plugin.Compile(decode[plugins.PluginDefinitionSpec](t, `options: [
  {name: a.b.c, type: int}, {name: a, type: map}, {name: ab, type: string, regex: "["}, {name: s, type: secret, default: x}, {name: t, type: string, regex: x, default: z},
  {name: u, type: string, regex: "^[a-z]{1,253}$"}, {name: v, type: string, regex: "(abcdefghij){1000}"}]`), true)
	lines := strings.Split(fmt.Sprint(err), "\n")
	want := []string{"spec.options[a.b.c]: it lies within the option a,", "spec.options[ab].regex", "spec.options[s].default: a secret", "spec.options[t].default: it must match x", "spec.options[v].regex: with its repetitions"}
	if len(lines) != len(want) {
		t.Fatal(err)
	}
	for i := range want {
		if !strings.HasPrefix(lines[i], want[i]) {
			t.Errorf("got %s, want %s", lines[i], want[i])
		}
	}
}

func TestSecretText(t *testing.T) {
	values, err := definition(t, options, true).Resolve(decode[[]plugins.OptionValue](t, `[
  {name: auth.token, valueFrom: {secret: {name: s, key: k}}}, {name: raw, valueFrom: {secret: {name: s, key: k}}}]`), "")
	if err != nil || values.Secrets[0].Namespace != "default" {
		t.Fatal(values, err)
	}
	for _, c := range []struct {
		option      int
		data, want  string
		isWantError bool
	}{
		{0, "\ufeff hush \r\n \r\n", " hush ", false},
		{0, "hush\nimage: evil", "no line break", true},
		{0, "hush\xff", "UTF-8", true},
		{1, "hush\nhush\n", "hush\nhush\n", false},
	} {
		got, err := values.Secrets[c.option].Text([]byte(c.data))
		if message := fmt.Sprint(err); c.isWantError && (!strings.Contains(message, c.want) || strings.Contains(message, "hush")) || !c.isWantError && got != c.want {
			t.Errorf("%q: got %q, %v", c.data, got, err)
		}
	}
}

// Whatever names and values are accepted, each value is found whole under its own name, and there is no other.
func TestNoValueSetsAnother(t *testing.T) {
	random, accepted := rand.New(rand.NewPCG(1, 2)), 0
	samples := []any{"a.b=c,d=e", "x\nb: y", int64(7), true, []any{"a"}, map[string]any{"a": "b"}, map[string]any{"a.b": map[string]any{"c": "d"}}}
	for range 5000 {
		want := map[string]any{}
		for range 1 + random.IntN(4) {
			keys := make([]string, 1+random.IntN(3))
			for i := range keys {
				keys[i] = []string{"a", "b", "ab"}[random.IntN(3)]
			}
			want[strings.Join(keys, ".")] = samples[random.IntN(len(samples))]
		}
		var given []plugins.OptionValue
		overlap := false
		for name, value := range want {
			raw, _ := json.Marshal(value)
			given = append(given, plugins.OptionValue{Name: plugins.OptionName(name), Value: &apiextensionsv1.JSON{Raw: raw}})
			for other := range want {
				overlap = overlap || strings.HasPrefix(other, name+".")
			}
		}
		values, err := definition(t, "{}", false).Resolve(given, "own")
		if overlap != (err != nil) {
			t.Fatalf("%v: %v", want, err)
		} else if overlap {
			continue
		}
		accepted++
		tree := values.Tree(nil)
		for name, value := range want {
			if got, _, _ := unstructured.NestedFieldNoCopy(tree, strings.Split(name, ".")...); !reflect.DeepEqual(got, value) {
				t.Fatalf("%v: %s is %v", want, name, got)
			}
			unstructured.RemoveNestedField(tree, strings.Split(name, ".")...)
		}
		if rest, _ := json.Marshal(tree); strings.Trim(string(rest), `{}":,ab`) != "" {
			t.Fatalf("%v leaves %s", want, rest)
		}
	}
	if accepted < 1000 {
		t.Errorf("only %d cases had no overlap", accepted)
	}
}

func TestParse(t *testing.T) {
	d := definition(t, options, false)
	for _, c := range []struct{ name, text, want string }{
		{"url", "true", `"true"`}, {"count", " 12 ", "12"}, {"flag", "true", "true"}, {"hosts", "- a\r\n- b", `["a","b"]`}, {"labels", "{a: 1}", `{"a":1}`},
		{"free", "12", "12"}, {"free", "012", `"012"`}, {"free", "1.10", `"1.10"`}, {"free", "no", `"no"`}, {"free", "{{ a }}", `"{{ a }}"`}, {"free", "", `""`},
		{"count", "1.5", "count: it must be an int"}, {"hosts", "a", "hosts: it must be a list"}, {"labels", "{a: 1, a: 2}", "labels: it must be a map"}, {"free", "[a", "free: it must be a list"},
	} {
		value, err := d.Parse(plugins.OptionName(c.name), c.text)
		if err == nil && string(value.Raw) != c.want || err != nil && !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%s=%s: got %v, %v", c.name, c.text, value, err)
		}
	}
}

func TestNamesAreValidDistinctAndStable(t *testing.T) {
	long := strings.Repeat("a", 41) + "-" + strings.Repeat("b", 11)
	seen := map[string]bool{}
	for limit, names := range map[int][]string{
		63: {plugin.Namespace("acme", "one"), plugin.Namespace("acme", "two"), plugin.Namespace(long+long, "three")},
		53: {plugin.AdminRelease("one", long, "d"), plugin.AdminRelease("two", long, "d"), plugin.AdminRelease("one", long, "e"), plugin.PresetPlugin(long, "x"), plugin.PresetPlugin(long, "y"), plugin.PresetPlugin("a", "b.c"), plugin.PresetPlugin("a", "b-c")},
	} {
		for _, name := range names {
			if len(name) > limit || len(validation.IsDNS1123Label(name)) > 0 || seen[name] {
				t.Errorf("%s is too long, invalid or taken", name)
			}
			seen[name] = true
		}
	}
	// Releases are stored under these.
	if got := plugin.Namespace("acme", "one") + " " + plugin.AdminRelease("one", "alerts", "d") + " " + plugin.PresetPlugin("a", "b.c"); got != "org-acme-79b2a602ce alerts-2c23f3aa0c a-b-c-3ea3bbb603" {
		t.Errorf("the names have changed: %s", got)
	}
}
