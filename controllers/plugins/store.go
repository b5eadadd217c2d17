package plugins

import (
	"maps"
	"sync"

	"github.com/kcp-dev/logicalcluster/v3"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	"github.com/souk-project/souk/internal/kit/fleet"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/plugins/plugin"
)

// table holds one kind's objects by workspace, and there by name or by namespace/name.
type table[T client.Object] map[logicalcluster.Name]map[string]T

// set takes nil for an object that is gone, and returns what was there.
func (t table[T]) set(cluster logicalcluster.Name, name string, obj T, exists bool) (old T) {
	old = t[cluster][name]
	if exists {
		if t[cluster] == nil {
			t[cluster] = map[string]T{}
		}
		t[cluster][name] = obj
	} else if delete(t[cluster], name); len(t[cluster]) == 0 {
		delete(t, cluster)
	}
	return old
}

// listeners hear of the changes that concern them. None may block.
type listeners struct {
	workspace func(...logicalcluster.Name)
	everyone  func()
	pages     func()
	// release gets the namespace of an AdminPlugin that is gone.
	release func(namespace string)
}

// store is the cache of all workspaces' objects. Nobody may change one that it hands out.
type store struct {
	platform logicalcluster.Name
	tell     listeners

	mu               sync.RWMutex
	members          map[logicalcluster.Name]*kcpapi.Binding
	adminDefinitions table[*plugins.AdminPluginDefinition]
	adminPlugins     table[*plugins.AdminPlugin]
	definitions      table[*plugins.PluginDefinition]
	plugins          table[*plugins.Plugin]
	presets          table[*plugins.PluginPreset]
	clusters         table[*plugins.Cluster]
	secrets          table[*corev1.Secret]
	// approved is replaced, and never changed.
	approved map[string]*approval
	roll     roll
}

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

func newStore(platform logicalcluster.Name, tell listeners) *store {
	return &store{
		platform: platform, tell: tell, members: map[logicalcluster.Name]*kcpapi.Binding{}, approved: map[string]*approval{}, roll: newRoll(),
		adminDefinitions: table[*plugins.AdminPluginDefinition]{}, adminPlugins: table[*plugins.AdminPlugin]{},
		definitions: table[*plugins.PluginDefinition]{}, plugins: table[*plugins.Plugin]{}, presets: table[*plugins.PluginPreset]{},
		clusters: table[*plugins.Cluster]{}, secrets: table[*corev1.Secret]{},
	}
}

func (s *store) kinds() []fleet.Kind {
	return []fleet.Kind{
		fleet.Watch(&plugins.AdminPluginDefinition{}, s.trimCopy, s.setAdminDefinition),
		fleet.Watch(&plugins.AdminPlugin{}, fleet.DropLastApplied, s.setAdminPlugin),
		watchInto(s, s.definitions), watchInto(s, s.plugins), watchInto(s, s.presets), watchInto(s, s.clusters),
		fleet.Watch(&corev1.Secret{}, trimSecret, s.setSecret),
	}
}

func watchInto[T any, P interface {
	*T
	client.Object
}](s *store, t table[P]) fleet.Kind {
	return fleet.Watch(P(new(T)), fleet.DropLastApplied, func(cluster logicalcluster.Name, name string, obj P) {
		s.mu.Lock()
		t.set(cluster, name, obj, obj != nil)
		s.mu.Unlock()
		s.tell.workspace(cluster)
	})
}

// trimCopy leaves of a copy's spec only a digest, in its version, as copies number definitions times tenants.
func (s *store) trimCopy(d *plugins.AdminPluginDefinition) {
	if logicalcluster.From(d) != s.platform && d.Spec.HelmChart.Name != "" {
		fleet.KeepAnnotations(d)
		d.Spec = plugins.AdminPluginDefinitionSpec{PluginDefinitionSpec: plugins.PluginDefinitionSpec{Version: plugin.Digest(d.Spec)}}
	}
}

