package plugins

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
)

// workspace has the cached objects of one workspace, by name or by namespace/name.
type workspace struct {
	copies       map[string]*plugins.AdminPluginDefinition
	adminPlugins map[string]*plugins.AdminPlugin
	definitions  map[string]*plugins.PluginDefinition
	plugins      map[string]*plugins.Plugin
	presets      map[string]*plugins.PluginPreset
	clusters     map[string]*plugins.Cluster
	secrets      map[string]*corev1.Secret
}

func readWorkspace(ctx context.Context, c client.Reader) (w workspace, err error) {
	err = errors.Join(
		listInto(ctx, c, &plugins.AdminPluginDefinitionList{}, &w.copies),
		listInto(ctx, c, &plugins.AdminPluginList{}, &w.adminPlugins),
		listInto(ctx, c, &plugins.PluginDefinitionList{}, &w.definitions),
		listInto(ctx, c, &plugins.PluginList{}, &w.plugins),
		listInto(ctx, c, &plugins.PluginPresetList{}, &w.presets),
		listInto(ctx, c, &plugins.ClusterList{}, &w.clusters),
		listInto(ctx, c, &corev1.SecretList{}, &w.secrets, client.MatchingLabels{plugins.CredentialsLabel: "true"}),
	)
	return w, err
}

func listInto[T client.Object](ctx context.Context, c client.Reader, list client.ObjectList, into *map[string]T, opts ...client.ListOption) error {
	if err := c.List(ctx, list, opts...); err != nil {
		return err
	}
	*into = map[string]T{}
	return meta.EachListItem(list, func(item runtime.Object) error {
		obj := item.(T)
		(*into)[toolscache.MetaObjectToName(obj).String()] = obj
		return nil
	})
}

// keyOf is that of a namespaced object in a workspace's maps.
func keyOf(namespace, name string) string { return namespace + "/" + name }
