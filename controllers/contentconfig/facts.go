package contentconfig

import (
	"maps"
	"slices"
	"sync"

	"github.com/kcp-dev/logicalcluster/v3"
	"sigs.k8s.io/controller-runtime/pkg/client"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/kit/fleet"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/ui/luigi"
	"github.com/souk-project/souk/internal/ui/navigation"
)

// object is one version of a ContentConfiguration.
type object struct {
	*ui.ContentConfiguration
	// defines returns the entity types of its stored result. It parses on first use, as event handlers must not.
	defines func() []string
	// source is shared by all versions.
	source *source
}

// facts is what the watches have told, in the form that a reconcile needs.
type facts struct {
	platform logicalcluster.Name
	entities navigation.Entities
	index    *navigation.Index[object]
	enqueue  func(...logicalcluster.Name)

	mu       sync.RWMutex
	bindings perWorkspace[*kcpapi.Binding]
	exports  perWorkspace[bool]
}

// perWorkspace maps a cluster and a name to a value that is not zero.
type perWorkspace[V comparable] map[logicalcluster.Name]map[string]V

func (m perWorkspace[V]) set(cluster logicalcluster.Name, name string, value V) {
	var zero V
	if m[cluster] == nil {
		m[cluster] = map[string]V{}
	}
	if m[cluster][name] = value; value == zero {
		if delete(m[cluster], name); len(m[cluster]) == 0 {
			delete(m, cluster)
		}
	}
}

func newFacts(platform logicalcluster.Name, entities navigation.Entities, enqueue func(...logicalcluster.Name)) *facts {
	return &facts{
		platform: platform, entities: entities, index: navigation.NewIndex[object](platform), enqueue: enqueue,
		bindings: perWorkspace[*kcpapi.Binding]{}, exports: perWorkspace[bool]{},
	}
}

// follow returns a fleet for each source, which tells the facts.
func (f *facts) follow(version kcpapi.Version, sources []fleet.Source) (group fleet.Group) {
	n := len(sources)
	contents, exports, bindings, members := fleet.Layers(n, f.setContent), fleet.Layers(n, f.setExport), fleet.Layers(n, f.setBinding), fleet.MemberLayers(n, f.setMember)
	for i, source := range sources {
		group = append(group, fleet.New(source, fleet.Options{
			Version:   version,
			Kinds:     []fleet.Kind{fleet.Watch(&ui.ContentConfiguration{}, fleet.DropLastApplied, contents[i]), fleet.Watch(version.NewExport(), nil, exports[i])},
			OnBinding: bindings[i],
			OnMember:  members[i],
		}))
	}
	return group
}

func (f *facts) setContent(cluster logicalcluster.Name, name string, cc *ui.ContentConfiguration) {
	none := object{ContentConfiguration: &ui.ContentConfiguration{}, defines: func() []string { return nil }, source: &source{}}
	old, next := none, none
	if item := f.index.Get(cluster, name); item != nil {
		old = item.Value
	}
	var item *navigation.Item[object]
	if cc != nil {
		if old.UID == cc.UID {
			next = old
		}
		if result := cc.Status.ConfigurationResult; result != next.Status.ConfigurationResult {
			next.defines = sync.OnceValue(func() []string { return luigi.DefinedBy(result) })
		}
		next.ContentConfiguration = cc
		item = navigation.NewItem(cc, next)
	}
	if old.source != next.source {
		old.source.close()
	}

	shared := f.index.Set(cluster, name, item)
	f.enqueue(cluster)
	before, after := old.Status.ConfigurationResult, next.Status.ConfigurationResult
	if shared && (before != after || !maps.Equal(old.Labels, next.Labels)) && (luigi.MayDefine(before) || luigi.MayDefine(after)) {
		f.enqueueAudience(cluster)
	}
}

func (f *facts) setMember(cluster logicalcluster.Name, membership *kcpapi.Binding) {
	if f.index.SetMember(cluster, membership) {
		f.enqueueAudience(cluster)
	}
	if membership != nil {
		f.enqueue(cluster)
		return
	}
	for _, item := range f.index.In(cluster) {
		item.Value.source.reset()
	}
}

func (f *facts) setBinding(cluster logicalcluster.Name, name string, binding *kcpapi.Binding) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.bindings.set(cluster, name, binding)
	f.enqueue(cluster)
}

func (f *facts) setExport(cluster logicalcluster.Name, name string, export client.Object) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.exports.set(cluster, name, export != nil)
	f.enqueue(cluster)
}

// enqueueAudience enqueues the workspaces that can get a workspace's content.
func (f *facts) enqueueAudience(origin logicalcluster.Name) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	for cluster, bindings := range f.bindings {
		for _, binding := range bindings {
			if origin == f.platform || binding.ExportCluster == origin {
				f.enqueue(cluster)
				break
			}
		}
	}
}

// surroundings returns what the warnings in a workspace depend on. It
// takes the entity types of results there that may not be stored yet.
func (f *facts) surroundings(cluster logicalcluster.Name, fresh []string) surroundings {
	f.mu.RLock()
	bindings, exports := slices.Collect(maps.Values(f.bindings[cluster])), slices.Sorted(maps.Keys(f.exports[cluster]))
	f.mu.RUnlock()

	s := surroundings{entities: f.entities, defined: fresh, place: navigation.Place{Platform: cluster == f.platform, Exports: exports}}
	if membership := f.index.Membership(cluster); membership != nil {
		s.place.KnowsExports = membership.Shows(catalog.ExportsClaim)
	}
	for _, item := range slices.Concat(f.index.In(cluster), f.index.For(cluster, bindings, f.entities.Both()...)) {
		s.defined = append(s.defined, item.Value.defines()...)
	}
	slices.Sort(s.defined)
	s.defined = slices.Compact(s.defined)
	return s
}
