package feed

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/kcp-dev/logicalcluster/v3"
	"sigs.k8s.io/controller-runtime/pkg/client"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	"github.com/souk-project/souk/internal/core/audience"
	"github.com/souk-project/souk/internal/kit/fleet"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/kit/status"
)

// Ignored is the verdict on a config that does not count.
var Ignored = status.False(lookup.ReasonIgnored, "It counts only in namespace %s of the platform workspace. Move it there.", lookup.Namespace)

// Configs follows what the operator has written through the lookup export.
type Configs struct {
	// Members are the workspaces that bind the export.
	Members  fleet.Group
	platform logicalcluster.Name
	opts     ConfigOptions

	mu       sync.RWMutex
	tenants  objects[*lookup.TenantConfig]
	clusters objects[*lookup.ClusterConfig]
	clients  objects[*lookup.ClientConfig]
	compiled map[string]*audience.Tenant
	rules    *audience.Rules
	// filled says that the platform's first objects were all delivered.
	filled bool
}

// ConfigOptions say what to do with configs. The callbacks must not block, nor call the Configs.
type ConfigOptions struct {
	// Clients has ClientConfigs followed too.
	Clients bool
	// OnRules gets the rules after each change to them.
	OnRules func(*audience.Rules)
	// OnObject gets a workspace in which anything has changed.
	OnObject func(logicalcluster.Name)
}

// objects are one kind's, by workspace, and by namespace/name.
type objects[T client.Object] map[logicalcluster.Name]map[string]T

// NewConfigs returns configs that stay empty until their members are run.
func NewConfigs(source fleet.Source, version kcpapi.Version, platform logicalcluster.Name, opts ConfigOptions) *Configs {
	c := &Configs{
		platform: platform, opts: opts, compiled: map[string]*audience.Tenant{}, rules: audience.NewRules(audience.ClustersOf(nil), nil),
		tenants: objects[*lookup.TenantConfig]{}, clusters: objects[*lookup.ClusterConfig]{}, clients: objects[*lookup.ClientConfig]{},
	}
	kinds := []fleet.Kind{
		watch(c, &lookup.TenantConfig{}, c.tenants, func(name string, config *lookup.TenantConfig) {
			if delete(c.compiled, name); config != nil {
				c.compiled[name] = audience.Compile(config)
			}
			c.rebuild()
		}),
		watch(c, &lookup.ClusterConfig{}, c.clusters, func(string, *lookup.ClusterConfig) { c.rebuild() }),
	}
	if opts.Clients {
		kinds = append(kinds, watch(c, &lookup.ClientConfig{}, c.clients, func(string, *lookup.ClientConfig) {}))
	}
	// Without any configs, everyone would see everything.
	c.Members = fleet.Group{fleet.New(source, fleet.Options{Version: version, Kinds: kinds, OnMember: c.onMember, Anchor: platform})}
	return c
}

// watch keeps a kind's objects, and calls changed when the spec of one that counts is new, or gone.
func watch[E any, T interface {
	*E
	client.Object
}](c *Configs, kind T, all objects[T], changed func(name string, obj T)) fleet.Kind {
	// kubectl's annotation stays, as it tells of misspelt fields.
	return fleet.Watch(kind, nil, func(cluster logicalcluster.Name, key string, obj T) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if all[cluster] == nil {
			all[cluster] = map[string]T{}
		}
		old := all[cluster][key]
		if delete(all[cluster], key); obj != nil {
			all[cluster][key] = obj
		}
		same := old != nil && obj != nil && old.GetUID() == obj.GetUID() && old.GetGeneration() == obj.GetGeneration()
		if either := cmp.Or(obj, old); !same && either != nil && c.Counts(either) {
			changed(either.GetName(), obj)
		}
		c.notify(cluster)
	})
}

// onMember ignores the end of a membership. The objects' own end follows it, and until then the rules stay in force.
func (c *Configs) onMember(cluster logicalcluster.Name, membership *kcpapi.Binding) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if cluster == c.platform && membership != nil && !c.filled {
		c.filled = true
		c.rebuild()
	}
	c.notify(cluster)
}

func (c *Configs) rebuild() {
	if !c.filled {
		return
	}
	clusters := slices.DeleteFunc(c.clusters.in(c.platform), func(config *lookup.ClusterConfig) bool { return !c.Counts(config) })
	c.rules = audience.NewRules(audience.ClustersOf(clusters), slices.Collect(maps.Values(c.compiled)))
	c.opts.OnRules(c.rules)
}

func (c *Configs) notify(cluster logicalcluster.Name) {
	if c.opts.OnObject != nil {
		c.opts.OnObject(cluster)
	}
}

// Platform is the workspace in which configs count.
func (c *Configs) Platform() logicalcluster.Name { return c.platform }

// Counts reports whether an object is in the place where it is honoured.
func (c *Configs) Counts(obj client.Object) bool {
	return logicalcluster.From(obj) == c.platform && obj.GetNamespace() == lookup.Namespace
}

// Snapshot is the rules, and the objects of one workspace that are just as new. The objects are sorted, and must not be changed.
type Snapshot struct {
	Rules    *audience.Rules
	Tenants  []*lookup.TenantConfig
	Clusters []*lookup.ClusterConfig
	Clients  []*lookup.ClientConfig
}

// In also returns the objects that do not count.
func (c *Configs) In(cluster logicalcluster.Name) Snapshot {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return Snapshot{c.rules, c.tenants.in(cluster), c.clusters.in(cluster), c.clients.in(cluster)}
}

// Rules returns those in force.
func (c *Configs) Rules() *audience.Rules {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.rules
}

// Client returns the ClientConfig that counts under a name, or nil.
func (c *Configs) Client(name string) *lookup.ClientConfig {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.clients[c.platform][lookup.Namespace+"/"+name]
}

func (o objects[T]) in(cluster logicalcluster.Name) (all []T) {
	for _, key := range slices.Sorted(maps.Keys(o[cluster])) {
		all = append(all, o[cluster][key])
	}
	return all
}
