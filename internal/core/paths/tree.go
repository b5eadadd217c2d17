// Package paths knows which workspace paths are true.
//
// A workspace's admin can rewrite its kcp.io/path annotation, so a path counts
// only once it is confirmed from outside: by the Workspace object in a parent
// whose own path is confirmed, up to a root that the installer resolved.
package paths

import (
	"fmt"
	"maps"
	"slices"

	"github.com/kcp-dev/logicalcluster/v3"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
)

// Tree holds the confirmed paths. Each method that changes it returns the
// clusters whose path may have changed. It is not safe for concurrent use.
type Tree struct {
	roots       map[logicalcluster.Name]logicalcluster.Path
	rootsByPath map[logicalcluster.Path]logicalcluster.Name
	routed      map[logicalcluster.Name]logicalcluster.Path
	trusted     map[logicalcluster.Name]bool
	children    map[logicalcluster.Name]map[string]logicalcluster.Name
	parents     map[logicalcluster.Name]edge
}

// edge is a Workspace object: its name, and the cluster that holds it.
type edge struct {
	parent logicalcluster.Name
	name   string
}

// NewTree returns a tree in which nothing is confirmed.
func NewTree() *Tree {
	return &Tree{
		routed:   map[logicalcluster.Name]logicalcluster.Path{},
		trusted:  map[logicalcluster.Name]bool{},
		children: map[logicalcluster.Name]map[string]logicalcluster.Name{},
		parents:  map[logicalcluster.Name]edge{},
	}
}

// SetRoots replaces the paths that the installer resolved.
func (t *Tree) SetRoots(roots map[logicalcluster.Name]logicalcluster.Path) []logicalcluster.Name {
	touched := slices.AppendSeq(slices.Collect(maps.Keys(t.roots)), maps.Keys(roots))
	t.roots = maps.Clone(roots)
	t.rootsByPath = map[logicalcluster.Path]logicalcluster.Name{}
	for cluster, path := range roots {
		t.rootsByPath[path] = cluster
	}
	return t.below(touched...)
}

// SetRouted records that kcp routes a path to a cluster. An empty path forgets it.
func (t *Tree) SetRouted(cluster logicalcluster.Name, path logicalcluster.Path) []logicalcluster.Name {
	if path.Empty() {
		delete(t.routed, cluster)
	} else {
		t.routed[cluster] = path
	}
	return t.below(cluster)
}

// SetTrusted says whether the Workspace objects in a cluster count. They do
// only while it binds the marketplace, as otherwise they may be out of date.
func (t *Tree) SetTrusted(cluster logicalcluster.Name, counts bool) []logicalcluster.Name {
	if t.trusted[cluster] == counts {
		return nil
	}
	if counts {
		t.trusted[cluster] = true
	} else {
		delete(t.trusted, cluster)
	}
	return t.below(cluster)
}

// SetChild records the cluster behind a Workspace object. An empty child forgets it.
func (t *Tree) SetChild(parent logicalcluster.Name, name string, child logicalcluster.Name) []logicalcluster.Name {
	old := t.children[parent][name]
	if old == child {
		return nil
	}
	var touched []logicalcluster.Name
	if !old.Empty() {
		touched = append(touched, old)
		delete(t.parents, old)
		delete(t.children[parent], name)
		if len(t.children[parent]) == 0 {
			delete(t.children, parent)
		}
	}
	if !child.Empty() {
		touched = append(touched, child)
		t.parents[child] = edge{parent, name}
		if t.children[parent] == nil {
			t.children[parent] = map[string]logicalcluster.Name{}
		}
		t.children[parent][name] = child
	}
	return t.below(touched...)
}

// Path returns a cluster's confirmed path.
func (t *Tree) Path(cluster logicalcluster.Name) (logicalcluster.Path, bool) {
	var names []string
	// No walk up a tree is longer than this, so the bound ends only a cycle.
	for range len(t.parents) + 1 {
		path, ok := t.roots[cluster]
		if !ok {
			path, ok = t.routed[cluster]
		}
		if ok {
			for _, name := range slices.Backward(names) {
				path = path.Join(name)
			}
			return path, true
		}
		up, ok := t.parents[cluster]
		if !ok || !t.trusted[up.parent] {
			break
		}
		names, cluster = append(names, up.name), up.parent
	}
	return logicalcluster.None, false
}

// Organization returns the confirmed path of the workspace at or above a cluster whose parent is a root. For a root, it is its own.
func (t *Tree) Organization(cluster logicalcluster.Name) logicalcluster.Path {
	path, _ := t.Path(cluster)
	for below, above := path, path; !above.Empty(); above, _ = above.Split() {
		if _, isRoot := t.rootsByPath[above]; isRoot {
			return below
		}
		below = above
	}
	return path
}

// Resolve returns the cluster that a path leads to. The path may start with,
// or just be, a logical cluster's name.
func (t *Tree) Resolve(path logicalcluster.Path) (logicalcluster.Name, bool) {
	if cluster, ok := t.rootsByPath[path]; ok {
		return cluster, true
	}
	parentPath, name := path.Split()
	if parentPath.Empty() {
		return logicalcluster.Name(name), name != ""
	}
	parent, ok := t.Resolve(parentPath)
	if !ok || !t.trusted[parent] {
		return "", false
	}
	child, ok := t.children[parent][name]
	return child, ok
}

// MayResolve reports whether Resolve knows a path, or will once a workspace is there.
func (t *Tree) MayResolve(path logicalcluster.Path) bool {
	if _, known := t.Resolve(path); known {
		return true
	}
	parentPath, _ := path.Split()
	parent, _ := t.Resolve(parentPath)
	return t.trusted[parent]
}

// IsChildOf reports whether a cluster's parent is exactly the given one, and
// whether that is known: from the cluster's own path, or from all of the parent's children.
func (t *Tree) IsChildOf(cluster logicalcluster.Name, parent logicalcluster.Path) (is, known bool) {
	if path, confirmed := t.Path(cluster); confirmed {
		actual, _ := path.Split()
		return actual == parent, true
	}
	parentCluster, _ := t.Resolve(parent)
	_, confirmed := t.Path(parentCluster)
	return false, confirmed && t.trusted[parentCluster]
}

// Advice says what would get an unconfirmed path confirmed.
func (t *Tree) Advice(path logicalcluster.Path) string {
	parent, _ := path.Split()
	for above := parent; !above.Empty(); above, _ = above.Split() {
		cluster, known := t.Resolve(above)
		if _, confirmed := t.Path(cluster); known && confirmed {
			return fmt.Sprintf("workspace %s must bind the APIExport %s and accept its claim on workspaces", above, marketplace.TenantExportName)
		}
	}
	if parent.Empty() {
		parent = path
	}
	return fmt.Sprintf("workspace %s must bind the APIExport %s as a root: the operator runs `souk install --root %[1]s`", parent, marketplace.TenantExportName)
}

// below returns the given clusters and all their descendants.
func (t *Tree) below(clusters ...logicalcluster.Name) []logicalcluster.Name {
	var all []logicalcluster.Name
	seen := map[logicalcluster.Name]bool{}
	for queue := clusters; len(queue) > 0; queue = queue[1:] {
		if cluster := queue[0]; !seen[cluster] {
			seen[cluster] = true
			all = append(all, cluster)
			queue = slices.AppendSeq(queue, maps.Values(t.children[cluster]))
		}
	}
	return all
}
