package catalog

import (
	"cmp"
	"maps"
	"slices"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kit/budget"
)

// DefaultBudget bounds what one workspace adds to every tenant's list, unless the operator sets another.
var DefaultBudget = budget.Limit{Count: 500, Size: 8 << 20}

// MaxNamedEntries is the schema's bound on a ProviderMetadata's status.entries.
const MaxNamedEntries = 100

// share is what the budget leaves of an offer.
type share int

const (
	whole share = iota
	// lean is without inline icons and data.
	lean
	// unlisted is lean, and only where it is installed.
	unlisted
)

// SetBudget replaces the limit that holds for each provider's workspace.
func (c *Catalog) SetBudget(limit budget.Limit) {
	c.update(func(change *Change) {
		c.budget = limit
		for cluster, p := range c.providers {
			c.applyBudget(change, p)
			change.Providers = append(change.Providers, cluster)
		}
	})
}

// applyBudget brings the listings of a provider's offers up to date.
func (c *Catalog) applyBudget(change *Change, p *provider) {
	p.changed = false
	offers := slices.SortedFunc(maps.Values(p.offered), func(a, b *offer) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), a.since.Compare(b.since), cmp.Compare(a.key.name, b.key.name))
	})
	for i, s := range allot(offers, c.budget) {
		if old := c.listings[offers[i].key]; old == nil || old.offer != offers[i] || old.share != s {
			c.listings[offers[i].key], change.AllTenants = newListing(offers[i], s), true
		}
	}
}

// rank keeps an offer that few or no tenants get from taking the room of others.
func (o *offer) rank() int {
	switch {
	case o.partial:
		return 2
	case o.spec.Lifecycle == marketplace.LifecycleWithdrawn:
		return 1
	default:
		return 0
	}
}

// allot gives the share of each offer, in the order of their precedence. All that fit are listed before any gets its icons and data.
func allot(offers []*offer, limit budget.Limit) []share {
	shares := slices.Repeat([]share{unlisted}, len(offers))
	size := 0
	for i, o := range offers {
		if o.partial || i == int(limit.Count) {
			break
		}
		// The provider's status is about as large as an entry's own overhead.
		size += o.cost + o.provider.lean.cost + entryOverhead
		if size > int(limit.Size) {
			break
		}
		shares[i] = lean
	}
	for i, o := range offers {
		if more := o.provider.whole.cost - o.provider.lean.cost; shares[i] == lean && (more == 0 || size+more <= int(limit.Size)) {
			shares[i], size = whole, size+more
		}
	}
	return shares
}
