package plugins

import (
	"context"
	"errors"

	"github.com/kcp-dev/logicalcluster/v3"
	corev1 "k8s.io/api/core/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	"github.com/souk-project/souk/internal/kit/fleet"
	"github.com/souk-project/souk/internal/plugins/plugin"
)

// The fields by which AdminPlugins are found across workspaces.
const (
	byAddress    = "address"
	byDefinition = "definition"
	bySlot       = "slot"
)

// address is an AdminPlugin's.
type address struct {
	cluster logicalcluster.Name
	name    string
}

func addressOf(p *plugins.AdminPlugin) address { return address{logicalcluster.From(p), p.Name} }

func (a address) String() string { return a.cluster.String() + "/" + a.name }

func indexAdminPlugins(ctx context.Context, indexer client.FieldIndexer) error {
	index := func(field string, key func(*plugins.AdminPlugin) string) error {
		return indexer.IndexField(ctx, &plugins.AdminPlugin{}, field, func(obj client.Object) []string { return []string{key(obj.(*plugins.AdminPlugin))} })
	}
	return errors.Join(
		index(byAddress, func(p *plugins.AdminPlugin) string { return addressOf(p).String() }),
		index(byDefinition, func(p *plugins.AdminPlugin) string { return p.Spec.Definition }),
		index(bySlot, func(p *plugins.AdminPlugin) string { return slotOf(p).String() }),
	)
}

// findAdminPlugins returns the cached ones of all workspaces that have a value in an indexed field. They must not be changed.
func (r *reconciler) findAdminPlugins(field, value string) []*plugins.AdminPlugin {
	var list plugins.AdminPluginList
	// Only a kind or an index that is not cached can fail.
	utilruntime.Must(r.members.List(context.Background(), &list, client.MatchingFields{field: value}, client.UnsafeDisableDeepCopy))
	found := make([]*plugins.AdminPlugin, len(list.Items))
	for i := range found {
		found[i] = &list.Items[i]
	}
	return found
}

// kinds are those that the controller watches. everyone enqueues all workspaces.
func (r *reconciler) kinds(everyone func(), pages *pages, sweeper *sweeper) []fleet.Kind {
	changed := func(kind client.Object) fleet.Kind {
		return fleet.Watch(kind, fleet.DropLastApplied, func(cluster logicalcluster.Name, _ string, _ client.Object) { r.queue.Enqueue(cluster) })
	}
	return []fleet.Kind{
		changed(&plugins.PluginDefinition{}), changed(&plugins.Plugin{}), changed(&plugins.PluginPreset{}), changed(&plugins.Cluster{}),
		fleet.WatchChanges(&corev1.Secret{}, trimSecret, func(cluster logicalcluster.Name, old, current *corev1.Secret) {
			if isReadable(old) || isReadable(current) {
				r.queue.Enqueue(cluster)
			}
		}),
		fleet.Watch(&plugins.AdminPluginDefinition{}, r.trimCopy, func(cluster logicalcluster.Name, name string, d *plugins.AdminPluginDefinition) {
			if cluster == r.platform && r.approvals.set(name, d) {
				everyone()
				pages.enqueue()
			}
			r.queue.Enqueue(cluster)
		}),
		fleet.WatchChanges(&plugins.AdminPlugin{}, fleet.DropLastApplied, func(cluster logicalcluster.Name, old, current *plugins.AdminPlugin) {
			gone := old != nil && (current == nil || current.UID != old.UID)
			if gone {
				r.queue.Enqueue(r.singletons.release(old)...)
			}
			if gone && old.Status.Release.Namespace != "" {
				sweeper.enqueue(old.Status.Release.Namespace)
			}
			if gone || old == nil {
				r.queue.Enqueue(r.platform)
			}
			r.queue.Enqueue(cluster)
			pages.enqueue()
		}),
	}
}

// trimCopy leaves of a copy's spec only a digest, in its version, as copies number definitions times tenants.
func (r *reconciler) trimCopy(d *plugins.AdminPluginDefinition) {
	if logicalcluster.From(d) != r.platform && d.Spec.HelmChart.Name != "" {
		fleet.KeepAnnotations(d)
		d.Spec = plugins.AdminPluginDefinitionSpec{PluginDefinitionSpec: plugins.PluginDefinitionSpec{Version: plugin.Digest(d.Spec)}}
	}
}

// trimSecret keeps no data. The cache only tells that a Secret has changed.
func trimSecret(secret *corev1.Secret) {
	readable := isReadable(secret)
	fleet.KeepAnnotations(secret)
	secret.Data = nil
	if readable {
		secret.Labels = map[string]string{plugins.CredentialsLabel: "true"}
	}
}

// isReadable repeats the claim's selector, which an older kcp does not enforce.
func isReadable(secret *corev1.Secret) bool {
	return secret != nil && secret.Labels[plugins.CredentialsLabel] == "true"
}
