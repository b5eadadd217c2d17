package catalog

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// ListingSet is what a workspace without bindings sees. It never changes, and all workspaces of an audience share it.
type ListingSet struct {
	// Listings are sorted by name.
	Listings []*Listing
	// Encoded is for a server to keep its encoding in, for as long as the set lives.
	Encoded atomic.Value

	// all also has the listings that are not shown.
	all *index
	// parts are the sets of audiences that are shown less, by their keys.
	parts sync.Map
	// linked has the Entry of each listing that has links, once it is asked for.
	linked sync.Map
}

func (c *Catalog) newListingSet() *ListingSet {
	sorted := slices.SortedFunc(maps.Values(c.listings), func(a, b *Listing) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.key.cluster, b.key.cluster), cmp.Compare(a.key.name, b.key.name))
	})
	s := &ListingSet{all: newIndex()}
	// Should two hashes ever collide, names must still be unique.
	for _, listing := range slices.CompactFunc(sorted, func(a, b *Listing) bool { return a.Name == b.Name }) {
		s.all.add(listing)
		if !listing.OnlyWhereInstalled() {
			s.Listings = append(s.Listings, listing)
		}
	}
	return s
}

// find returns where a name is in the set, or would be.
func (s *ListingSet) find(name string) (at int, listed bool) {
	return slices.BinarySearchFunc(s.Listings, name, func(l *Listing, name string) int { return cmp.Compare(l.Name, name) })
}

func (s *ListingSet) has(l *Listing) bool {
	_, listed := s.find(l.Name)
	return listed
}

// Available returns one of the set's listings as its workspaces see it, unless their View has an entry of its own for it.
func (s *ListingSet) Available(l *Listing) Entry {
	if l.links.count() == 0 {
		return l.Available()
	}
	entry, known := s.linked.Load(l)
	if !known {
		fresh := s.all.link(l.Available(), s.has)
		shared := fresh
		shared.fingerprint = sync.OnceValue(fresh.StoredFingerprint)
		entry, _ = s.linked.LoadOrStore(l, shared)
	}
	return entry.(Entry)
}

// View is what a workspace sees. Making one costs work only for the workspace's own bindings and requests.
type View struct {
	ListingSet *ListingSet
	// Own are the entries that differ from the set's, in no order. Each replaces the set's of its name, or comes on top.
	Own []Entry
}

// Merge returns one item for each entry, by name, given those for the set and for Own. It changes neither, and may return the first.
func Merge[T any](v View, set []T, own func(Entry) T) []T {
	if len(v.Own) == 0 {
		return set
	}
	merged, next := make([]T, 0, len(set)+len(v.Own)), 0
	for _, entry := range slices.SortedFunc(slices.Values(v.Own), func(a, b Entry) int { return cmp.Compare(a.Name, b.Name) }) {
		at, listed := v.ListingSet.find(entry.Name)
		merged = append(append(merged, set[next:at]...), own(entry))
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

	return t.view(c.set().narrowed(c.audienceOf(cluster)), c.suspensions), err
}

func (t *tenant) view(set *ListingSet, suspensions []Suspension) View {
	own := set.all.installed(slices.Collect(maps.Values(t.bindings)), suspensions)
	// What is installed stays visible, so others' links to it are too.
	beyond := sets.New[*Listing]()
	for listing := range own {
		if !set.has(listing) {
			beyond.Insert(listing)
		}
	}
	differs := func(listing *Listing) {
		if _, known := own[listing]; !known && set.has(listing) {
			own[listing] = listing.Available()
		}
	}
	if beyond.Len() > 0 {
		further := newIndex()
		for listing := range beyond {
			further.add(listing)
		}
		for _, listing := range set.all.linking {
			if set.has(listing) && further.link(listing.Available(), beyond.Has).hasLinks() {
				differs(listing)
			}
		}
	}
	requests := t.summaries()
	for name := range requests {
		if at, listed := set.find(name); listed {
			differs(set.Listings[at])
		}
	}

	v := View{ListingSet: set}
	for _, entry := range own {
		entry.Status.AccessRequests = requests[entry.Name]
		v.Own = append(v.Own, set.all.link(entry, func(l *Listing) bool { return beyond.Has(l) || set.has(l) }))
	}
	return v
}

// Installed returns the entries that a workspace with some bindings has installed, by name. It also sees those that shown accepts.
func (c *Catalog) Installed(workspace []*kcpapi.Binding, shown func(*Listing) bool) (entries []Entry) {
	c.mu.RLock()
	all, suspensions := c.set().all, c.suspensions
	c.mu.RUnlock()
	installed := all.installed(workspace, suspensions)
	for _, entry := range installed {
		entries = append(entries, all.link(entry, func(l *Listing) bool { return installed[l].Listing != nil || shown(l) }))
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Name, b.Name) })
	return entries
}

// installed returns the entries that a workspace has a binding for.
func (x *index) installed(workspace []*kcpapi.Binding, suspensions []Suspension) map[*Listing]Entry {
	entries, seen := map[*Listing]Entry{}, map[string]bool{}
	for _, binding := range workspace {
		if seen[binding.ExportName] {
			continue
		}
		seen[binding.ExportName] = true
		for _, listing := range x.byExport[binding.ExportName] {
			if name, status := StatusIn(&listing.Spec, workspace); name != "" {
				entries[listing] = Entry{Listing: listing, BindingName: name, Status: status}
			}
		}
	}
	for _, listing := range x.standIns(workspace, suspensions) {
		name, status := StatusIn(&listing.Spec, workspace)
		entries[listing] = Entry{Listing: listing, BindingName: name, Status: status}
	}
	return entries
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
		available[i] = v.ListingSet.Available(listing)
	}
	entries := Merge(v, available, func(e Entry) Entry { return e })
	if err != nil {
		for i, entry := range entries {
			entries[i] = entry.unknown(err)
		}
	}
	return entries, err
}
