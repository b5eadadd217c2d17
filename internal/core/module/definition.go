// Package module holds the rules for modules: what a sound definition is, which
// settings it accepts, and which modules are on. It does no I/O, and the
// webhooks, the controller and the command line all judge by it.
//
// Migrations are CEL because its cost is counted. So settings that pass once always pass, which a time limit could not promise.
package module

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
)

// Definition is a ModuleDefinition that has passed every check that needs no other module.
type Definition struct {
	*modules.ModuleDefinition
	// Workspaces are those of the spec, with their objects decoded.
	Workspaces []Workspace
	// versions holds version 1 first. A module without settings has one that allows none.
	versions []*version
}

// Compile checks a definition.
func Compile(ctx context.Context, source *modules.ModuleDefinition) (*Definition, field.ErrorList) {
	d, spec := &Definition{ModuleDefinition: source}, field.NewPath("spec")
	var versionErrs, workspaceErrs field.ErrorList
	d.versions, versionErrs = compileVersionsOnce(ctx, spec.Child("versions"), source.Spec.Versions)
	d.Workspaces, workspaceErrs = decodeWorkspaces(spec.Child("workspaces"), source.Spec.Workspaces)
	errs := slices.Concat(versionErrs, workspaceErrs, d.checkConfigMap(spec.Child("configMap")), d.checkCleanup(spec.Child("cleanup")))
	if chart := source.Spec.Chart; chart != nil {
		errs = append(errs, checkSource(spec.Child("chart"), chart.ChartSource)...)
		errs = append(errs, checkName(spec.Child("chart", "namespace"), chart.Namespace, validation.IsDNS1123Label)...)
	}
	if len(errs) > 0 {
		return nil, errs
	}
	return d, nil
}

// Latest is the number of the newest version of the settings.
func (d *Definition) Latest() int32 { return d.versions[len(d.versions)-1].number }

// ConfigMapOf returns the namespace and name of a module's ConfigMap.
func ConfigMapOf(d *modules.ModuleDefinition) types.NamespacedName {
	target := d.Spec.ConfigMap
	return types.NamespacedName{Namespace: cmp.Or(target.Namespace, modules.DefaultNamespace), Name: cmp.Or(target.Name, d.Name+"-settings")}
}

// Chart returns the chart to install under a spec, with its namespace filled in, or nil if there is none.
func (d *Definition) Chart(spec modules.ModuleSettingsSpec) *modules.Chart {
	chart := d.Spec.Chart.DeepCopy()
	if spec.DevFlags != nil && len(spec.DevFlags.Manifests) > 0 {
		chart = cmp.Or(chart, &modules.Chart{})
		chart.ChartSource = spec.DevFlags.Manifests[0]
	}
	if chart != nil {
		chart.Namespace = cmp.Or(chart.Namespace, ConfigMapOf(d.ModuleDefinition).Namespace)
	}
	return chart
}

func (d *Definition) checkConfigMap(path *field.Path) field.ErrorList {
	target := d.Spec.ConfigMap
	return slices.Concat(
		checkName(path.Child("name"), target.Name, validation.IsDNS1123Subdomain),
		checkName(path.Child("namespace"), target.Namespace, validation.IsDNS1123Label),
		metavalidation.ValidateLabels(target.Labels, path.Child("labels")),
		apivalidation.ValidateAnnotations(target.Annotations, path.Child("annotations")),
	)
}

func (d *Definition) checkCleanup(path *field.Path) field.ErrorList {
	var exported []string
	for _, w := range d.Workspaces {
		for _, resource := range w.Resources {
			exported = append(exported, resource.GroupResource().String())
		}
	}
	var errs field.ErrorList
	check := func(list string, names []string) {
		for i, name := range names {
			if !slices.Contains(exported, name) {
				errs = append(errs, field.Invalid(path.Child(list).Index(i), name, fmt.Sprintf("must be a resource of the module's own exports, which have %q", exported)))
			}
		}
	}
	check("deleteResources", d.Spec.Cleanup.DeleteResources)
	check("holdResources", d.Spec.Cleanup.HoldResources)
	return errs
}

// checkName passes a name that is left out.
func checkName(path *field.Path, name string, check func(string) []string) field.ErrorList {
	if problems := check(name); name != "" && len(problems) > 0 {
		return field.ErrorList{field.Invalid(path, name, problems[0])}
	}
	return nil
}
