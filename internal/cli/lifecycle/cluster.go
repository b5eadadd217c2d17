package lifecycle

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/kit/helm"
)

// Cluster is where the charts run.
type Cluster struct {
	Config *rest.Config
	// Core is the release of the chart souk-core.
	Core types.NamespacedName
	// Releases are those that are there, the core's first, so that its controller installs no other again.
	Releases []types.NamespacedName
}

// find leaves out the releases of AdminPlugins, which have the platform's label but no module's.
func (c *Cluster) find(ctx context.Context, p *install.Platform) error {
	releases := helm.Cluster{Config: c.Config}
	core, err := releases.Find(ctx, c.Core.Namespace, map[string]string{"name": c.Core.Name})
	if err == nil {
		c.Releases, err = releases.Find(ctx, metav1.NamespaceAll, map[string]string{modules.PlatformLabel: p.Cluster.String()}, modules.ModuleLabel)
	}
	if err != nil {
		return fmt.Errorf("--runtime-kubeconfig: list the Helm releases: %w", err)
	}
	isFor := func(values map[string]any) bool {
		given, _, _ := unstructured.NestedString(values, "moduleController", "platformWorkspace")
		return cmp.Or(given, install.DefaultPlatform) == p.Path.String()
	}
	if len(core) > 0 && !slices.ContainsFunc(releases.StoredValues(ctx, c.Core), isFor) {
		return fmt.Errorf("--release: the moduleController.platformWorkspace of %s is not %s; name this platform's release", c.Core, p.Path)
	}
	c.Releases = slices.Concat(core, c.Releases)
	return nil
}

// remove also deletes what the module controller and the modules' workloads have made beside the releases.
func (c *Cluster) remove(ctx context.Context, p *install.Platform, progress func(string)) error {
	if err := c.find(ctx, p); err != nil {
		return err
	}
	for _, release := range c.Releases {
		if err := (helm.Cluster{Config: c.Config}).Uninstall(ctx, release); err != nil {
			return err
		}
	}
	kinds := []schema.GroupVersionKind{{Version: "v1", Kind: "Secret"}, {Version: "v1", Kind: "ConfigMap"}}
	for _, name := range install.BuiltIn() {
		d, err := install.BuiltInDefinition(name)
		if err != nil {
			return err
		}
		for _, kind := range d.Spec.Cleanup.RuntimeKinds {
			kinds = append(kinds, schema.FromAPIVersionAndKind(kind.APIVersion, kind.Kind))
		}
	}
	objects, err := client.New(c.Config, client.Options{})
	if err != nil {
		return err
	}
	for _, kind := range kinds {
		if err := deleteEach(ctx, objects, kind, client.MatchingLabels{modules.PlatformLabel: p.Cluster.String()}, client.HasLabels{modules.ModuleLabel}); err != nil {
			return err
		}
	}
	if err := deleteEach(ctx, objects, kinds[0], client.MatchingLabels(p.InstallerLabels())); err != nil {
		return err
	}
	return c.removeNamespaces(ctx, objects, p, progress)
}

func deleteEach(ctx context.Context, objects client.Client, kind schema.GroupVersionKind, selectors ...client.ListOption) error {
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(kind)
	if err := objects.List(ctx, &list, selectors...); err != nil && !meta.IsNoMatchError(err) {
		return fmt.Errorf("list each %s on the cluster: %w", kind.Kind, err)
	}
	for _, obj := range list.Items {
		obj.SetGroupVersionKind(kind)
		if err := objects.Delete(ctx, &obj); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("delete the %s %s on the cluster: %w", kind.Kind, client.ObjectKeyFromObject(&obj), err)
		}
	}
	return nil
}
