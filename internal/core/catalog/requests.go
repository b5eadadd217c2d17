package catalog

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/api/meta"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kit/budget"
)

// maxSummaries is how many requests an entry tells of.
const maxSummaries = 10

// SetRequest replaces one version of an AccessRequest by the next. Either may be nil.
func (c *Catalog) SetRequest(cluster logicalcluster.Name, old, current *marketplace.AccessRequest) {
	c.updateTenant(cluster, func(_ *Change, t *tenant) {
		for _, request := range []*marketplace.AccessRequest{old, current} {
			if request == nil {
				continue
			}
			if at, found := slices.BinarySearchFunc(t.requests, request, budget.OldestFirst); found {
				c.countRequest(cluster, t.requests[at], -1)
				t.requests = slices.Delete(t.requests, at, at+1)
			}
		}
		if current != nil {
			at, _ := slices.BinarySearchFunc(t.requests, current, budget.OldestFirst)
			c.countRequest(cluster, current, 1)
			t.requests = slices.Insert(t.requests, at, current)
		}
	})
}

func (c *Catalog) countRequest(cluster logicalcluster.Name, request *marketplace.AccessRequest, delta int) {
	entry := request.Spec.EntryName
	if c.requesters[entry] == nil {
		c.requesters[entry] = map[logicalcluster.Name]int{}
	}
	add(c.requesters[entry], cluster, delta)
	if len(c.requesters[entry]) == 0 {
		delete(c.requesters, entry)
	}
}

// countedRequests are the oldest, so that no number of them costs more work. The tenant may be nil.
func (t *tenant) countedRequests() []*marketplace.AccessRequest {
	if t == nil {
		return nil
	}
	return t.requests[:min(len(t.requests), marketplace.MaxAccessRequests)]
}

// summaries returns those of the requests that have a status, newest first, by entry.
func (t *tenant) summaries() map[string][]marketplace.RequestSummary {
	all := map[string][]marketplace.RequestSummary{}
	for _, request := range slices.Backward(t.countedRequests()) {
		entry, ready := request.Spec.EntryName, meta.FindStatusCondition(request.Status.Conditions, marketplace.ConditionReady)
		if ready != nil && len(all[entry]) < maxSummaries {
			all[entry] = append(all[entry], marketplace.RequestSummary{Name: request.Name, Subject: request.Spec.Subject, Phase: request.Status.Phase, Message: ready.Message})
		}
	}
	return all
}

// RequestsOf returns those of a workspace's AccessRequests that count, oldest first.
func (c *Catalog) RequestsOf(cluster logicalcluster.Name) []*marketplace.AccessRequest {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.Clone(c.tenants[cluster].countedRequests())
}

// RequestsTo returns the same for a provider's entries, from all workspaces.
func (c *Catalog) RequestsTo(provider logicalcluster.Name) (requests []*marketplace.AccessRequest) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if c.providers[provider] == nil {
		return nil
	}
	for _, o := range c.providers[provider].offered {
		for cluster := range c.requesters[o.name] {
			for _, request := range c.tenants[cluster].countedRequests() {
				if request.Spec.EntryName == o.name {
					requests = append(requests, request)
				}
			}
		}
	}
	slices.SortFunc(requests, func(a, b *marketplace.AccessRequest) int {
		return cmp.Or(budget.OldestFirst(a, b), cmp.Compare(a.UID, b.UID))
	})
	return requests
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
