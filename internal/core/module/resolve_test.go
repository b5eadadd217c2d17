package module_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/core/module"
)

// platform takes specs of definitions, and whole ModuleSettings, by name.
func platform(t *testing.T, definitions, settings map[string]string, running ...string) module.Platform {
	t.Helper()
	p := module.Platform{Definitions: map[string]*modules.ModuleDefinition{}, Settings: map[string]*modules.ModuleSettings{}, Running: sets.New(running...)}
	for name, spec := range definitions {
		p.Definitions[name] = define(t, name, spec)
	}
	for name, text := range settings {
		p.Settings[name] = parse[*modules.ModuleSettings](t, text)
	}
	return p
}

type byName = map[string]string

const on, off = "spec: {enabled: true}", "spec: {enabled: false}"

var chain = byName{"a": "{}", "b": "requires: [a]", "c": "requires: [b]"}

func enabled(all module.Decisions) sets.Set[string] {
	names := sets.New[string]()
	for name, d := range all {
		if d.Enabled {
			names.Insert(name)
		}
	}
	return names
}

func TestResolve(t *testing.T) {
	const wrong = "spec: {enabled: %t, settings: {x: 1}}"
	for name, tc := range map[string]struct {
		definitions, settings byName
		running, want         []string
		errs                  byName
	}{
		"defaults hold":                           {definitions: byName{"a": "enabledByDefault: true", "b": "{}"}, running: []string{"b"}, want: []string{"a"}},
		"a module without a definition is off":    {settings: byName{"a": on}, running: []string{"a"}},
		"a whole chain comes on at once":          {definitions: chain, settings: byName{"a": on, "b": on, "c": on}, want: []string{"a", "b", "c"}},
		"and goes off at once":                    {definitions: chain, running: []string{"a", "b", "c"}},
		"an unmet requirement reaches up a chain": {definitions: chain, settings: byName{"b": on, "c": on}, errs: byName{"b": "a, which is off", "c": "b, which is off"}},
		"a running module holds a chain on": {
			definitions: chain, settings: byName{"a": off, "b": off, "c": on}, running: []string{"a", "b", "c"}, want: []string{"a", "b", "c"},
			errs: byName{"a": "required by b", "b": "required by c"},
		},
		"of one coming on and its requirement going off, the first yields": {
			definitions: chain, settings: byName{"a": off, "b": on}, running: []string{"a"}, errs: byName{"b": "which is off"},
		},
		"a new requirement stops nothing that runs": {
			definitions: byName{"b": "requires: [a]"}, settings: byName{"b": on}, running: []string{"b"}, want: []string{"b"}, errs: byName{"b": "no ModuleDefinition"},
		},
		"wrong settings switch nothing on or off": {
			definitions: byName{"a": "{}", "b": "{}"}, settings: byName{"a": fmt.Sprintf(wrong, true), "b": fmt.Sprintf(wrong, false)},
			running: []string{"b"}, want: []string{"b"}, errs: byName{"a": "settings.x", "b": "settings.x"},
		},
		"the last accepted switch beats the default": {
			definitions: byName{"a": "enabledByDefault: true"}, settings: byName{"a": fmt.Sprintf(wrong, true) + "\nstatus: {lastAccepted: {enabled: false}}"}, errs: byName{"a": "settings.x"},
		},
		"a broken definition leaves its module running": {
			definitions: byName{"a": "configMap: {name: A}", "b": "requires: [a]"}, settings: byName{"a": off, "b": on}, running: []string{"a"}, want: []string{"a", "b"}, errs: byName{"a": "configMap.name"},
		},
		"a circle":              {definitions: byName{"a": "requires: [b]", "b": "requires: [a]", "c": "requires: [a]"}, errs: byName{"a": "a requires b requires a", "b": "circle"}},
		"one ConfigMap for two": {definitions: byName{"a": "{}", "b": "configMap: {name: a-settings}"}, errs: byName{"b": "the module a has this ConfigMap"}},
	} {
		t.Run(name, func(t *testing.T) {
			all := platform(t, tc.definitions, tc.settings, tc.running...).Resolve(t.Context())
			if got := enabled(all); !got.Equal(sets.New(tc.want...)) {
				t.Errorf("%v are on, want %v", sets.List(got), tc.want)
			}
			for name, d := range all {
				expect(t, append(d.Errs(), d.DefinitionErrs...), tc.errs[name])
			}
		})
	}
}

func TestReviews(t *testing.T) {
	ctx, p := t.Context(), platform(t, chain, byName{"a": on, "b": on, "gone": on})
	expect(t, p.ReviewSettings(ctx, "a", nil), "a is required by b")
	expect(t, p.ReviewSettings(ctx, "b", nil), "")
	expect(t, p.ReviewSettings(ctx, "gone", nil), "")
	expect(t, p.ReviewRemoval(ctx, "a"), "a is required by b")
	expect(t, p.ReviewRemoval(ctx, "b"), "")
	errs, _ := p.ReviewDefinition(ctx, define(t, "a", "configMap: {name: c-settings}"))
	expect(t, errs, "the module c has this ConfigMap")
	errs, ofSettings := p.ReviewDefinition(ctx, define(t, "gone", "requires: [c]"))
	expect(t, errs, "")
	expect(t, ofSettings, "c, which is off")
}

// Whatever is stored, no module runs without its requirements, and a second pass changes nothing.
// And an edit of a sound platform is admitted exactly if the controller then finds no error.
func TestRandomEdits(t *testing.T) {
	random, refusals := rand.New(rand.NewPCG(1, 5)), 0
	for range 12 {
		definitions := byName{}
		for i := range 5 {
			requires := ""
			for j := range i {
				if random.IntN(3) == 0 {
					requires += fmt.Sprintf("m%d,", j)
				}
			}
			definitions[fmt.Sprint("m", i)] = "requires: [" + requires + "]"
		}
		p, sound := platform(t, definitions, nil), true
		for range 30 {
			name, next := fmt.Sprint("m", random.IntN(5)), parse[*modules.ModuleSettings](t, []string{on, on, off}[random.IntN(3)])
			refused := len(p.ReviewSettings(t.Context(), name, next)) > 0
			p.Settings[name] = next
			all, wasSound := p.Resolve(t.Context()), sound
			p.Running, sound = enabled(all), true
			for name, d := range all {
				sound = sound && len(d.Errs()) == 0
				if d.Enabled && !p.Running.HasAll(p.Definitions[name].Spec.Requires...) {
					t.Fatalf("%s runs with only %v of %v", name, sets.List(p.Running), definitions)
				}
			}
			if again := enabled(p.Resolve(t.Context())); !again.Equal(p.Running) {
				t.Fatalf("%v became %v", sets.List(p.Running), sets.List(again))
			}
			if wasSound && refused == sound {
				t.Fatalf("refused is %t for %s, and sound is %t", refused, name, sound)
			} else if wasSound && refused {
				refusals++
			}
		}
	}
	if refusals < 5 {
		t.Errorf("only %d edits were refused", refusals)
	}
}
