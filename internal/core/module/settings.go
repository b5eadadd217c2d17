package module

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/api/equality"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
)

// VersionOf returns the version in which a spec's settings are written.
func VersionOf(spec modules.ModuleSettingsSpec) int32 { return cmp.Or(spec.Version, 1) }

// SameSpec compares the settings by their values, however those are spelled.
func SameSpec(a, b modules.ModuleSettingsSpec) bool {
	a.Settings, b.Settings = Encode(Decode(a.Settings)), Encode(Decode(b.Settings))
	return equality.Semantic.DeepEqual(a, b)
}

// Accept checks a spec, and returns it in the latest version.
func (d *Definition) Accept(ctx context.Context, spec modules.ModuleSettingsSpec) (modules.ModuleSettingsSpec, field.ErrorList) {
	path := field.NewPath("spec")
	settings, errs := d.migrate(ctx, path, spec)
	if spec.DevFlags != nil {
		for i, source := range spec.DevFlags.Manifests {
			errs = append(errs, checkSource(path.Child("devFlags", "manifests").Index(i), source)...)
		}
	}
	if len(errs) == 0 {
		spec.Version, spec.Settings = d.Latest(), Encode(settings)
	}
	return spec, errs
}

// migrate checks the settings in their own version, and again after each step.
func (d *Definition) migrate(ctx context.Context, spec *field.Path, source modules.ModuleSettingsSpec) (Values, field.ErrorList) {
	path, from := spec.Child("settings"), VersionOf(source)
	invalid := func(format string, args ...any) field.ErrorList {
		return field.ErrorList{field.Invalid(path, field.OmitValueType{}, fmt.Sprintf(format, args...))}
	}
	settings := Decode(source.Settings)
	switch {
	case len(toJSON(settings)) > MaxSettingsSize:
		return nil, invalid("%v", errTooLarge)
	case from < 1 || from > d.Latest():
		return nil, field.ErrorList{field.Invalid(spec.Child("version"), from, fmt.Sprintf("the newest version of %s is %d; use that, or upgrade its ModuleDefinition", d.Name, d.Latest()))}
	case len(settings) == 0 && !ptr.Deref(source.Enabled, d.Spec.EnabledByDefault):
		// No setting is required to keep a module off.
		return nil, nil
	case len(settings) == 0 && source.Version == 0:
		// Only the switch is set, which leans on no version's defaults.
		from = d.Latest()
	}

	if errs := d.versions[from-1].check(ctx, path, settings); len(errs) > 0 {
		if source.Version == 0 && from < d.Latest() {
			errs = append(errs, field.Required(spec.Child("version"), fmt.Sprintf("without it, the settings are read as version 1, while the newest is %d", d.Latest())))
		}
		return nil, errs
	}
	for _, next := range d.versions[from:] {
		var err error
		if settings, err = runMigration(ctx, next.migration, settings); err != nil {
			return nil, invalid("the migration to version %d fails (%v); write them in version %d", next.number, err, d.Latest())
		}
		if errs := next.check(ctx, path, settings); len(errs) > 0 {
			return nil, invalid("once migrated, they do not fit version %d (%s); write them in version %d", next.number, Describe(errs), d.Latest())
		}
	}
	return settings, nil
}

// Describe puts errors on one line.
func Describe(errs field.ErrorList) string {
	const limit = 20
	var texts []string
	for _, err := range errs[:min(len(errs), limit)] {
		texts = append(texts, err.Error())
	}
	if len(errs) > limit {
		texts = append(texts, fmt.Sprintf("and %d more", len(errs)-limit))
	}
	return strings.Join(texts, "; ")
}

// Setting is one key of the ConfigMap.
type Setting struct {
	Key    string
	Schema *structural.Structural
	// Default is nil if it has none.
	Default any
}

// Settings returns those of the latest version, in the order of their keys.
func (d *Definition) Settings() []Setting { return d.versions[d.Latest()-1].settings() }

func (v *version) settings() []Setting { return settingsIn("", v.shape, nil) }

func settingsIn(prefix string, group *structural.Structural, defaults Values) (all []Setting) {
	for _, name := range slices.Sorted(maps.Keys(group.Properties)) {
		s := group.Properties[name]
		fallback, inherited := defaults[name]
		if !inherited {
			fallback = s.Default.Object
		}
		if isGroup(&s) {
			nested, _ := fallback.(Values)
			all = append(all, settingsIn(prefix+name+".", &s, nested)...)
		} else {
			all = append(all, Setting{Key: prefix + name, Schema: &s, Default: fallback})
		}
	}
	return all
}

// isGroup says that each member is a setting. Any other object is one setting, as its keys may be any text.
func isGroup(s *structural.Structural) bool {
	return s.Type == "object" && len(s.Properties) > 0 && !s.XPreserveUnknownFields && s.AdditionalProperties == nil
}

// Data returns the ConfigMap's content for an accepted spec: a key for each setting that is set.
func (d *Definition) Data(accepted modules.ModuleSettingsSpec) map[string]string {
	values := Decode(accepted.Settings)
	data := map[string]string{}
	for _, setting := range d.Settings() {
		if value := Get(values, setting.Key); value != nil {
			data[setting.Key] = Text(value)
		}
	}
	return data
}

// Parse reads a value as it is typed on a command line: in the form of Text, or a list's items between commas.
func (s Setting) Parse(text string) any { return parse(s.Schema, text) }

// parse leaves as a string what is no JSON, so that validation names the type it should have.
func parse(s *structural.Structural, text string) any {
	var value any
	switch {
	case s.Type == "string":
		return text
	case s.Type == "array" && s.Items != nil && !strings.HasPrefix(text, "["):
		items := []any{}
		for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
			items = append(items, parse(s.Items, strings.TrimSpace(item)))
		}
		return items
	case utiljson.Unmarshal([]byte(text), &value) != nil || value == nil:
		return text
	}
	return value
}

// ErrGroup is for a key that stands for several settings.
var ErrGroup = errors.New("this is a group of settings")

// Lookup returns a setting of the latest version, or says what to do about a key that is none.
func (d *Definition) Lookup(key string) (Setting, error) {
	var below []string
	for _, setting := range d.Settings() {
		if setting.Key == key {
			return setting, nil
		} else if strings.HasPrefix(setting.Key, key+".") {
			below = append(below, setting.Key)
		}
	}
	if len(below) > 0 {
		return Setting{}, fmt.Errorf("%s: %w; name one of %s", key, ErrGroup, strings.Join(below, ", "))
	}
	return Setting{}, fmt.Errorf("%s: %s", key, d.versions[d.Latest()-1].unknown(key))
}
