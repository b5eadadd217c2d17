package module_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/core/module"
)

func TestAccept(t *testing.T) {
	const code, online = "eval.lmeval.allowCodeExecution", "eval.lmeval.allowOnline"
	d := sample(t)
	for _, tc := range []struct {
		spec, fails string
		data        map[string]string
	}{
		{spec: "{}"},
		{spec: "{version: 3, settings: {eval: {lmeval: {}}}}"},
		{spec: "{version: 3, settings: {eval: {lmeval: {allowOnline: null}}}}"},
		{spec: "{version: 3, settings: {eval: {lmeval: {allowOnline: false}}}}", data: map[string]string{online: "false"}},
		{spec: "{version: 2, settings: {lmeval: {allowOnline: true}}}", data: map[string]string{online: "true"}},
		{spec: "{version: 1, settings: {codeExecution: true, network: offline}}", data: map[string]string{code: "true", online: "false"}},
		{spec: "{settings: {network: online}}", data: map[string]string{online: "true"}},
		{spec: "{version: 1, settings: {network: maybe}}", fails: `spec.settings.network: Unsupported value: "maybe"`},
		{spec: "{version: 3, settings: {eval: {lmeval: {allowOnline: 'true'}}}}", fails: "spec.settings." + online + ": Invalid value: must be of type boolean, not string"},
		{spec: "{version: 3, settings: {eval: {lmeval: {allowonline: true}}}}", fails: `no such setting; did you mean "` + online + `"?`},
		{spec: "{version: 3, settings: {" + online + ": true}}", fails: "nest it"},
		{spec: "{settings: {eval: {}}}", fails: "spec.version: Required value: without it, the settings are read as version 1"},
		{spec: "{version: 4}", fails: "spec.version: Invalid value: 4: the newest version of trustyai is 3"},
		{spec: "{settings: {a: " + strings.Repeat("b", module.MaxSettingsSize) + "}}", fails: "64 KiB"},
		{spec: "{devFlags: {manifests: [{uri: 'oci://a/b'}]}}", fails: "spec.devFlags.manifests[0].version"},
	} {
		t.Run(tc.spec[:min(len(tc.spec), 80)], func(t *testing.T) {
			got, errs := d.Accept(t.Context(), parse[modules.ModuleSettingsSpec](t, tc.spec))
			expect(t, errs, tc.fails)
			if tc.fails != "" {
				return
			}
			if data := d.Data(got); got.Version != 3 || len(data)+len(tc.data) > 0 && !cmp.Equal(data, tc.data) {
				t.Errorf("got version %d and %v, want 3 and %v", got.Version, data, tc.data)
			}
		})
	}
}

const everyType = `{type: object, required: [name], x-kubernetes-validations: [{rule: "self.low <= self.high", message: low must not exceed high}], properties: {
  name: {type: string}, low: {type: integer, default: 1}, high: {type: integer, default: 5}, ratio: {type: number},
  group: {type: object, default: {flag: true}, properties: {flag: {type: boolean}, list: {type: array, items: {type: string}}}},
  labels: {type: object, additionalProperties: {type: string}}}}`

func TestRulesSeeDefaultsThatTheConfigMapLacks(t *testing.T) {
	d := compile(t, define(t, "a", "versions: [{version: 1, schema: "+everyType+"}]"))
	for spec, fails := range map[string]string{
		"{enabled: false}":              "",
		"{enabled: true}":               "spec.settings.name: Required",
		"{settings: {name: a, low: 5}}": "",
		"{settings: {name: a, low: 6}}": "low must not exceed high",
	} {
		got, errs := d.Accept(t.Context(), parse[modules.ModuleSettingsSpec](t, spec))
		expect(t, errs, fails)
		if d.Data(got)["high"] != "" {
			t.Errorf("%s: a default is in the ConfigMap", spec)
		}
	}
	if flag, err := d.Lookup("group.flag"); err != nil || flag.Default != true {
		t.Errorf("the group's default gives %v, %v", flag.Default, err)
	}
}

// What is typed comes out in the ConfigMap as it was, whatever else is set, and through a migration.
func TestTextSurvives(t *testing.T) {
	d := compile(t, define(t, "a", fmt.Sprintf("versions: [{version: 1, schema: %[1]s}, {version: 2, schema: %[1]s, migration: {cel: %q}}]",
		everyType, "settings.move('group', 'away.group').move('away.group', 'group')")))
	texts := map[string][]string{
		"name": {"", "true", "007", "a,b", "<é>\n\"", "null"}, "high": {"9223372036854775807", "9007199254740993", "1"}, "ratio": {"0", "0.25", "-1.5"},
		"group.flag": {"true", "false"}, "group.list": {"[]", `["a,b","<"]`}, "labels": {"{}", `{"a.b/c":"d"}`},
	}
	random := rand.New(rand.NewPCG(5, 5))
	for range 300 {
		values, want := module.Values{}, map[string]string{}
		for _, setting := range d.Settings() {
			if choices := texts[setting.Key]; choices != nil && (setting.Key == "name" || random.IntN(2) == 0) {
				want[setting.Key] = choices[random.IntN(len(choices))]
				values = module.With(values, setting.Key, setting.Parse(want[setting.Key]))
			}
		}
		got, errs := d.Accept(t.Context(), modules.ModuleSettingsSpec{Settings: module.Encode(values)})
		if diff := cmp.Diff(want, d.Data(got)); diff != "" || len(errs) > 0 {
			t.Fatal(diff, errs)
		}
	}
}

func TestMigrationsAreBoundedAndChecked(t *testing.T) {
	const ten = "[0,1,2,3,4,5,6,7,8,9]"
	loops := func(depth int, body string) string {
		return strings.Repeat(ten+".map(x, ", depth) + body + strings.Repeat(")", depth)
	}
	for cel, fails := range map[string]string{
		"settings.set('b', settings.a.split(','))":                         "",
		"{'b': " + loops(9, "x") + "}":                                     "cost limit",
		"{'b': " + loops(4, "settings.unset('a')") + "}":                   "cost limit",
		"{'b': [settings.a]" + strings.Repeat(".map(x, [x, x])", 40) + "}": "64 KiB",
		"settings.set('b', settings.missing)":                              "no such key",
		"settings.set('b', duration('1s'))":                                "convert it",
		"{'b': 1.0 / 0.0}":                                                 "finite",
		"{1: 2}":                                                           "must be strings",
		"settings.a":                                                       "not the new settings",
		"settings.move('a', 'c')":                                          "do not fit version 2 (spec.settings.c: Forbidden",
	} {
		quoted, _ := json.Marshal(cel)
		const schema = "{type: object, properties: {a: {type: string}, b: {type: array, items: {type: string}}}}"
		d := compile(t, define(t, "a", fmt.Sprintf("versions: [{version: 1, schema: %[1]s}, {version: 2, schema: %[1]s, migration: {cel: %s}}]", schema, quoted)))
		_, errs := d.Accept(t.Context(), parse[modules.ModuleSettingsSpec](t, "settings: {a: 'p,q'}"))
		expect(t, errs, fails)
	}
}

func TestDevFlagsReplaceOnlyTheSource(t *testing.T) {
	got := sample(t).Chart(parse[modules.ModuleSettingsSpec](t, "devFlags: {manifests: [{uri: 'oci://a/b:1'}]}"))
	if got.URI != "oci://a/b:1" || got.Namespace != "opendatahub" || string(got.Values.Raw) != `{"replicas":2}` {
		t.Errorf("got %+v", got)
	}
}
