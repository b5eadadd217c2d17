package catalog

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/kcp-dev/logicalcluster/v3"
)

// ListingSet is what a workspace without bindings sees. It never changes, and all workspaces of an audience share it.
type ListingSet struct {
	// Listings are sorted by name.
	Listings []*Listing
	// Encoded is for a server to keep its encoding in, for as long as the set lives.
	Encoded atomic.Value

	// byExport also has the listings that are shown only where they are installed.
	byExport map[string][]*Listing
	// parts are the sets of audiences that are shown less, by their keys.
	parts sync.Map
}

func (c *Catalog) newListingSet() *ListingSet {
	sorted := slices.SortedFunc(maps.Values(c.listings), func(a, b *Listing) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.key.cluster, b.key.cluster), cmp.Compare(a.key.name, b.key.name))
	})
	s := &ListingSet{byExport: make(map[string][]*Listing, len(sorted))}
	// Should two hashes ever collide, names must still be unique.
	for _, listing := range slices.CompactFunc(sorted, func(a, b *Listing) bool { return a.Name == b.Name }) {
		s.byExport[listing.key.name] = append(s.byExport[listing.key.name], listing)
		if !listing.onlyWhereInstalled() {
			s.Listings = append(s.Listings, listing)
		}
	}
	return s
}

// View is what a workspace sees. Making one costs work only for the workspace's own bindings.
type View struct {
	ListingSet *ListingSet
	// Bound are the entries that it has a binding for, in no order. Each replaces the set's of its name, or comes on top.
	Bound []Entry
}

// Merge returns one item for each entry, by name, given those for the set and for Bound. It changes neither, and may return the first.
func Merge[T any](v View, set []T, bound func(Entry) T) []T {
	if len(v.Bound) == 0 {
		return set
	}
	merged, next := make([]T, 0, len(set)+len(v.Bound)), 0
	for _, entry := range slices.SortedFunc(slices.Values(v.Bound), func(a, b Entry) int { return cmp.Compare(a.Name, b.Name) }) {
		at, listed := slices.BinarySearchFunc(v.ListingSet.Listings, entry.Name, func(l *Listing, name string) int { return cmp.Compare(l.Name, name) })
		merged = append(append(merged, set[next:at]...), bound(entry))
		next = at
		if listed {
			next++
		}
	}
	return append(merged, set[next:]...)
}

// View returns what a workspace sees. The error is ErrNotMember, ErrClaimPending or a *ClaimError, which alone comes with a view.
func (c *Catalog) View(cluster logicalcluster.Name) (View, error) {
	c.mu.RLock()
	defer c.mu.RUnlock()

	t := c.tenants[cluster]
	if t == nil {
		return View{}, ErrNotMember
	}
	err := checkTenant(t.membership)
	if _, withheld := errors.AsType[*ClaimError](err); err != nil && !withheld {
		return View{}, err
	}

	v, workspace, seen := View{ListingSet: c.set().narrowed(c.audienceOf(cluster))}, slices.Collect(maps.Values(t.bindings)), map[string]bool{}
	for _, binding := range workspace {
		if seen[binding.ExportName] {
			continue
		}
		seen[binding.ExportName] = true
		for _, listing := range v.ListingSet.byExport[binding.ExportName] {
			if name, status := StatusIn(&listing.Spec.APIExport, workspace); name != "" {
				v.Bound = append(v.Bound, Entry{Listing: listing, BindingName: name, Status: status})
			}
		}
	}
	return v, err
}

// Entries returns a workspace's view as one list, by name.
//
// With a ClaimError come entries that are all Blocked by it, for callers who cannot report an error.
func (c *Catalog) Entries(cluster logicalcluster.Name) ([]Entry, error) {
	v, err := c.View(cluster)
	if v.ListingSet == nil {
		return nil, err
	}
	available := make([]Entry, len(v.ListingSet.Listings))
	for i, listing := range v.ListingSet.Listings {
		available[i] = listing.Available()
	}
	entries := Merge(v, available, func(e Entry) Entry { return e })
	if err != nil {
		for i, entry := range entries {
			entries[i] = entry.unknown(err)
		}
	}
	return entries, err
}
