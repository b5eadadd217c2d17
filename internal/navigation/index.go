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
	"github.com/souk-project/souk/internal/kcpapi"
)

// Item is a ContentConfiguration's place and labels, and what its user keeps of it.
type Item[T any] struct {
	Cluster logicalcluster.Name
	Name    string
	Value   T

	entity, export string
	// forExport says that it has the content-for label, if only an empty one.
	forExport bool
}

// NewItem describes an object.
func NewItem[T any](cc *ui.ContentConfiguration, value T) *Item[T] {
	export, forExport := cc.Labels[ui.ContentForLabel]
	return &Item[T]{
		Cluster: logicalcluster.From(cc), Name: cc.Name, Value: value,
		entity: cc.Labels[ui.EntityLabel], export: export, forExport: forExport,
	}
}

// Index holds the items of all workspaces. It does no I/O, and is safe for concurrent use.
//
// A method that changes it reports whether other workspaces may be affected.
type Index[T any] struct {
	platform logicalcluster.Name

	mu      sync.RWMutex
	members map[logicalcluster.Name]*kcpapi.Binding
	items   map[logicalcluster.Name]map[string]*Item[T]
}

// NewIndex returns an empty index, in which the platform workspace's items are for everyone.
func NewIndex[T any](platform logicalcluster.Name) *Index[T] {
	return &Index[T]{platform: platform, members: map[logicalcluster.Name]*kcpapi.Binding{}, items: map[logicalcluster.Name]map[string]*Item[T]{}}
}

// SetMember records a workspace's Bound binding to the UI export; nil once it
// has none. Without one, its items do not count.
func (x *Index[T]) SetMember(cluster logicalcluster.Name, membership *kcpapi.Binding) (shared bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	was := x.members[cluster] != nil
	if x.members[cluster] = membership; membership == nil {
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
	shared = x.shared(x.items[cluster][name]) || x.shared(item)
	if x.items[cluster] == nil {
		x.items[cluster] = map[string]*Item[T]{}
	}
	if x.items[cluster][name] = item; item == nil {
		if delete(x.items[cluster], name); len(x.items[cluster]) == 0 {
			delete(x.items, cluster)
		}
	}
	return shared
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
// The last two must have one of the entities as their label.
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
		for _, item := range x.items[source] {
			offered := source == x.platform || (item.forExport && slices.Contains(names, item.export))
			if (source == cluster && !item.forExport) || (offered && slices.Contains(entities, item.entity)) {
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
