package lifecycle

import (
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func TestAnEarlierTryDecidesOnlyWhetherAModuleWasOn(t *testing.T) {
	backup := func(spec string) *Backup {
		b, obj := &Backup{}, &unstructured.Unstructured{}
		if spec != "" {
			if err := yaml.Unmarshal([]byte("{kind: ModuleSettings, metadata: {name: ui}, spec: "+spec+"}"), &obj.Object); err != nil {
				t.Fatal(err)
			}
			b.Items = []Item{{Resource: "modulesettings", Object: obj}}
		}
		return b
	}
	for _, c := range []struct {
		earlier, live, want string
		added               int
	}{
		{"{enabled: true, settings: {a: 1}}", "{enabled: false, settings: {a: 2}}", "{enabled: true, settings: {a: 2}}", 0},
		{"{settings: {a: 1}}", "{enabled: false, settings: {a: 1}}", "{settings: {a: 1}}", 0},
		{"{enabled: false}", "{enabled: false}", "{enabled: false}", 0},
		{"{enabled: false}", "{enabled: true}", "{enabled: true}", 0},
		{"", "{enabled: false}", "", 0},
		{"", "{enabled: false, settings: {a: 2}}", "{settings: {a: 2}}", 0},
		{"", "{enabled: true}", "{enabled: true}", 0},
		{"{enabled: true}", "", "{enabled: true}", 1},
	} {
		got, want := backup(c.live), backup(c.want).Items
		added := got.merge(backup(c.earlier))
		if added != c.added || len(got.Items) != len(want) || (len(want) > 0 && !reflect.DeepEqual(got.Items, want)) {
			t.Errorf("%+v: added %d, and got %v", c, added, got.Items)
		}
	}
}
