package catalog

import "github.com/kcp-dev/logicalcluster/v3"

// SetRoots replaces the paths that the installer resolved.
func (c *Catalog) SetRoots(roots map[logicalcluster.Name]logicalcluster.Path) {
	c.update(func(change *Change) { c.moved(change, c.paths.SetRoots(roots)) })
}

// SetWatched says that all Workspace objects in a cluster are recorded from now on, whatever it binds.
func (c *Catalog) SetWatched(cluster logicalcluster.Name) {
	c.update(func(change *Change) {
		c.watched[cluster] = true
		c.moved(change, c.paths.SetTrusted(cluster, true))
	})
}

// SetWorkspace records the cluster behind a Workspace object; empty once it is gone.
func (c *Catalog) SetWorkspace(parent logicalcluster.Name, name string, child logicalcluster.Name) {
	c.update(func(change *Change) { c.moved(change, c.paths.SetChild(parent, name, child)) })
}

// SetRouted records a path that kcp's routing confirmed; empty to forget it.
func (c *Catalog) SetRouted(cluster logicalcluster.Name, path logicalcluster.Path) {
	c.update(func(change *Change) { c.moved(change, c.paths.SetRouted(cluster, path)) })
}

// Resolve returns the cluster behind a confirmed path, or a cluster's name.
func (c *Catalog) Resolve(path logicalcluster.Path) (logicalcluster.Name, bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.paths.Resolve(path)
}

// PathOf returns a workspace's confirmed path, or else its cluster's name.
func (c *Catalog) PathOf(cluster logicalcluster.Name) logicalcluster.Path {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if path, confirmed := c.paths.Path(cluster); confirmed {
		return path
	}
	return cluster.Path()
}

// IsChildOf reports whether a workspace's parent is exactly the given one, and whether that is known.
func (c *Catalog) IsChildOf(cluster logicalcluster.Name, parent logicalcluster.Path) (is, known bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.paths.IsChildOf(cluster, parent)
}

// MayResolve reports whether Resolve knows a path, or will once a workspace is there.
func (c *Catalog) MayResolve(path logicalcluster.Path) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.paths.MayResolve(path)
}

// Advice says what would get an unconfirmed path confirmed.
func (c *Catalog) Advice(path logicalcluster.Path) string {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.paths.Advice(path)
}

// moved follows up on clusters whose confirmed path may have changed.
func (c *Catalog) moved(change *Change, clusters []logicalcluster.Name) {
	for _, cluster := range clusters {
		if p := c.providers[cluster]; p != nil {
			c.relistAll(change, p)
			c.applyBudget(change, p)
			change.Providers = append(change.Providers, cluster)
		}
		if c.tenants[cluster] != nil {
			change.Tenants = append(change.Tenants, cluster)
		}
	}
}
