package plugins

import (
	"maps"
	"sync"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	"github.com/souk-project/souk/internal/plugins/plugin"
)

// approval is an AdminPluginDefinition of the platform workspace.
type approval struct {
	*plugins.AdminPluginDefinition
	digest string
	// compiled is nil if there is an error.
	compiled *plugin.Definition
	err      error
}

func approve(d *plugins.AdminPluginDefinition) *approval {
	a := &approval{AdminPluginDefinition: d, digest: plugin.Digest(d.Spec)}
	a.compiled, a.err = plugin.Compile(d.Spec.PluginDefinitionSpec, true)
	return a
}

// approvals are compiled once for all workspaces.
type approvals struct {
	mu sync.RWMutex
	// byName is replaced, and never changed.
	byName map[string]*approval
}

// set takes nil for a definition that is gone. It reports whether more than the status or the metadata has changed.
func (a *approvals) set(name string, d *plugins.AdminPluginDefinition) (changed bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	old, next := a.byName[name], map[string]*approval{}
	maps.Copy(next, a.byName)
	delete(next, name)
	if d != nil {
		next[name] = approve(d)
	}
	a.byName = next
	// The start of a deletion raises the generation too.
	return old == nil || d == nil || old.UID != d.UID || old.Generation != d.Generation
}

func (a *approvals) all() map[string]*approval {
	a.mu.RLock()
	defer a.mu.RUnlock()
	return a.byName
}
