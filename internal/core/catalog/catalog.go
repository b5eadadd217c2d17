// Package catalog holds the rule that turns providers' offers and tenants'
// bindings into marketplace entries. It does no I/O.
//
// What it answers depends only on the latest facts it was told, never on their
// order. A fact costs work only in the workspace that it concerns.
package catalog

import (
	"maps"
	"slices"
	"sync"

	"github.com/kcp-dev/logicalcluster/v3"

	"github.com/souk-project/souk/internal/core/audience"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/kit/budget"
)

// Catalog is safe for concurrent use. Neither it nor its callers may change an
// object that has passed between them.
type Catalog struct {
	mu        sync.RWMutex
	paths     *paths.Tree
	watched   map[logicalcluster.Name]bool
	providers map[logicalcluster.Name]*provider
	tenants   map[logicalcluster.Name]*tenant
	listings  map[exportKey]*Listing
	claims    claimIndex
	// referring are the providers whose Offerings name other offerings, so that their reports depend on what they are shown.
	referring map[logicalcluster.Name]bool
	// requesters counts each workspace's AccessRequests, by the name of their entry.
	requesters map[string]map[logicalcluster.Name]int
	rules      *audience.Rules
	budget     budget.Limit
	// suspensions are oldest first.
	suspensions []Suspension
	// set is replaced when a listing or the rules change.
	set         func() *ListingSet
	subscribers []func(Change)
}

type exportKey struct {
	cluster logicalcluster.Name
	name    string
}

// Change says which answers may differ after a fact.
type Change struct {
	// AllTenants is set if a listing came, went or changed, or the rules did.
	AllTenants bool
	// Tenants are workspaces whose bindings, membership or path changed.
	Tenants []logicalcluster.Name
	// Providers are workspaces whose Report may have changed.
	Providers []logicalcluster.Name
}

// New returns an empty catalog.
func New() *Catalog {
	c := &Catalog{
		paths:      paths.NewTree(),
		watched:    map[logicalcluster.Name]bool{},
		providers:  map[logicalcluster.Name]*provider{},
		tenants:    map[logicalcluster.Name]*tenant{},
		listings:   map[exportKey]*Listing{},
		claims:     newClaimIndex(),
		referring:  map[logicalcluster.Name]bool{},
		requesters: map[string]map[logicalcluster.Name]int{},
		rules:      audience.NewRules(audience.ClustersOf(nil), nil),
		budget:     DefaultBudget,
	}
	c.set = sync.OnceValue(c.newListingSet)
	return c
}

// Subscribe has notify called after every change. It must not block.
func (c *Catalog) Subscribe(notify func(Change)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.subscribers = append(c.subscribers, notify)
}

// Len returns the number of listings.
func (c *Catalog) Len() int {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return len(c.listings)
}

// update applies one fact, and then tells the subscribers.
func (c *Catalog) update(apply func(*Change)) {
	var change Change
	c.mu.Lock()
	apply(&change)
	if change.AllTenants {
		c.set = sync.OnceValue(c.newListingSet)
		change.Providers = slices.AppendSeq(change.Providers, maps.Keys(c.referring))
	}
	subscribers := c.subscribers
	c.mu.Unlock()

	for _, notify := range subscribers {
		notify(change)
	}
}

// put stores value under key, or removes the key if value is nil.
func put[V any](m map[string]*V, key string, value *V) {
	if value == nil {
		delete(m, key)
	} else {
		m[key] = value
	}
}
