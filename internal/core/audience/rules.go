// Package audience holds the rule that says who is shown which provider. It does no I/O.
//
// "Nothing by default" is a TenantConfig and not a flag, so that the controller and the virtual workspace cannot disagree on it.
// Workspaces of the same tenants share one narrowed list, so TenantConfigs add nothing to a warm request.
package audience

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
)

// Rules are all of a platform's tenants and clusters. They never change.
type Rules struct {
	Clusters
	// Tenants are sorted by name.
	Tenants []*Tenant

	// byPrefix has each tenant under the start of each of its workspace patterns, up to the
	// first wildcard. So finding a workspace's tenants costs the same however many there are.
	byPrefix map[string][]*Tenant
}

// NewRules keeps the slice.
func NewRules(clusters Clusters, tenants []*Tenant) *Rules {
	slices.SortFunc(tenants, byName)
	r := &Rules{Clusters: clusters, Tenants: tenants, byPrefix: map[string][]*Tenant{}}
	for _, t := range tenants {
		for _, pattern := range t.workspaces {
			prefix := string(pattern[:strings.IndexAny(string(pattern)+"*", "*?")])
			r.byPrefix[prefix] = append(r.byPrefix[prefix], t)
		}
	}
	return r
}

func byName(a, b *Tenant) int { return cmp.Compare(a.Name, b.Name) }

// Tenant returns the one of a name, or nil.
func (r *Rules) Tenant(name string) *Tenant {
	if i, found := slices.BinarySearchFunc(r.Tenants, &Tenant{Name: name}, byName); found {
		return r.Tenants[i]
	}
	return nil
}

// Audience is what decides the view of one local workspace.
type Audience struct {
	// Open says that it is no tenant's, and so sees everything.
	Open bool
	// Tenants are those that it belongs to, by name.
	Tenants []*Tenant
	cluster Subject
}

// Of takes a workspace's confirmed path, or the empty one.
//
// A workspace's parent can keep its path from being confirmed. As that must not get it
// out of its tenant, such a workspace sees nothing once any tenant has workspaces.
func (r *Rules) Of(workspace logicalcluster.Path) Audience {
	if len(r.byPrefix) == 0 || workspace.Empty() {
		return Audience{Open: len(r.byPrefix) == 0}
	}
	var tenants []*Tenant
	for end, text := 0, workspace.String(); end <= len(text); end++ {
		for _, t := range r.byPrefix[text[:end]] {
			if !slices.Contains(tenants, t) && t.Has(workspace) {
				tenants = append(tenants, t)
			}
		}
	}
	slices.SortFunc(tenants, byName)
	return Audience{Open: len(tenants) == 0, Tenants: tenants, cluster: r.Local}
}

// Sees reports whether the workspace is shown a local provider's entries.
func (a Audience) Sees(provider Subject) bool {
	return a.Open || slices.ContainsFunc(a.Tenants, func(t *Tenant) bool { return t.Sees(a.cluster, provider) })
}

// Key is equal for two that are not open, under the same rules, if they have the same tenants.
func (a Audience) Key() string {
	var key strings.Builder
	for _, t := range a.Tenants {
		key.WriteString(t.Name + "/")
	}
	return key.String()
}
