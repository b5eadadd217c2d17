package audience

import (
	"slices"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/util/validation/field"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
)

// Tenant is a compiled TenantConfig. It never changes.
type Tenant struct {
	Name string
	Spec lookup.TenantConfigSpec
	// Err says why it cannot be understood. It then shows nothing, and keeps its workspaces.
	Err error

	clusters, providers *selector
	workspaces          []lookup.NamePattern
}

// Compile never fails; see Err.
func Compile(config *lookup.TenantConfig) *Tenant {
	t, spec := &Tenant{Name: config.Name, Spec: config.Spec}, field.NewPath("spec")
	var clusterErrs, providerErrs, workspaceErrs field.ErrorList
	t.clusters, clusterErrs = compileSelector(spec.Child("clusters"), t.Spec.Clusters)
	t.providers, providerErrs = compileSelector(spec.Child("providers"), t.Spec.Providers)
	if t.Spec.Workspaces != nil {
		t.workspaces = t.Spec.Workspaces.NameSelector.MatchNames
		workspaceErrs = checkNames(spec.Child("workspaces"), &t.Spec.Workspaces.NameSelector)
		if len(workspaceErrs) > 0 {
			// Any workspace may have been meant.
			t.workspaces = []lookup.NamePattern{"*"}
		}
		if len(t.Spec.Workspaces.NameSelector.ExcludeNames) > 0 {
			workspaceErrs = append(workspaceErrs, field.Forbidden(spec.Child("workspaces", "nameSelector", "excludeNames"),
				"a workspace that is left out would be shown everything; give it a TenantConfig that shows more instead"))
		}
	}
	errs := slices.Concat(clusterErrs, providerErrs, workspaceErrs)
	// They come in a map's order, and a status must not change between two readings.
	slices.SortFunc(errs, func(a, b *field.Error) int { return strings.Compare(a.Error(), b.Error()) })
	t.Err = errs.ToAggregate()
	return t
}

// Has reports whether the workspace at a confirmed path is the tenant's.
func (t *Tenant) Has(workspace logicalcluster.Path) bool {
	return !workspace.Empty() && MatchesName(t.workspaces, workspace.String())
}

// Reaches reports whether the tenant may be shown any of a cluster's providers.
func (t *Tenant) Reaches(cluster Subject) bool {
	return t.Err == nil && (t.clusters != nil || t.providers != nil) && t.clusters.matches(cluster)
}

// Sees reports whether the tenant is shown a provider's entry in a cluster.
func (t *Tenant) Sees(cluster, provider Subject) bool {
	return t.Reaches(cluster) && t.providers.matches(provider)
}

// WhyNot gives the reason for which Sees is false, or else nothing.
func (t *Tenant) WhyNot(cluster, provider Subject) string {
	switch {
	case t.Sees(cluster, provider):
		return ""
	case t.Err != nil:
		return "it cannot be understood: " + t.Err.Error()
	case t.clusters == nil && t.providers == nil:
		return "it has neither spec.clusters nor spec.providers"
	case !t.clusters.matches(cluster):
		return t.clusters.explain(cluster)
	default:
		return t.providers.explain(provider)
	}
}
