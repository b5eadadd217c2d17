package module

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	celgo "github.com/google/cel-go/cel"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	crdvalidation "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/utils/lru"
	"sigs.k8s.io/yaml"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/kit/spelling"
)

// version checks settings as Kubernetes checks a custom resource, and by the same code.
type version struct {
	number    int32
	shape     *structural.Structural
	validator validation.SchemaValidator
	rules     *cel.Validator
	// migration is nil if the settings of the version before carry over.
	migration celgo.Program
}

// compiled remembers sound versions by their text. Every reconcile and every admission compiles all definitions, and CEL takes 30 ms for each.
var compiled = lru.New(64)

func compileVersionsOnce(ctx context.Context, path *field.Path, sources []modules.SettingsVersion) ([]*version, field.ErrorList) {
	key := toJSON(sources)
	if known, ok := compiled.Get(key); ok {
		return known.([]*version), nil
	}
	all, errs := compileVersions(ctx, path, sources)
	if len(errs) == 0 && key != "" {
		compiled.Add(key, all)
	}
	return all, errs
}

func compileVersions(ctx context.Context, path *field.Path, sources []modules.SettingsVersion) (all []*version, errs field.ErrorList) {
	if len(sources) == 0 {
		sources = []modules.SettingsVersion{{Version: 1, Schema: runtime.RawExtension{Raw: []byte(`{"type":"object"}`)}}}
	}
	for i, source := range sources {
		v, path := &version{number: source.Version}, path.Index(i)
		if int(source.Version) != i+1 {
			errs = append(errs, field.Invalid(path.Child("version"), source.Version, fmt.Sprintf("must be %d, as versions count up from 1", i+1)))
		}
		errs = append(errs, v.compileSchema(ctx, path.Child("schema"), source.Schema.Raw)...)
		if source.Migration != nil {
			var err error
			if i == 0 {
				errs = append(errs, field.Forbidden(path.Child("migration"), "the first version has none before it"))
			} else {
				v.migration, err = compileMigration(source.Migration.CEL)
			}
			if err != nil {
				errs = append(errs, field.Invalid(path.Child("migration", "cel"), field.OmitValueType{}, err.Error()))
			}
		}
		all = append(all, v)
	}
	return all, errs
}

func (v *version) compileSchema(ctx context.Context, path *field.Path, text []byte) field.ErrorList {
	invalid := func(err error) field.ErrorList {
		return field.ErrorList{field.Invalid(path, field.OmitValueType{}, err.Error())}
	}
	var external apiextensionsv1.JSONSchemaProps
	var props apiextensions.JSONSchemaProps
	if err := yaml.UnmarshalStrict(text, &external); err != nil {
		return invalid(err)
	}
	err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&external, &props, nil)
	if err != nil {
		return invalid(err)
	}
	if errs := checkAsCRD(ctx, path, props); len(errs) > 0 {
		return errs
	}
	if v.shape, err = structural.NewStructural(&props); err != nil {
		return invalid(err)
	}
	if v.validator, _, err = validation.NewSchemaValidator(&props); err != nil {
		return invalid(err)
	}
	v.rules = cel.NewValidator(v.shape, false, celconfig.PerCallLimit)
	if v.shape.Type != "object" || v.shape.XPreserveUnknownFields || v.shape.AdditionalProperties != nil {
		return field.ErrorList{field.Invalid(path, field.OmitValueType{}, "must be of type object, and name each setting under properties")}
	}
	return checkKeys(path, v.shape)
}

