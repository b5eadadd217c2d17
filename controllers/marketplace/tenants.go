package marketplace

import (
	"context"
	"errors"
	"slices"

	"github.com/kcp-dev/sdk/apis/core"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	mcmanager "sigs.k8s.io/multicluster-runtime/pkg/manager"
	mcreconcile "sigs.k8s.io/multicluster-runtime/pkg/reconcile"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	"github.com/souk-project/souk/internal/core/audience"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/core/feed"
	"github.com/souk-project/souk/internal/kit/status"
)

// tenantReconciler has each TenantConfig of a workspace show what it matches.
type tenantReconciler struct {
	mgr     mcmanager.Manager
	catalog *catalog.Catalog
	configs *feed.Configs
}

func (r *tenantReconciler) Reconcile(ctx context.Context, req mcreconcile.Request) (reconcile.Result, error) {
	cl, err := r.mgr.GetCluster(ctx, req.ClusterName)
	if err != nil {
		return reconcile.Result{}, err
	}
	var configs lookup.TenantConfigList
	err = cl.GetClient().List(ctx, &configs)
	if err != nil || len(configs.Items) == 0 {
		return reconcile.Result{}, err
	}
	rules, clients := r.configs.Refresh(), r.configs.Clients()
	workspaces, all := r.workspaces(rules)
	listings := r.catalog.Offered()
	var providers []string
	for _, listing := range r.catalog.All() {
		providers = append(providers, listing.Provider().Name)
	}
	var errs []error
	for i := range configs.Items {
		config := &configs.Items[i]
		next, verdict := config.DeepCopy(), feed.Ignored
		next.Status = lookup.TenantConfigStatus{}
		if t := rules.Tenant(config.Name); t != nil && r.configs.Counts(config) {
			next.Status = matchesOf(t, rules.Clusters, workspaces[t], listings)
			verdict = verdictOn(t, tenantFacts{
				dropped: audience.DroppedFields(config), workspaces: all, providers: providers, used: isUsed(t, clients),
				remote: slices.ContainsFunc(rules.All, func(c audience.Cluster) bool { return c.Credentials != nil && t.Reaches(c.Subject) }),
			})
		}
		next.Status.ObservedGeneration, next.Status.Conditions = config.Generation, slices.Clone(config.Status.Conditions)
		verdict.Set(&next.Status.Conditions, lookup.ConditionReady, config.Generation)
		errs = append(errs, status.Patch(ctx, cl.GetClient(), config, next))
	}
	return reconcile.Result{}, errors.Join(errs...)
}

// workspaces returns the paths of each tenant's workspaces, and of all.
func (r *tenantReconciler) workspaces(rules *audience.Rules) (byTenant map[*audience.Tenant][]string, all []string) {
	byTenant = map[*audience.Tenant][]string{}
	for _, cluster := range r.catalog.Tenants() {
		path := r.catalog.ConfirmedPath(cluster)
		all = append(all, path.String())
		for _, t := range rules.Of(path).Tenants {
			byTenant[t] = append(byTenant[t], path.String())
		}
	}
	return byTenant, all
}

// isUsed reports whether a client of the lookup service may use a tenant.
func isUsed(t *audience.Tenant, clients []*lookup.ClientConfig) bool {
	return slices.ContainsFunc(clients, func(c *lookup.ClientConfig) bool { return audience.MatchesName(c.Spec.Tenants, t.Name) })
}

// tenantFacts tell whether a TenantConfig does what its author meant.
type tenantFacts struct {
	dropped []string
	// workspaces and providers are the paths of all that the platform has.
	workspaces, providers []string
	// used is for a tenant that a ClientConfig names, and remote for one that reaches another installation.
	used, remote bool
}

func verdictOn(t *audience.Tenant, facts tenantFacts) status.Verdict {
	hasWorkspaces := t.Spec.Workspaces != nil && len(t.Spec.Workspaces.NameSelector.MatchNames) > 0
	workspaces, providers := t.UnmatchedWorkspaces(facts.workspaces), t.UnmatchedProviders(facts.providers)
	switch {
	case t.Err != nil:
		return status.False(lookup.ReasonInvalidSelector, "This TenantConfig shows its workspaces nothing until this is corrected: %v", t.Err)
	case len(facts.dropped) > 0:
		return status.False(lookup.ReasonUnknownField, "kcp has dropped %s, which a TenantConfig does not have, so it may hide less than was meant. Correct the spelling, and run kubectl apply again.", status.Some(facts.dropped))
	case !hasWorkspaces && !facts.used:
		return status.False(lookup.ReasonNoWorkspaces, "This TenantConfig hides nothing from anyone, because spec.workspaces names no workspace, and no ClientConfig has it in spec.tenants. Set one of the two.")
	case len(workspaces) > 0 && !facts.remote:
		return status.False(lookup.ReasonUnmatchedWorkspace, "No workspace that binds the marketplace matches %s, so nothing is hidden there. Correct the path, or create the workspace. The rest is in force.", status.Some(workspaces))
	case len(workspaces)+len(providers) > 0:
		return status.True(lookup.ReasonUnmatchedName, "This TenantConfig is in force, but nothing in this installation matches %s. Check the spelling.", status.Some(slices.Concat(workspaces, providers)))
	case t.Spec.Clusters == nil && t.Spec.Providers == nil:
		return status.True(lookup.ReasonAccepted, "This TenantConfig shows nothing, because it has neither spec.clusters nor spec.providers.")
	case t.Spec.Providers == nil:
		return status.True(lookup.ReasonAccepted, "This TenantConfig shows every provider of the clusters that it matches, because it has no spec.providers.")
	case !hasWorkspaces:
		return status.True(lookup.ReasonAccepted, "This TenantConfig is in force in the lookup service only, because it has no spec.workspaces.")
	default:
		return status.True(lookup.ReasonAccepted, "This TenantConfig is in force.")
	}
}

func matchesOf(t *audience.Tenant, clusters audience.Clusters, workspaces []string, listings []*catalog.Listing) (s lookup.TenantConfigStatus) {
	var reached []string
	for _, cluster := range clusters.All {
		if t.Reaches(cluster.Subject) {
			reached = append(reached, cluster.Name)
		}
	}
	providers := sets.New[string]()
	for _, listing := range listings {
		if t.Sees(clusters.Local, listing.Provider()) {
			s.EntryCount++
			providers.Insert(listing.Spec.APIExport.Annotations[core.LogicalClusterPathAnnotationKey])
		}
	}
	s.Clusters, _ = firstOf(reached)
	s.Workspaces, s.WorkspaceCount = firstOf(workspaces)
	s.Providers, s.ProviderCount = firstOf(providers.UnsortedList())
	return s
}

func firstOf(names []string) ([]string, int32) {
	slices.Sort(names)
	return names[:min(len(names), lookup.MaxNamed)], int32(len(names)) //nolint:gosec // No platform has that many.
}
