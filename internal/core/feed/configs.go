package feed

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	"github.com/souk-project/souk/internal/core/audience"
	"github.com/souk-project/souk/internal/kit/fleet"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/kit/status"
)

// Ignored is the verdict on a config that does not count.
var Ignored = status.False(lookup.ReasonIgnored, "This object counts only in namespace %s of the platform workspace. Move it there.", lookup.Namespace)

const nameField = "metadata.name"

// Configs follows what the operator has written through the lookup export, and compiles it into rules.
type Configs struct {
	// Members are the workspaces that bind the export.
	Members  *fleet.Fleet
	platform logicalcluster.Name
	opts     ConfigOptions
	rules    atomic.Pointer[audience.Rules]

	mu sync.Mutex
	// filled says that the platform's first objects were all delivered.
	filled bool
	// compiled has each spec that the rules were made of. The values for ClusterConfigs are nil.
	compiled map[specVersion]*audience.Tenant
}

type specVersion struct {
	uid        types.UID
	generation int64
}

func versionOf(obj client.Object) specVersion { return specVersion{obj.GetUID(), obj.GetGeneration()} }

// ConfigOptions say what to do with configs. The callbacks must not block, nor call Refresh.
type ConfigOptions struct {
	// Clients has ClientConfigs followed too.
	Clients bool
	// Suspensions has those followed too.
	Suspensions bool
	// Logins has LoginConfigs followed too.
	Logins bool
	// OnRules gets the rules after each change to them.
	OnRules func(*audience.Rules)
	// OnObject gets a workspace in which anything has changed.
	OnObject func(logicalcluster.Name)
}

// NewConfigs returns configs that stay empty until their members are run.
func NewConfigs(source fleet.Source, version kcpapi.Version, platform logicalcluster.Name, opts ConfigOptions) (*Configs, error) {
	c := &Configs{platform: platform, opts: opts}
	c.rules.Store(audience.NewRules(audience.ClustersOf(nil), nil))
	// kubectl's annotation stays, as it tells of misspelt fields.
	kinds := []fleet.Kind{fleet.WatchChanges[client.Object](&lookup.TenantConfig{}, nil, c.onRule), fleet.WatchChanges[client.Object](&lookup.ClusterConfig{}, nil, c.onRule)}
	if opts.Clients {
		kinds = append(kinds, fleet.WatchChanges(&lookup.ClientConfig{}, nil, func(cluster logicalcluster.Name, _, _ *lookup.ClientConfig) { c.notify(cluster) }))
	}
	if opts.Suspensions {
		kinds = append(kinds, fleet.WatchChanges(&lookup.Suspension{}, nil, func(cluster logicalcluster.Name, _, _ *lookup.Suspension) { c.notify(cluster) }))
	}
	if opts.Logins {
		kinds = append(kinds, fleet.WatchChanges(&lookup.LoginConfig{}, nil, func(logicalcluster.Name, *lookup.LoginConfig, *lookup.LoginConfig) {}))
	}
	// Without any configs, everyone would see everything.
	c.Members = fleet.New(source, fleet.Options{Version: version, Kinds: kinds, OnMember: c.onMember, Anchor: platform})
	if !opts.Clients {
		return c, nil
	}
	return c, c.Members.IndexField(context.Background(), &lookup.ClientConfig{}, nameField, func(obj client.Object) []string { return []string{obj.GetName()} })
}

func (c *Configs) onRule(cluster logicalcluster.Name, old, current client.Object) {
	changed := old == nil || current == nil || versionOf(old) != versionOf(current)
	if changed && c.Counts(cmp.Or(current, old)) {
		c.Refresh()
	}
	c.notify(cluster)
}

// onMember ignores the end of a membership. The objects' own end follows it, and until then the rules stay in force.
func (c *Configs) onMember(cluster logicalcluster.Name, membership *kcpapi.Binding) {
	if cluster == c.platform && membership != nil {
		c.mu.Lock()
		c.filled = true
		c.mu.Unlock()
		c.Refresh()
	}
	c.notify(cluster)
}

func (c *Configs) notify(cluster logicalcluster.Name) {
	if c.opts.OnObject != nil {
		c.opts.OnObject(cluster)
	}
}

// Refresh returns rules that are at least as new as what was read from the cache before.
func (c *Configs) Refresh() *audience.Rules {
	c.mu.Lock()
	defer c.mu.Unlock()
	var (
		tenantList  lookup.TenantConfigList
		clusterList lookup.ClusterConfigList
	)
	if !c.filled || !c.list(&tenantList) || !c.list(&clusterList) {
		return c.Rules()
	}
	compiled, tenants, clusters := map[specVersion]*audience.Tenant{}, []*audience.Tenant{}, counted(c, clusterList.Items)
	for _, config := range clusters {
		compiled[versionOf(config)] = nil
	}
	for _, config := range counted(c, tenantList.Items) {
		t := c.compiled[versionOf(config)]
		if t == nil {
			t = audience.Compile(config)
		}
		compiled[versionOf(config)], tenants = t, append(tenants, t)
	}
	if c.compiled == nil || !maps.Equal(compiled, c.compiled) {
		c.compiled = compiled
		c.rules.Store(audience.NewRules(audience.ClustersOf(clusters), tenants))
		c.opts.OnRules(c.Rules())
	}
	return c.Rules()
}

// list reads the cache's own objects, which nobody may change.
func (c *Configs) list(list client.ObjectList, opts ...client.ListOption) (ok bool) {
	err := c.Members.List(context.Background(), list, append(opts, client.InNamespace(lookup.Namespace), client.UnsafeDisableDeepCopy)...)
	if err != nil {
		log.Log.Error(err, "Cannot read the platform's configs from the cache")
	}
	return err == nil
}

// counted returns the items that count, sorted by name.
func counted[T any, P interface {
	*T
	client.Object
}](c *Configs, items []T) (all []P) {
	for i := range items {
		if item := P(&items[i]); c.Counts(item) {
			all = append(all, item)
		}
	}
	slices.SortFunc(all, func(a, b P) int { return cmp.Compare(a.GetName(), b.GetName()) })
	return all
}

// Platform is the workspace in which configs count.
func (c *Configs) Platform() logicalcluster.Name { return c.platform }

// Counts reports whether an object is in the place where it is honoured.
func (c *Configs) Counts(obj client.Object) bool {
	return logicalcluster.From(obj) == c.platform && obj.GetNamespace() == lookup.Namespace
}

// Rules returns those in force.
func (c *Configs) Rules() *audience.Rules { return c.rules.Load() }

// Clients returns the ClientConfigs that count, sorted by name. They must not be changed.
func (c *Configs) Clients(opts ...client.ListOption) []*lookup.ClientConfig {
	var list lookup.ClientConfigList
	c.list(&list, opts...)
	return counted(c, list.Items)
}

// Client returns the ClientConfig that counts under a name, or nil.
func (c *Configs) Client(name string) *lookup.ClientConfig {
	if found := c.Clients(client.MatchingFields{nameField: name}); len(found) > 0 {
		return found[0]
	}
	return nil
}

// Logins returns the LoginConfigs that count, sorted by name. They must not be changed.
func (c *Configs) Logins() []*lookup.LoginConfig {
	var list lookup.LoginConfigList
	c.list(&list)
	return counted(c, list.Items)
}
