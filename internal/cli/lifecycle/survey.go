// Package lifecycle backs a platform up, removes Souk from it, and restores it.
package lifecycle

import (
	"context"
	"fmt"
	"slices"

	"github.com/kcp-dev/logicalcluster/v3"
	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	terminal "github.com/souk-project/souk/apis/terminal/v1alpha1"
	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/kit/service"
)

var builtInExports = []string{
	marketplace.TenantExportName, marketplace.ProviderExportName, modules.ExportName, lookup.ExportName, ui.ExportName, terminal.ExportName, plugins.ExportName,
}

// survey is what a platform has of Souk.
type survey struct {
	*install.Platform
	// homes are the children of the platform workspace that the built-in modules and the core have made, the core last.
	homes   []*install.Workspace
	exports []export
	// foreign names the exports in those that are not Souk's.
	foreign []string
}

func newSurvey(ctx context.Context, p *install.Platform) (*survey, error) {
	var names []string
	for _, module := range install.BuiltIn() {
		d, err := install.BuiltInDefinition(module)
		if err != nil {
			return nil, err
		}
		for _, w := range d.Spec.Workspaces {
			if w.Name != "" && w.Name != paths.CoreWorkspace && !slices.Contains(names, w.Name) {
				names = append(names, w.Name)
			}
		}
	}
	s := &survey{Platform: p}
	for _, name := range append(names, paths.CoreWorkspace) {
		exists, err := kcpclient.Exists(ctx, p.Config, p.Path.Join(name))
		if exists {
			err = s.add(ctx, p.At(p.Path.Join(name)))
		}
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", p.Path.Join(name), err)
		}
	}
	return s, nil
}

func (s *survey) add(ctx context.Context, home *install.Workspace) error {
	// Someone else may have made a workspace of a module's name.
	if record := service.PlatformRecord(); home.Path != s.Core.Path {
		if err := home.Get(ctx, client.ObjectKeyFromObject(record), record); err != nil {
			return client.IgnoreNotFound(err)
		}
	}
	s.homes = append(s.homes, home)
	list := home.Version.NewExportList()
	if err := home.List(ctx, list); err != nil {
		return err
	}
	return meta.EachListItem(list, func(item runtime.Object) error {
		found := kcpapi.ExportOf(item.(client.Object))
		if !slices.Contains(builtInExports, found.Name) {
			s.foreign = append(s.foreign, fmt.Sprintf("the APIExport %s in %s", found.Name, home.Path))
			return nil
		}
		e := export{home: home, cluster: logicalcluster.From(found), name: found.Name, identity: found.Status.IdentityHash}
		for _, name := range found.Spec.LatestResourceSchemas {
			var kind apisv1alpha1.APIResourceSchema
			if err := home.Get(ctx, client.ObjectKey{Name: name}, &kind); err != nil {
				return err
			}
			for _, version := range kind.Spec.Versions {
				if version.Storage {
					e.resources = append(e.resources, schema.GroupVersionResource{Group: kind.Spec.Group, Version: version.Name, Resource: kind.Spec.Names.Plural})
				}
			}
		}
		s.exports = append(s.exports, e)
		return nil
	})
}

func (s *survey) isHome(cluster logicalcluster.Name) bool {
	return slices.ContainsFunc(s.exports, func(e export) bool { return e.cluster == cluster })
}

// bindings visits each APIBinding to the export, apart from those in Souk's own workspaces.
func (s *survey) bindings(ctx context.Context, e export, visit func(*unstructured.Unstructured)) error {
	return e.each(ctx, e.bindingResource(), func(binding *unstructured.Unstructured) {
		if e.isTargetOf(binding) && !s.isHome(logicalcluster.From(binding)) {
			visit(binding)
		}
	})
}
