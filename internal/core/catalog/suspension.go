package catalog

import (
	"reflect"
	"slices"

	"github.com/kcp-dev/logicalcluster/v3"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// Suspension covers the providers at or below a confirmed path, and some logical clusters wherever they are.
type Suspension struct {
	Workspace string                `json:"workspace"`
	Clusters  []logicalcluster.Name `json:"clusters,omitempty"`
	Reason    string                `json:"reason"`
}

// SuspensionOf returns what the operator has written.
func SuspensionOf(spec lookup.SuspensionSpec) Suspension {
	s := Suspension{Workspace: spec.Workspace, Reason: spec.Reason}
	for _, cluster := range spec.Clusters {
		s.Clusters = append(s.Clusters, logicalcluster.Name(cluster))
	}
	return s
}

// SetSuspensions replaces the operator's suspensions. Of several for one provider, the first gives the reason.
func (c *Catalog) SetSuspensions(suspensions []Suspension) {
	c.update(func(change *Change) {
		if reflect.DeepEqual(c.suspensions, suspensions) {
			return
		}
		c.suspensions, change.AllTenants = suspensions, true
		for cluster, p := range c.providers {
			c.relistAll(change, p)
			c.applyBudget(change, p)
			change.Providers = append(change.Providers, cluster)
		}
	})
}

// Suspensions returns those in force.
func (c *Catalog) Suspensions() []Suspension {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.suspensions
}

// Covered returns the providers that a suspension is about, in order, and how many listings they have.
func (c *Catalog) Covered(suspension Suspension) (providers []logicalcluster.Name, listings int) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for cluster, p := range c.providers {
		if p.membership != nil && c.covers(suspension, cluster) {
			providers, listings = append(providers, cluster), listings+len(p.offered)
		}
	}
	slices.Sort(providers)
	return providers, listings
}

// covers takes a provider at its own word if its path is not confirmed, as that can only harm itself.
func (c *Catalog) covers(suspension Suspension, cluster logicalcluster.Name) bool {
	path, _ := c.paths.Path(cluster)
	if p := c.providers[cluster]; p != nil && path.Empty() {
		for _, export := range p.exports {
			if paths.IsWithin(PathHint(export).String(), suspension.Workspace) {
				return true
			}
		}
	}
	return slices.Contains(suspension.Clusters, cluster) || paths.IsWithin(path.String(), suspension.Workspace)
}

// suspensionOf returns the reason for which a provider is suspended, or nothing.
func (c *Catalog) suspensionOf(cluster logicalcluster.Name) string {
	for _, suspension := range c.suspensions {
		if c.covers(suspension, cluster) {
			return suspension.Reason
		}
	}
	return ""
}

// SuspensionWarning is for a workspace that has installed a suspended provider's offering. A stored entry may keep only its start.
func SuspensionWarning(reason string) string {
	return "The platform's operator has suspended this provider, which keeps its access here until you take that back or uninstall. The reason is: " + reason
}

// standIns returns a listing for each suspended export that a workspace binds, and that has none. So a provider
// cannot take the warning away by deleting its Offering. A stand-in rests on the binding alone, which the provider cannot write.
func (x *index) standIns(workspace []*kcpapi.Binding, suspensions []Suspension) (listings []*Listing) {
	for _, binding := range workspace {
		i := slices.IndexFunc(suspensions, func(s Suspension) bool { return slices.Contains(s.Clusters, binding.ExportCluster) })
		key := exportKey{binding.ExportCluster, binding.ExportName}
		has := func(l *Listing) bool { return l.key == key }
		if i < 0 || binding.Dangling() || slices.ContainsFunc(x.byExport[key.name], has) || slices.ContainsFunc(listings, has) {
			continue
		}
		export, provider := &marketplace.APIExport{}, &marketplace.ProviderMetadata{}
		export.Name, export.CreationTimestamp.Time = key.name, binding.Created
		provider.Name, provider.Spec.DisplayName = "suspended", suspensions[i].Workspace
		offering := &marketplace.Offering{Spec: marketplace.OfferingSpec{DisplayName: key.name, Description: "Its provider no longer describes this offering."}}
		var kinds []marketplace.ExportedKind
		for _, resource := range binding.Resources {
			kinds = append(kinds, marketplace.ExportedKind{Group: resource.Group, Resource: resource.Resource})
		}
		listings = append(listings, newListing(newOffer(key, logicalcluster.None, export, &metadata{ProviderMetadata: provider}, offering, kinds, suspensions[i].Reason), unlisted))
	}
	return listings
}

// isStandIn reports whether an entry knows nothing of its export, and so not its claims either.
func isStandIn(spec *marketplace.MarketplaceEntrySpec) bool {
	return spec.Suspension != "" && spec.APIExport.Status.IdentityHash == ""
}