// trimSecret keeps no data. The cache only tells that a Secret has changed.
func trimSecret(secret *corev1.Secret) {
	readable := isReadable(secret)
	fleet.KeepAnnotations(secret)
	if secret.Data = nil; readable {
		secret.Labels = map[string]string{plugins.CredentialsLabel: "true"}
	}
}

// isReadable repeats the claim's selector, which an older kcp does not enforce.
func isReadable(secret *corev1.Secret) bool {
	return secret != nil && secret.Labels[plugins.CredentialsLabel] == "true"
}

func (s *store) setSecret(cluster logicalcluster.Name, name string, secret *corev1.Secret) {
	s.mu.Lock()
	old := s.secrets.set(cluster, name, secret, isReadable(secret))
	s.mu.Unlock()
	if old != nil || isReadable(secret) {
		s.tell.workspace(cluster)
	}
}

func (s *store) setAdminDefinition(cluster logicalcluster.Name, name string, d *plugins.AdminPluginDefinition) {
	s.mu.Lock()
	old := s.adminDefinitions.set(cluster, name, d, d != nil)
	if cluster == s.platform {
		s.approved = maps.Clone(s.approved)
		if delete(s.approved, name); d != nil {
			s.approved[name] = approve(d)
		}
	}
	s.mu.Unlock()
	s.tell.workspace(cluster)
	// The start of a deletion raises the generation too.
	if cluster == s.platform && (old == nil || d == nil || old.UID != d.UID || old.Generation != d.Generation) {
		s.tell.everyone()
		s.tell.pages()
	}
}

func (s *store) setAdminPlugin(cluster logicalcluster.Name, name string, p *plugins.AdminPlugin) {
	s.mu.Lock()
	old := s.adminPlugins.set(cluster, name, p, p != nil)
	gone := old != nil && (p == nil || p.UID != old.UID)
	var waiting []logicalcluster.Name
	if gone {
		waiting = s.roll.remove(old)
	}
	if p != nil {
		s.roll.add(p)
	}
	s.mu.Unlock()

	s.tell.workspace(append(waiting, cluster)...)
	s.tell.pages()
	if gone || old == nil {
		s.tell.workspace(s.platform)
	}
	if gone && old.Status.Release.Namespace != "" {
		s.tell.release(old.Status.Release.Namespace)
	}
}

func (s *store) setMember(cluster logicalcluster.Name, membership *kcpapi.Binding) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.members[cluster] = membership; membership == nil {
		delete(s.members, cluster)
	}
}

func (s *store) hasNoAdminPlugin(cluster logicalcluster.Name) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return len(s.adminPlugins[cluster]) == 0
}

func (s *store) adminPlugin(at address) *plugins.AdminPlugin {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.adminPlugins[at.cluster][at.name]
}

func (s *store) approvals() map[string]*approval {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.approved
}

// workspace is what one workspace held at one moment.
type workspace struct {
	cluster logicalcluster.Name
	// unbinding says that kcp is deleting all of its objects.
	unbinding    bool
	approved     map[string]*approval
	copies       map[string]*plugins.AdminPluginDefinition
	adminPlugins map[string]*plugins.AdminPlugin
	definitions  map[string]*plugins.PluginDefinition
	plugins      map[string]*plugins.Plugin
	presets      map[string]*plugins.PluginPreset
	clusters     map[string]*plugins.Cluster
	secrets      map[string]*corev1.Secret
}

func (s *store) snapshot(cluster logicalcluster.Name) workspace {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return workspace{
		cluster: cluster, unbinding: s.members[cluster] == nil || s.members[cluster].Deleting, approved: s.approved,
		copies: maps.Clone(s.adminDefinitions[cluster]), adminPlugins: maps.Clone(s.adminPlugins[cluster]),
		definitions: maps.Clone(s.definitions[cluster]), plugins: maps.Clone(s.plugins[cluster]), presets: maps.Clone(s.presets[cluster]),
		clusters: maps.Clone(s.clusters[cluster]), secrets: maps.Clone(s.secrets[cluster]),
	}
}

// keyOf is that of a namespaced object in a workspace's maps.
func keyOf(namespace, name string) string { return namespace + "/" + name }
