package catalog

import (
	"fmt"
	"maps"
	"slices"

	"github.com/kcp-dev/logicalcluster/v3"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/audience"
)

// SetRules replaces the rules for who is shown which provider.
func (c *Catalog) SetRules(rules *audience.Rules) {
	c.update(func(change *Change) { c.rules, change.AllTenants = rules, true })
}

// Provider is whose listing it is, as a tenant's selector sees that.
func (l *Listing) Provider() audience.Subject {
	return audience.Subject{Name: l.path.String(), Labels: l.Spec.ProviderMetadata.Labels}
}

// Offered returns all listings that are neither withdrawn nor over a budget, by name, whoever may see them.
func (c *Catalog) Offered() []*Listing {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.set().Listings
}

// All is Offered with those too, in no order.
func (c *Catalog) All() []*Listing {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.Collect(maps.Values(c.listings))
}

// ConfirmedPath is empty for a workspace whose path is not confirmed.
func (c *Catalog) ConfirmedPath(cluster logicalcluster.Name) logicalcluster.Path {
	c.mu.RLock()
	defer c.mu.RUnlock()
	path, _ := c.paths.Path(cluster)
	return path
}

func (c *Catalog) audienceOf(cluster logicalcluster.Name) audience.Audience {
	path, _ := c.paths.Path(cluster)
	return c.rules.Of(path)
}

// narrowed returns the part of the whole set that an audience is shown. All workspaces of the same tenants share one.
func (s *ListingSet) narrowed(a audience.Audience) *ListingSet {
	if a.Open {
		return s
	}
	part, known := s.parts.Load(a.Key())
	if !known {
		fresh := &ListingSet{all: s.all}
		for _, listing := range s.Listings {
			if a.Sees(listing.Provider()) {
				fresh.Listings = append(fresh.Listings, listing)
			}
		}
		part, _ = s.parts.LoadOrStore(a.Key(), fresh)
	}
	return part.(*ListingSet)
}

// Explain says whether a workspace sees a listing, and why, in sentences. The path is where the workspace was looked for.
func (c *Catalog) Explain(cluster logicalcluster.Name, path logicalcluster.Path, l *Listing) (sees bool, reasons []string) {
	entries, err := c.Entries(cluster)
	if entries == nil && err != nil {
		return false, []string{fmt.Sprintf("The workspace has no marketplace: %v. It must bind the APIExport %s.", err, marketplace.TenantExportName)}
	}
	if i := slices.IndexFunc(entries, func(e Entry) bool { return e.Name == l.Name }); i >= 0 {
		sees = true
		if entries[i].BindingName != "" {
			reasons = append(reasons, fmt.Sprintf("It is installed there, as APIBinding %s, and so stays visible whatever follows.", entries[i].BindingName))
		}
	}
	if err != nil {
		reasons = append(reasons, fmt.Sprintf("The virtual workspace refuses to list there: %v.", err))
	}
	switch {
	case l.Spec.Suspension != "":
		reasons = append(reasons, "Its provider is suspended, so it is listed only where it is installed. The reason is: "+l.Spec.Suspension)
	case l.Spec.Lifecycle == marketplace.LifecycleWithdrawn:
		reasons = append(reasons, "Its provider has withdrawn it, so it is listed only where it is installed.")
	case l.share == unlisted:
		reasons = append(reasons, "Its provider's workspace is over its budget, so it is listed only where it is installed.")
	}

	c.mu.RLock()
	defer c.mu.RUnlock()
	a := c.audienceOf(cluster)
	if a.Open {
		reasons = append(reasons, "No TenantConfig has the workspace, so it is shown every provider.")
	} else if len(a.Tenants) == 0 {
		reasons = append(reasons, fmt.Sprintf("The workspace's path is not confirmed. It could be any tenant's, and so is shown no provider: %s.", c.paths.Advice(path)))
	}
	for _, t := range a.Tenants {
		if why := t.WhyNot(c.rules.Local, l.Provider()); why != "" {
			reasons = append(reasons, fmt.Sprintf("TenantConfig %s has the workspace, and does not show it: %s.", t.Name, why))
		} else {
			reasons = append(reasons, fmt.Sprintf("TenantConfig %s has the workspace, and shows it.", t.Name))
		}
	}
	return sees, reasons
}
