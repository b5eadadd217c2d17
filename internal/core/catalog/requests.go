package catalog

import (
	"maps"
	"slices"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/api/meta"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kit/budget"
)

// maxSummaries is how many requests an entry tells of.
const maxSummaries = 10

// SetRequest records an AccessRequest; nil once it is gone.
func (c *Catalog) SetRequest(cluster logicalcluster.Name, name string, request *marketplace.AccessRequest) {
	c.updateTenant(cluster, func(_ *Change, t *tenant) {
		if t.requests == nil {
			t.requests = map[string]*marketplace.AccessRequest{}
		}
		put(t.requests, name, request)
	})
}

// summaries returns those of the requests that have a status, newest first, by entry.
func (t *tenant) summaries() map[string][]marketplace.RequestSummary {
	if len(t.requests) == 0 {
		return nil
	}
	all := map[string][]marketplace.RequestSummary{}
	for _, request := range slices.Backward(slices.SortedFunc(maps.Values(t.requests), budget.OldestFirst)) {
		entry, ready := request.Spec.EntryName, meta.FindStatusCondition(request.Status.Conditions, marketplace.ConditionReady)
		if ready != nil && len(all[entry]) < maxSummaries {
			all[entry] = append(all[entry], marketplace.RequestSummary{Name: request.Name, Subject: request.Spec.Subject, Phase: request.Status.Phase, Message: ready.Message})
		}
	}
	return all
}

// Requesters returns the workspaces that have an AccessRequest, in no order.
func (c *Catalog) Requesters() (clusters []logicalcluster.Name) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for cluster, t := range c.tenants {
		if len(t.requests) > 0 {
			clusters = append(clusters, cluster)
		}
	}
	return clusters
}

// HasRequests reports whether a workspace is one of those.
func (c *Catalog) HasRequests(cluster logicalcluster.Name) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.tenants[cluster] != nil && len(c.tenants[cluster].requests) > 0
}

// Address says where a workspace's request for an entry comes from, and where it goes.
type Address struct {
	// Workspace and Organization are empty unless the workspace's path is confirmed.
	Workspace, Organization logicalcluster.Path
	// Listing is nil if the workspace is not shown the entry.
	Listing *Listing
	// Offered is false for an entry that it is shown only because it has installed it.
	Offered bool
}

// Address is that of a request by a workspace for an entry.
func (c *Catalog) Address(cluster logicalcluster.Name, entry string) (a Address) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	t, set := c.tenants[cluster], c.set().narrowed(c.audienceOf(cluster))
	a.Workspace, _ = c.paths.Path(cluster)
	a.Organization = c.paths.Organization(cluster)
	listing := set.all.byName[entry]
	if t == nil || t.membership == nil || listing == nil {
		return a
	}
	a.Offered = set.has(listing)
	if a.Offered {
		a.Listing = listing
	} else if name, _ := StatusIn(&listing.Spec, slices.Collect(maps.Values(t.bindings))); name != "" {
		a.Listing = listing
	}
	return a
}
