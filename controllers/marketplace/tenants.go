package marketplace

import (
	"context"
	"errors"
	"slices"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/kcp-dev/sdk/apis/core"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	"github.com/souk-project/souk/internal/audience"
	"github.com/souk-project/souk/internal/catalog"
	"github.com/souk-project/souk/internal/feed"
	"github.com/souk-project/souk/internal/status"
)

// tenantReconciler has each TenantConfig of a workspace show what it matches.
type tenantReconciler struct {
	catalog *catalog.Catalog
	configs *feed.Configs
}

func (r *tenantReconciler) reconcile(ctx context.Context, cluster logicalcluster.Name, c client.Client) error {
	now := r.configs.In(cluster)
	if len(now.Tenants) == 0 {
		return nil
	}
	workspaces, listings := r.workspaces(now.Rules), r.catalog.Offered()
	var errs []error
	for _, config := range now.Tenants {
		next, verdict := config.DeepCopy(), feed.Ignored
		next.Status = lookup.TenantConfigStatus{}
		if t := now.Rules.Tenant(config.Name); t != nil && r.configs.Counts(config) {
			next.Status, verdict = matchesOf(t, now.Rules.Clusters, workspaces[t], listings), verdictOn(t)
		}
		next.Status.ObservedGeneration, next.Status.Conditions = config.Generation, slices.Clone(config.Status.Conditions)
		verdict.Set(&next.Status.Conditions, lookup.ConditionReady, config.Generation)
		if !equality.Semantic.DeepEqual(next.Status, config.Status) {
			errs = append(errs, status.Patch(ctx, c, "TenantConfig", config, next))
		}
	}
	return errors.Join(errs...)
}

func (r *tenantReconciler) workspaces(rules *audience.Rules) map[*audience.Tenant][]string {
	byTenant := map[*audience.Tenant][]string{}
	for _, cluster := range r.catalog.Tenants() {
		path := r.catalog.ConfirmedPath(cluster)
		for _, t := range rules.Of(path).Tenants {
			byTenant[t] = append(byTenant[t], path.String())
		}
	}
	return byTenant
}

func verdictOn(t *audience.Tenant) status.Verdict {
	switch {
	case t.Err != nil:
		return status.False(lookup.ReasonInvalidSelector, "It shows nothing, and keeps its workspaces, until this is mended: %v", t.Err)
	case t.Spec.Clusters == nil && t.Spec.Providers == nil:
		return status.True(lookup.ReasonAccepted, "It shows nothing, as it has neither spec.clusters nor spec.providers.")
	default:
		return status.True(lookup.ReasonAccepted, "It is in force.")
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
