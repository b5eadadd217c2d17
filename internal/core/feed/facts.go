package feed

import (
	"github.com/kcp-dev/logicalcluster/v3"
	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	tenancyv1alpha1 "github.com/kcp-dev/sdk/apis/tenancy/v1alpha1"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/kit/fleet"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// setter takes an object's latest version, or the zero value once it is gone.
type setter[T any] = func(cluster logicalcluster.Name, name string, value T)

// Facts are the setters through which one source fills a catalog.
type Facts struct {
	SetTenant, SetProvider func(logicalcluster.Name, *kcpapi.Binding)

	SetBinding   setter[*kcpapi.Binding]
	SetWorkspace setter[logicalcluster.Name]
	SetMetadata  setter[*marketplace.ProviderMetadata]
	SetExport    setter[*marketplace.APIExport]
	SetSchema    setter[*catalog.Schema]

	budgets *budgets
}

// layeredFacts returns those of n sources. Of an object that several tell of, the first one's version counts.
func layeredFacts(c *catalog.Catalog, b *budgets, n int) []Facts {
	var (
		tenants, providers   = fleet.MemberLayers(n, c.SetTenant), fleet.MemberLayers(n, c.SetProvider)
		bindings, workspaces = fleet.Layers(n, c.SetBinding), fleet.Layers(n, c.SetWorkspace)
		metadata             = fleet.Layers(n, c.SetProviderMetadata)
		exports, schemas     = fleet.Layers(n, c.SetExport), fleet.Layers(n, c.SetSchema)
	)
	facts := make([]Facts, n)
	for i := range facts {
		facts[i] = Facts{tenants[i], providers[i], bindings[i], workspaces[i], metadata[i], exports[i], schemas[i], b}
	}
	return facts
}

// Workspaces watches the Workspace objects that confirm paths.
func (f Facts) Workspaces() fleet.Kind {
	return fleet.Watch(&tenancyv1alpha1.Workspace{},
		func(ws *tenancyv1alpha1.Workspace) {
			fleet.KeepAnnotations(ws)
			ws.Spec = tenancyv1alpha1.WorkspaceSpec{Cluster: ws.Spec.Cluster}
			ws.Status = tenancyv1alpha1.WorkspaceStatus{}
		},
		func(parent logicalcluster.Name, name string, ws *tenancyv1alpha1.Workspace) {
			var child logicalcluster.Name
			if ws != nil {
				child = logicalcluster.Name(ws.Spec.Cluster)
			}
			f.SetWorkspace(parent, name, child)
		})
}

// APIs watches the exports behind offers, and their kinds.
func (f Facts) APIs(version kcpapi.Version) []fleet.Kind {
	return []fleet.Kind{
		f.exports(version),
		fleet.Watch(&apisv1alpha1.APIResourceSchema{}, dropOpenAPI, func(cluster logicalcluster.Name, name string, schema *apisv1alpha1.APIResourceSchema) {
			f.SetSchema(cluster, name, kindOf(schema))
		}),
	}
}

func dropOpenAPI(schema *apisv1alpha1.APIResourceSchema) {
	fleet.KeepAnnotations(schema)
	for i, v := range schema.Spec.Versions {
		schema.Spec.Versions[i] = apisv1alpha1.APIResourceVersion{Name: v.Name, Served: v.Served}
	}
}

func kindOf(schema *apisv1alpha1.APIResourceSchema) *catalog.Schema {
	if schema == nil {
		return nil
	}
	kind := marketplace.ExportedKind{
		Group: schema.Spec.Group, Resource: schema.Spec.Names.Plural, Kind: schema.Spec.Names.Kind, Scope: string(schema.Spec.Scope),
	}
	for _, v := range schema.Spec.Versions {
		if v.Served {
			kind.Versions = append(kind.Versions, v.Name)
		}
	}
	return &catalog.Schema{ExportedKind: kind, SchemaReference: marketplace.SchemaReference{Name: schema.Name, UID: schema.UID}}
}
