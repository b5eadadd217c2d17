package catalog

import (
	"maps"
	"slices"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/kcp-dev/sdk/apis/core"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/access"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// Use is a tenant's binding to an export that is neither kcp's nor the core's. Its provider may have left the marketplace.
type Use struct {
	Binding *kcpapi.Binding
	// Listing is nil for an export that is not offered.
	Listing *Listing
	// Open are the claims that the binding has not accepted.
	Open []marketplace.ClaimReference
}

// Uses returns a workspace's, in no order. Its errors are those of View.
func (c *Catalog) Uses(cluster logicalcluster.Name) (uses []Use, _ error) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	t := c.tenants[cluster]
	if t == nil {
		return nil, ErrNotMember
	}
	if err := checkTenant(t.membership); err != nil {
		return nil, err
	}
	// A workspace can bind an export twice, and counts once.
	byExport := map[exportKey][]*kcpapi.Binding{}
	for binding := range maps.Values(t.bindings) {
		key := exportKey{binding.ExportCluster, binding.ExportName}
		byExport[key] = append(byExport[key], binding)
	}
	for key, bindings := range byExport {
		use := Use{Binding: slices.MinFunc(bindings, kcpapi.BestFirst), Listing: c.listings[key]}
		isKCPs := key.cluster == core.RootCluster && strings.HasSuffix(key.name, ".kcp.io")
		if isKCPs || key.cluster == t.membership.ExportCluster || key.cluster.Empty() || use.Binding.Dangling() {
			continue
		}
		var terms []marketplace.ClaimTerms
		if use.Listing != nil {
			terms = use.Listing.Spec.Claims
		}
		if p := c.providers[key.cluster]; p != nil && p.exports[key.name] != nil {
			use.Open = access.Unaccepted(p.exports[key.name].Spec.PermissionClaims, use.Binding, terms...)
		}
		uses = append(uses, use)
	}
	return uses, nil
}

// Consumers has the counts for each export that has any, by its workspace and its name.
type Consumers map[logicalcluster.Name]map[string]marketplace.ConsumerCounts

// CountConsumers looks at every binding, and holds up changes to the catalog only for one workspace at a time.
func (c *Catalog) CountConsumers() Consumers {
	all := Consumers{}
	for _, cluster := range c.Tenants() {
		// A workspace that does not show its bindings cannot be counted.
		uses, _ := c.Uses(cluster)
		for _, use := range uses {
			provider, export := use.Binding.ExportCluster, use.Binding.ExportName
			if all[provider] == nil {
				all[provider] = map[string]marketplace.ConsumerCounts{}
			}
			counts := all[provider][export]
			counts.Total++
			if phase := StatusOfBinding(use.Binding).Phase; phase == marketplace.PhaseInstalled {
				counts.Installed++
			} else if phase == marketplace.PhaseBlocked {
				counts.Blocked++
			}
			if len(use.Open) > 0 {
				counts.WithOpenClaims++
			}
			all[provider][export] = counts
		}
	}
	return all
}
