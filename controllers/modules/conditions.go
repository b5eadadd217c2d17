package modules

import (
	"cmp"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/core/module"
	"github.com/souk-project/souk/internal/kit/status"
)

var (
	accepted = status.True(modules.ReasonAccepted, "The spec passes every check.")
	applying = uniformly(status.False(modules.ReasonApplying, "The change is being applied."))
)

func setAll(conditions *[]metav1.Condition, generation int64, verdict status.Verdict, kinds ...string) {
	for _, kind := range kinds {
		verdict.Set(conditions, kind, generation)
	}
}

// An outcome of nil says that this process has not yet looked at the module. If nothing has changed
// since the last one reported, its report stands, so that a restart writes nothing.
func stands(conditions []metav1.Condition, generation int64, was *bool, d *module.Decision) bool {
	c := meta.FindStatusCondition(conditions, modules.ConditionAccepted)
	return c != nil && c.Status == metav1.ConditionTrue && c.ObservedGeneration == generation && ptr.Equal(was, &d.Enabled)
}

func definitionStatus(def *modules.ModuleDefinition, d *module.Decision, o *outcome) *modules.ModuleDefinitionStatus {
	s := def.Status.DeepCopy()
	s.Enabled, s.ObservedGeneration = &d.Enabled, def.Generation
	if d.Definition == nil {
		verdict := status.False(modules.ReasonInvalid, "%s. The module stays as it is.", module.Describe(d.DefinitionErrs))
		setAll(&s.Conditions, def.Generation, verdict, modules.ConditionAccepted, modules.ConditionReady)
		return s
	}

	if o == nil && !stands(s.Conditions, def.Generation, def.Status.Enabled, d) {
		o = &applying
	}
	accepted.Set(&s.Conditions, modules.ConditionAccepted, def.Generation)
	if o != nil {
		o.installed.Set(&s.Conditions, modules.ConditionInstalled, def.Generation)
	}
	if d.Conflict != nil {
		status.False(modules.ReasonRequirement, "%s.", d.Conflict.Detail).Set(&s.Conditions, modules.ConditionReady, def.Generation)
	} else if o != nil {
		o.ready.Set(&s.Conditions, modules.ConditionReady, def.Generation)
	}
	return s
}

func settingsStatus(settings *modules.ModuleSettings, d *module.Decision, o *outcome) *modules.ModuleSettingsStatus {
	var s *modules.ModuleSettingsStatus
	switch errs := d.Errs(); {
	case !d.Defined:
		s = refused(settings, modules.VerdictUnknownModule, status.False(modules.ReasonUnknownModule, "%s", unknownModule(settings.Name, "")))
	case d.Definition == nil:
		s = refused(settings, modules.VerdictError, status.False(modules.ReasonInvalidDefinition, "%s", invalidDefinition(settings.Name)))
	case len(d.SettingsErrs) > 0:
		s = refused(settings, modules.VerdictError, status.False(modules.ReasonInvalid, "%s. %s", module.Describe(errs), inForce(d)))
	case d.Conflict != nil:
		s = refused(settings, modules.VerdictError, status.False(modules.ReasonRequirement, "%s. %s", module.Describe(errs), inForce(d)))
	default:
		s = settings.Status.DeepCopy()
		if o == nil && !stands(s.Conditions, settings.Generation, s.Enabled, d) {
			o = &applying
		}
		accepted.Set(&s.Conditions, modules.ConditionAccepted, settings.Generation)
		if o != nil {
			o.ready.Set(&s.Conditions, modules.ConditionReady, settings.Generation)
			s.Message = meta.FindStatusCondition(s.Conditions, modules.ConditionReady).Message
		}
		s.Condition, s.ObservedGeneration = modules.VerdictAccepted, settings.Generation
		if s.LastAccepted == nil || !module.SameSpec(*s.LastAccepted, *d.Accepted) {
			s.LastAccepted = d.Accepted
		}
	}
	s.Enabled = &d.Enabled
	return s
}

func refused(settings *modules.ModuleSettings, condition modules.Verdict, why status.Verdict) *modules.ModuleSettingsStatus {
	s := settings.Status.DeepCopy()
	setAll(&s.Conditions, settings.Generation, why, modules.ConditionAccepted, modules.ConditionReady)
	s.Condition, s.ObservedGeneration = condition, settings.Generation
	s.Message = meta.FindStatusCondition(s.Conditions, modules.ConditionReady).Message
	return s
}

func inForce(d *module.Decision) string {
	switch {
	case d.Accepted == nil:
		return "None of it is in force."
	case d.Outdated && !d.Enabled:
		return "The module is off."
	}
	return "The last accepted settings stay in force."
}

func unknownModule(name, suggestion string) string {
	return "There is no ModuleDefinition " + name + cmp.Or(suggestion, ".") + " These settings are checked, and take effect, once there is one."
}

func invalidDefinition(name string) string {
	return "These settings wait for the ModuleDefinition " + name + " to be corrected. Its status says what is wrong."
}
