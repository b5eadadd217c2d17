package module

import (
	"context"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
)

// settled returns a copy of the platform as it is once the controller has caught up.
func (p Platform) settled(ctx context.Context) Platform {
	next := Platform{Definitions: map[string]*modules.ModuleDefinition{}, Settings: map[string]*modules.ModuleSettings{}, Running: sets.New[string]()}
	maps.Copy(next.Definitions, p.Definitions)
	maps.Copy(next.Settings, p.Settings)
	for name, d := range p.Resolve(ctx) {
		if d.Enabled {
			next.Running.Insert(name)
		}
	}
	return next
}

// ReviewSettings says what the controller would find wrong once a module has these settings, or none.
func (p Platform) ReviewSettings(ctx context.Context, name string, settings *modules.ModuleSettings) field.ErrorList {
	next := p.settled(ctx)
	delete(next.Settings, name)
	if settings != nil {
		// Their status is about another spec.
		next.Settings[name] = settings.DeepCopy()
		next.Settings[name].Status.Condition = ""
	}
	switch d := next.Resolve(ctx)[name]; {
	case d == nil:
		return nil
	case settings == nil && (!d.Enabled || p.Definitions[name].Spec.EnabledByDefault):
		// Settings may go, unless only they keep on a module that is needed.
		return nil
	case d.Outdated && d.Conflict == nil && !d.Enabled && onlySwitched(p.Settings[name], settings):
		return nil
	default:
		return d.Errs()
	}
}

func onlySwitched(old, next *modules.ModuleSettings) bool {
	if old == nil {
		return false
	}
	spec := old.Spec
	spec.Enabled = next.Spec.Enabled
	return SameSpec(spec, next.Spec)
}

// ReviewDefinition says what is wrong with a new or changed definition, and what would then be wrong with its settings.
func (p Platform) ReviewDefinition(ctx context.Context, definition *modules.ModuleDefinition) (errs, ofSettings field.ErrorList) {
	next := p.settled(ctx)
	// Of two that name one ConfigMap, the one that comes later is at fault.
	definition = definition.DeepCopy()
	if old := p.Definitions[definition.Name]; old == nil || ConfigMapOf(old) != ConfigMapOf(definition) {
		definition.CreationTimestamp = metav1.Unix(1<<40, 0)
	}
	next.Definitions[definition.Name] = definition
	d := next.Resolve(ctx)[definition.Name]
	return d.DefinitionErrs, d.Errs()
}

// ReviewRemoval says why a definition may not be deleted.
func (p Platform) ReviewRemoval(ctx context.Context, name string) field.ErrorList {
	dependents := slices.DeleteFunc(p.dependents(p.Resolve(ctx), name), func(other string) bool { return other == name })
	if len(dependents) > 0 {
		return field.ErrorList{field.Forbidden(field.NewPath("metadata", "name"), requiredBy(name, dependents))}
	}
	return nil
}