// checkAsCRD puts a schema into a CustomResourceDefinition, as Kubernetes exports no check for a schema alone.
func checkAsCRD(ctx context.Context, path *field.Path, props apiextensions.JSONSchemaProps) field.ErrorList {
	errs := crdvalidation.ValidateCustomResourceDefinition(ctx, &apiextensions.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: "settings." + modules.GroupName},
		Spec: apiextensions.CustomResourceDefinitionSpec{
			Group: modules.GroupName, Scope: apiextensions.ClusterScoped, PreserveUnknownFields: new(false),
			Names:      apiextensions.CustomResourceDefinitionNames{Plural: "settings", Singular: "setting", Kind: "Setting", ListKind: "SettingList"},
			Versions:   []apiextensions.CustomResourceDefinitionVersion{{Name: "v1", Served: true, Storage: true}},
			Validation: &apiextensions.CustomResourceValidation{OpenAPIV3Schema: &apiextensions.JSONSchemaProps{Type: "object", Properties: map[string]apiextensions.JSONSchemaProps{"spec": props}}},
		},
		Status: apiextensions.CustomResourceDefinitionStatus{StoredVersions: []string{"v1"}},
	})
	const root = "spec.validation.openAPIV3Schema"
	for _, err := range errs {
		err.Field = path.String() + strings.TrimPrefix(strings.TrimPrefix(err.Field, root), ".properties[spec]")
	}
	return sorted(errs)
}

var keyPart = regexp.MustCompile(`^[\w-]{1,63}$`)

func checkKeys(path *field.Path, s *structural.Structural) (errs field.ErrorList) {
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		child, path := s.Properties[name], path.Child("properties").Key(name)
		if !keyPart.MatchString(name) {
			errs = append(errs, field.Invalid(path, name, "becomes part of a ConfigMap's key, so it must be up to 63 letters, digits, dashes and underscores"))
		} else if isGroup(&child) {
			errs = append(errs, checkKeys(path, &child)...)
		}
	}
	return errs
}

var jsonTypes = []any{"array", "boolean", "integer", "null", "number", "object", "string"}

// check validates settings together with their defaults, which it leaves out of the argument.
func (v *version) check(ctx context.Context, path *field.Path, settings Values) (errs field.ErrorList) {
	full := runtime.DeepCopyJSON(settings)
	for _, unknown := range pruning.PruneWithOptions(full, v.shape, false, structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}) {
		errs = append(errs, field.Forbidden(path.Child(unknown), v.unknown(unknown)))
	}
	defaulting.Default(full, v.shape)
	wrong := append(validation.ValidateCustomResource(path, full, v.validator), listtype.ValidateListSetsAndMaps(path, v.shape, full)...)
	if len(wrong) == 0 && v.rules != nil {
		wrong, _ = v.rules.Validate(ctx, path, v.shape, full, nil, celconfig.RuntimeCELCostBudget)
	}
	for _, err := range wrong {
		// The library starts by repeating the path.
		if _, rest, repeats := strings.Cut(err.Detail, " in body "); repeats {
			err.Detail = strings.TrimSuffix(rest, fmt.Sprintf(": %q", err.BadValue))
		}
		// It also gives a value's type as if it were the value.
		if err.Type == field.ErrorTypeTypeInvalid && slices.Contains(jsonTypes, err.BadValue) {
			err.Detail, err.BadValue = fmt.Sprintf("%s, not %s", err.Detail, err.BadValue), field.OmitValueType{}
		}
	}
	return sorted(append(errs, wrong...))
}

// unknown says what to do about a key that this version lacks.
func (v *version) unknown(key string) string {
	var known []string
	for _, setting := range v.settings() {
		for end := len(setting.Key); end > 0; end = strings.LastIndex(setting.Key[:end], ".") {
			known = append(known, setting.Key[:end])
		}
	}
	if slices.Contains(known, key) {
		return "nest it, with one level for each part between the dots"
	}
	advice := spelling.Suggest(key, known)
	if advice == "" {
		advice = "; see `souk modules explain`"
	}
	return fmt.Sprintf("version %d has no such setting%s", v.number, advice)
}

// sorted makes the same problems give the same text.
func sorted(errs field.ErrorList) field.ErrorList {
	slices.SortFunc(errs, func(a, b *field.Error) int { return strings.Compare(a.Error(), b.Error()) })
	return errs
}
