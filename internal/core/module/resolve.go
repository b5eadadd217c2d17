package module

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/kit/budget"
)

// Platform is what the platform workspace says about modules. Each map is by name.
type Platform struct {
	Definitions map[string]*modules.ModuleDefinition
	Settings    map[string]*modules.ModuleSettings
	// Running holds the modules that were switched on, and not yet off.
	Running sets.Set[string]
}

// Decision is what follows for one module.
type Decision struct {
	// Defined says that it has a ModuleDefinition.
	Defined bool
	// Definition is nil unless that is sound. A module with an unsound one is left as it is.
	Definition     *Definition
	DefinitionErrs field.ErrorList
	// SettingsErrs are the faults of its ModuleSettings' own fields.
	SettingsErrs field.ErrorList
	// Conflict says why the module cannot be switched as its settings or its default say.
	Conflict *field.Error

	Enabled bool
	// Accepted is the spec in force, in the latest version; nil if there is none.
	Accepted *modules.ModuleSettingsSpec
	// Outdated says that the definition no longer fits even that spec, so the ConfigMap is left as it is.
	Outdated bool
}

// Errs returns all that is wrong with the ModuleSettings.
func (d *Decision) Errs() field.ErrorList {
	if d.Conflict != nil {
		return append(slices.Clone(d.SettingsErrs), d.Conflict)
	}
	return d.SettingsErrs
}

// Decisions are by module.
type Decisions map[string]*Decision

// Resolve decides on every module that has a definition or settings. No error switches off one that runs.
func (p Platform) Resolve(ctx context.Context) Decisions {
	all := Decisions{}
	for name := range p.Settings {
		all[name] = &Decision{}
	}
	names := slices.Sorted(maps.Keys(p.Definitions))
	for _, name := range names {
		d := &Decision{Defined: true, Enabled: p.Running.Has(name)}
		all[name] = d
		d.Definition, d.DefinitionErrs = Compile(ctx, p.Definitions[name])
		d.DefinitionErrs = append(d.DefinitionErrs, p.checkAmongOthers(name)...)
		if len(d.DefinitionErrs) > 0 {
			d.Definition = nil
		} else {
			p.decide(ctx, d, p.Settings[name])
		}
	}
	// Holding one module on, or off, can do the same to the next.
	for _, refuse := range []func(Decisions, string) *field.Error{p.refuseDisable, p.refuseEnable} {
		for changed := true; changed; {
			changed = false
			for _, name := range names {
				if d := all[name]; d.Conflict == nil && d.Definition != nil {
					d.Conflict = refuse(all, name)
					if d.Conflict != nil {
						d.Enabled, changed = p.Running.Has(name), true
						d.fallBack(ctx, p.Settings[name])
					}
				}
			}
		}
	}
	return all
}

// decide looks at one module alone.
func (p Platform) decide(ctx context.Context, d *Decision, settings *modules.ModuleSettings) {
	byDefault := d.Definition.Spec.EnabledByDefault
	if settings == nil {
		d.Enabled = byDefault
		return
	}
	var accepted modules.ModuleSettingsSpec
	accepted, d.SettingsErrs = d.Definition.AcceptStored(ctx, settings)
	if len(d.SettingsErrs) == 0 {
		d.Accepted, d.Enabled = &accepted, ptr.Deref(accepted.Enabled, byDefault)
		return
	}
	d.fallBack(ctx, settings)
	if d.Accepted != nil {
		byDefault = ptr.Deref(d.Accepted.Enabled, byDefault)
	}
	d.Enabled = d.Enabled || byDefault
	// A new definition that fits no settings must not make a module impossible to stop.
	if d.Outdated && !ptr.Deref(settings.Spec.Enabled, true) {
		d.Enabled = false
	}
}

// fallBack keeps the last accepted spec in force.
func (d *Decision) fallBack(ctx context.Context, settings *modules.ModuleSettings) {
	d.Accepted = nil
	if settings != nil && settings.Status.LastAccepted != nil {
		last, errs := d.Definition.Accept(ctx, *settings.Status.LastAccepted)
		d.Accepted, d.Outdated = &last, len(errs) > 0
	}
}

var enabledPath = field.NewPath("spec", "enabled")

// refuseDisable refuses to switch off a module that a running one requires.
func (p Platform) refuseDisable(all Decisions, name string) *field.Error {
	if all[name].Enabled || !p.Running.Has(name) {
		return nil
	}
	dependents := slices.DeleteFunc(p.dependents(all, name), func(other string) bool { return !p.Running.Has(other) })
	if len(dependents) == 0 {
		return nil
	}
	return field.Forbidden(enabledPath, requiredBy(name, dependents))
}

// refuseEnable refuses to switch on a module whose requirements are not all on.
func (p Platform) refuseEnable(all Decisions, name string) *field.Error {
	for _, required := range p.Definitions[name].Spec.Requires {
		switch {
		case !all[name].Enabled:
		case p.Definitions[required] == nil:
			return field.Forbidden(enabledPath, fmt.Sprintf("%s requires the module %s, which has no ModuleDefinition; apply that first", name, required))
		case !all[required].Enabled:
			return field.Forbidden(enabledPath, fmt.Sprintf("%s requires the module %s, which is off; enable that first", name, required))
		}
	}
	return nil
}

// dependents returns the enabled modules that require one.
func (p Platform) dependents(all Decisions, name string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.Definitions)), func(other string) bool {
		return !all[other].Enabled || !slices.Contains(p.Definitions[other].Spec.Requires, name)
	})
}

func requiredBy(name string, dependents []string) string {
	return fmt.Sprintf("%s is required by %s; disable that first", name, strings.Join(dependents, " and "))
}

// checkAmongOthers finds a circle of requirements, and a ConfigMap that an older definition has.
func (p Platform) checkAmongOthers(name string) (errs field.ErrorList) {
	if cycle := p.pathTo(name, []string{name}, sets.New[string]()); cycle != nil {
		errs = append(errs, field.Forbidden(field.NewPath("spec", "requires"), "no module of this circle could be enabled first: "+strings.Join(cycle, " requires ")))
	}
	if owner := p.ownerOf(ConfigMapOf(p.Definitions[name])); owner != name {
		errs = append(errs, field.Forbidden(field.NewPath("spec", "configMap", "name"), "the module "+owner+" has this ConfigMap; choose another name"))
	}
	return errs
}

func (p Platform) pathTo(goal string, path []string, seen sets.Set[string]) []string {
	last := p.Definitions[path[len(path)-1]]
	if last == nil || seen.Has(last.Name) {
		return nil
	}
	seen.Insert(last.Name)
	for _, required := range last.Spec.Requires {
		next := append(slices.Clone(path), required)
		if required == goal {
			return next
		}
		if found := p.pathTo(goal, next, seen); found != nil {
			return found
		}
	}
	return nil
}

func (p Platform) ownerOf(configMap types.NamespacedName) string {
	rivals := slices.DeleteFunc(slices.Collect(maps.Values(p.Definitions)), func(d *modules.ModuleDefinition) bool { return ConfigMapOf(d) != configMap })
	return slices.MinFunc(rivals, budget.OldestFirst).Name
}
