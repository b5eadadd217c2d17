package feed

import (
	"slices"

	"github.com/kcp-dev/logicalcluster/v3"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/kit/fleet"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/platformmesh/unsplit"
)

// wire makes the fleets. Each fact has a layer for Souk's exports, and then one for an unsplit platform's.
func (f *Feed) wire(config Config) {
	const split, old = 0, 1
	source := func(slice string) []fleet.Source {
		return f.unsplit.Behind(fleet.Source{Config: config.Core, Slice: slice, Installation: config.Installation}, paths.CoreWorkspace)
	}
	c, n := f.Catalog, len(source(config.TenantSlice))
	var (
		tenants, providers = fleet.MemberLayers(n, c.SetTenant), fleet.MemberLayers(n, c.SetProvider)
		bindings, children = fleet.Layers(n, c.SetBinding), fleet.Layers(n+min(len(f.roots), 1), c.SetWorkspace)
		metadata           = fleet.Layers(n, c.SetProviderMetadata)
		exports, schemas   = fleet.Layers(n, c.SetExport), fleet.Layers(n, c.SetSchema)
	)
	f.inRoots = workspaces(children[len(children)-1])

	f.Tenants = fleet.Group{fleet.New(source(config.TenantSlice)[split], fleet.Options{
		Version: f.Version, Kinds: append(config.TenantKinds, workspaces(children[split])), OnBinding: bindings[split], OnMember: tenants[split],
	})}
	if config.ProviderSlice != "" {
		f.Providers = fleet.Group{fleet.New(source(config.ProviderSlice)[split], fleet.Options{
			Version: f.Version, Kinds: append(apis(f.Version, exports[split], schemas[split]), offers(metadata[split], c.SetOffering)...), OnMember: providers[split],
		})}
	}
	if f.fleets = slices.Concat(f.Tenants, f.Providers); !config.Platform.Empty() {
		f.Configs = NewConfigs(source(lookup.ExportName)[split], f.Version, config.Platform, ConfigOptions{Clients: config.OnConfig != nil, OnRules: c.SetRules, OnObject: config.OnConfig})
		f.fleets = append(f.fleets, f.Configs.Members...)
	}
	if f.unsplit == nil {
		return
	}

	kinds := []fleet.Kind{workspaces(children[old])}
	if config.ProviderSlice != "" {
		kinds = append(append(kinds, apis(f.Version, exports[old], schemas[old])...),
			fleet.Watch(&unsplit.ProviderMetadata{}, fleet.DropLastApplied, func(cluster logicalcluster.Name, name string, obj *unsplit.ProviderMetadata) {
				metadata[old](cluster, name, obj.ForCatalog())
			}))
	}
	f.fleets = append(f.fleets, fleet.New(f.unsplit.Source, fleet.Options{
		Version: f.Version, Kinds: kinds, OnBinding: bindings[old],
		// There every workspace is a tenant, and may publish.
		OnMember: func(cluster logicalcluster.Name, membership *kcpapi.Binding) {
			if tenants[old](cluster, asTenant(membership)); config.ProviderSlice != "" {
				providers[old](cluster, membership)
			}
		},
	}))
}

// asTenant drops the answers to claims that a tenant's entries do not rest on, so that a rejected one is no error.
func asTenant(membership *kcpapi.Binding) *kcpapi.Binding {
	if membership == nil {
		return nil
	}
	narrowed := *membership
	narrowed.Claims = slices.DeleteFunc(slices.Clone(membership.Claims), func(claim kcpapi.ClaimDecision) bool {
		return !claim.Accepted && claim.Resource != catalog.BindingsClaim.Resource
	})
	return &narrowed
}
