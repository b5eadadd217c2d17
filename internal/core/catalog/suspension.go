package catalog

import (
	"slices"

	"github.com/kcp-dev/logicalcluster/v3"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	"github.com/souk-project/souk/internal/core/paths"
)

// SetSuspensions replaces the operator's suspensions. Of several for one provider, the first gives the reason.
func (c *Catalog) SetSuspensions(suspensions []lookup.SuspensionSpec) {
	c.update(func(change *Change) {
		if slices.Equal(c.suspensions, suspensions) {
			return
		}
		c.suspensions = suspensions
		for cluster, p := range c.providers {
			c.relistAll(change, p)
			c.applyBudget(change, p)
			change.Providers = append(change.Providers, cluster)
		}
	})
}

// Suspensions returns those in force.
func (c *Catalog) Suspensions() []lookup.SuspensionSpec {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.suspensions
}

// Covered returns how many providers a suspension is about, and how many listings they have.
func (c *Catalog) Covered(suspension lookup.SuspensionSpec) (providers, listings int) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for cluster, p := range c.providers {
		if path, _ := c.paths.Path(cluster); p.membership != nil && Covers(suspension, cluster, path) {
			providers, listings = providers+1, listings+len(p.offered)
		}
	}
	return providers, listings
}

// Covers takes a workspace's confirmed path, or the empty one.
func Covers(suspension lookup.SuspensionSpec, cluster logicalcluster.Name, path logicalcluster.Path) bool {
	return cluster.String() == suspension.Cluster || paths.IsWithin(path.String(), suspension.Workspace)
}

// suspensionOf returns the reason for which a provider is suspended, or nothing.
func (c *Catalog) suspensionOf(cluster logicalcluster.Name) string {
	path, _ := c.paths.Path(cluster)
	for _, suspension := range c.suspensions {
		if Covers(suspension, cluster, path) {
			return suspension.Reason
		}
	}
	return ""
}

// SuspensionWarning is for a workspace that has installed a suspended provider's offering. A stored entry may keep only its start.
func SuspensionWarning(reason string) string {
	return "The platform's operator has suspended this provider, which keeps its access here until you take that back or uninstall. The reason is: " + reason
}
