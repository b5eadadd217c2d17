package navigation

import (
	"github.com/souk-project/souk/internal/core/catalog"
)

// Alias is the name under which an item is served where its own is not unique.
func (item *Item[T]) Alias() string {
	return catalog.UniqueName(item.Name, item.Cluster, item.Name)
}

// Colliding returns the items that must be served under their aliases: those
// that share a name, and those whose name is then another's alias.
func Colliding[T any](items []*Item[T]) map[*Item[T]]bool {
	colliding := map[*Item[T]]bool{}
	byName := make(map[string]*Item[T], len(items))
	var pending []*Item[T]
	for _, item := range items {
		if other := byName[item.Name]; other != nil {
			pending = append(pending, other, item)
		}
		byName[item.Name] = item
	}
	for ; len(pending) > 0; pending = pending[1:] {
		if item := pending[0]; !colliding[item] {
			colliding[item] = true
			if other := byName[item.Alias()]; other != nil {
				pending = append(pending, other)
			}
		}
	}
	return colliding
}
