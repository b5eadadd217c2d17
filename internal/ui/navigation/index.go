// Package navigation holds the rule that says which workspaces get which
// ContentConfigurations. The controller and the virtual workspace share it.
package navigation

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/kcp-dev/logicalcluster/v3"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// Item is a ContentConfiguration's place and labels, and what its user keeps of it.
type Item[T any] struct {
	Cluster logicalcluster.Name
	Name    string
	Value   T

	entity, export string
	// forExport says that it has the content-for label, if only an empty one.
	forExport bool
	// consumer, if set, is the only workspace that may get it.
	consumer logicalcluster.Name
}

// audience is the items of one workspace that have the same consumer, or none.
type audience struct {
	source, consumer logicalcluster.Name
}

// NewItem describes an object.
func NewItem[T any](cc *ui.ContentConfiguration, entities Entities, value T) *Item[T] {
	item := &Item[T]{Cluster: logicalcluster.From(cc), Name: cc.Name, Value: value}
	item.entity, _ = entities.of(cc.Labels)
	item.export, item.forExport = cc.Labels[ui.ContentForLabel]
	if item.forExport {
		item.consumer = logicalcluster.Name(cc.Labels[ui.ConsumerLabel])
	}
	return item
}

// Index holds the items of all workspaces. It does no I/O, and is safe for concurrent use.
//
// A method that changes it reports whether other workspaces may be affected.
type Index[T any] struct {
	platform logicalcluster.Name

	mu      sync.RWMutex
	members map[logicalcluster.Name]*kcpapi.Binding
	items   table[logicalcluster.Name, T]
	// audiences spare a workspace the walk over what is for other consumers.
	audiences table[audience, T]
}

// table holds items by a key and their names.
type table[K comparable, T any] map[K]map[string]*Item[T]

func (t table[K, T]) add(key K, item *Item[T]) {
	if t[key] == nil {
		t[key] = map[string]*Item[T]{}
	}
	t[key][item.Name] = item
}

func (t table[K, T]) remove(key K, name string) {
	delete(t[key], name)
	if len(t[key]) == 0 {
		delete(t, key)
	}
}

// NewIndex returns an empty index, in which the platform workspace's items are for everyone.
func NewIndex[T any](platform logicalcluster.Name) *Index[T] {
	return &Index[T]{platform: platform, members: map[logicalcluster.Name]*kcpapi.Binding{}, items: table[logicalcluster.Name, T]{}, audiences: table[audience, T]{}}
}

// SetMember records a workspace's Bound binding to the UI export; nil once it
// has none. Without one, its items do not count.
func (x *Index[T]) SetMember(cluster logicalcluster.Name, membership *kcpapi.Binding) (shared bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	was := x.members[cluster] != nil
	x.members[cluster] = membership
	if membership == nil {
		delete(x.members, cluster)
	}
	return was != (membership != nil) && slices.ContainsFunc(slices.Collect(maps.Values(x.items[cluster])), x.shared)
}

// Membership returns what SetMember recorded.
func (x *Index[T]) Membership(cluster logicalcluster.Name) *kcpapi.Binding {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.members[cluster]
}

// Members returns the workspaces that bind the UI export, in no order.
func (x *Index[T]) Members() []logicalcluster.Name {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return slices.Collect(maps.Keys(x.members))
}

// Set records an item; nil once it is gone.
func (x *Index[T]) Set(cluster logicalcluster.Name, name string, item *Item[T]) (shared bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	old := x.items[cluster][name]
	if old != nil {
		x.items.remove(cluster, name)
		x.audiences.remove(audience{cluster, old.consumer}, name)
	}
	if item != nil {
		x.items.add(cluster, item)
		x.audiences.add(audience{cluster, item.consumer}, item)
	}
	return x.shared(old) || x.shared(item)
}

func (x *Index[T]) shared(item *Item[T]) bool {
	return item != nil && (item.forExport || item.Cluster == x.platform)
}

// Get returns an item, or nil.
func (x *Index[T]) Get(cluster logicalcluster.Name, name string) *Item[T] {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.items[cluster][name]
}

// In returns all of a workspace's own items, by name.
func (x *Index[T]) In(cluster logicalcluster.Name) []*Item[T] {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return slices.SortedFunc(maps.Values(x.items[cluster]), compare)
}

// For returns what a workspace with the given bindings gets, each item once, by name and cluster:
//
//   - its own items that are not for an export;
//   - for each Bound binding, the items for that export in the export's workspace;
//   - the platform workspace's items.
//
// The last two must have one of the entities as their label, or this workspace as their consumer.
func (x *Index[T]) For(cluster logicalcluster.Name, bindings []*kcpapi.Binding, entities ...string) []*Item[T] {
	x.mu.RLock()
	defer x.mu.RUnlock()
	exports := map[logicalcluster.Name][]string{cluster: nil, x.platform: nil}
	for _, b := range bindings {
		if b.Bound && !b.Deleting {
			exports[b.ExportCluster] = append(exports[b.ExportCluster], b.ExportName)
		}
	}

	var items []*Item[T]
	for source, names := range exports {
		if x.members[source] == nil {
			continue
		}
		offered := func(item *Item[T]) bool {
			return source == x.platform || (item.forExport && slices.Contains(names, item.export))
		}
		for _, item := range x.audiences[audience{source, ""}] {
			if (source == cluster && !item.forExport) || (offered(item) && slices.Contains(entities, item.entity)) {
				items = append(items, item)
			}
		}
		for _, item := range x.audiences[audience{source, cluster}] {
			if offered(item) {
				items = append(items, item)
			}
		}
	}
	slices.SortFunc(items, compare)
	return items
}

func compare[T any](a, b *Item[T]) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Cluster, b.Cluster))
}
