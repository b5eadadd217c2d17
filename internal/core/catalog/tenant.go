package catalog

import (
	"errors"
	"maps"
	"slices"

	"github.com/kcp-dev/logicalcluster/v3"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// tenant is what is known of one workspace through the tenant export.
type tenant struct {
	// membership is its Bound binding to that export. Without one, nothing else counts.
	membership *kcpapi.Binding
	bindings   map[string]*kcpapi.Binding
	// requests are oldest first.
	requests []*marketplace.AccessRequest
}

// SetTenant records a workspace's Bound binding to the tenant export; nil once it has none.
func (c *Catalog) SetTenant(cluster logicalcluster.Name, membership *kcpapi.Binding) {
	c.updateTenant(cluster, func(change *Change, t *tenant) {
		t.membership = membership
		c.moved(change, c.paths.SetTrusted(cluster, c.watched[cluster] || (membership != nil && membership.Shows(WorkspacesClaim))))
	})
}

// SetBinding records an APIBinding; nil once it is gone.
func (c *Catalog) SetBinding(cluster logicalcluster.Name, name string, binding *kcpapi.Binding) {
	c.updateTenant(cluster, func(_ *Change, t *tenant) { put(t.bindings, name, binding) })
}

func (c *Catalog) updateTenant(cluster logicalcluster.Name, apply func(*Change, *tenant)) {
	c.update(func(change *Change) {
		t := c.tenants[cluster]
		if t == nil {
			t = &tenant{bindings: map[string]*kcpapi.Binding{}}
			c.tenants[cluster] = t
		}
		c.claims.countFailures(change, t, -1)
		apply(change, t)
		c.claims.countFailures(change, t, 1)
		change.Tenants = append(change.Tenants, cluster)
		if t.membership == nil && len(t.bindings)+len(t.requests) == 0 {
			delete(c.tenants, cluster)
		}
	})
}

// Tenants returns the workspaces that bind the tenant export, in no order.
func (c *Catalog) Tenants() []logicalcluster.Name {
	c.mu.RLock()
	defer c.mu.RUnlock()
	var clusters []logicalcluster.Name
	for cluster, t := range c.tenants {
		if t.membership != nil {
			clusters = append(clusters, cluster)
		}
	}
	return clusters
}

// Membership returns a workspace's Bound binding to the tenant export, or nil.
func (c *Catalog) Membership(cluster logicalcluster.Name) *kcpapi.Binding {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if t := c.tenants[cluster]; t != nil {
		return t.membership
	}
	return nil
}

// IsServable reports whether the virtual workspace can serve a tenant to all of its users: it knows the tenant by its path, and has the claims that it needs there.
func (c *Catalog) IsServable(cluster logicalcluster.Name) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	t := c.tenants[cluster]
	if t == nil || t.membership == nil {
		return false
	}
	path, _ := c.paths.Path(cluster)
	resolved, _ := c.paths.Resolve(path)
	_, withheld := errors.AsType[*ClaimError](checkTenant(t.membership))
	return resolved == cluster && !withheld && RequireClaim(t.membership, AccessReviewsClaim) == nil
}

// Bindings returns a workspace's APIBindings, in no order. Its errors are those of View.
func (c *Catalog) Bindings(cluster logicalcluster.Name) ([]*kcpapi.Binding, error) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	t := c.tenants[cluster]
	if t == nil {
		return nil, ErrNotMember
	}
	return slices.Collect(maps.Values(t.bindings)), checkTenant(t.membership)
}
