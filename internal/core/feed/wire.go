package feed

import (
	"slices"

	"github.com/kcp-dev/logicalcluster/v3"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/fleet"
)

// wire makes the watches.
func (f *Feed) wire(config Config) (err error) {
	layers := 1
	if f.fallback != nil {
		layers = 2
	}
	limits := &budgets{FirstSync: await.NewFirstSync("the budget has not been read; `souk install` makes the ConfigMap souk-system/souk-platform"), config: f.KCP, catalog: f.Catalog}
	facts := layeredFacts(f.Catalog, limits, layers)
	own := facts[0]

	tenantKinds := append(slices.Clone(config.TenantKinds), own.Workspaces())
	if config.ProviderSlice != "" && !config.Platform.Empty() {
		tenantKinds = append(tenantKinds, f.requests(config.OnRequest))
	}
	f.Tenants = fleet.New(config.Source(config.TenantSlice), fleet.Options{Version: f.Version, Kinds: tenantKinds, OnBinding: own.SetBinding, OnMember: own.SetTenant})
	f.watches = append(f.watches, f.Tenants)
	if config.ProviderSlice != "" {
		spec := func(m *marketplace.ProviderMetadata) *marketplace.ProviderMetadataSpec { return &m.Spec }
		kinds := append(own.APIs(f.Version), Metadata(own, &marketplace.ProviderMetadata{}, spec, own.SetMetadata), own.offerings(f.Catalog.SetOffering))
		f.Providers = fleet.New(config.Source(config.ProviderSlice), fleet.Options{Version: f.Version, Kinds: append(kinds, config.ProviderKinds...), OnMember: own.SetProvider})
		f.watches = append(f.watches, f.Providers)
	}
	if !config.Platform.Empty() {
		opts := ConfigOptions{Clients: config.OnConfig != nil, Suspensions: config.OnConfig != nil, Logins: config.Logins, OnRules: f.Catalog.SetRules, OnObject: config.OnConfig}
		if f.Configs, err = NewConfigs(config.Source(lookup.ExportName), f.Version, config.Platform, opts); err != nil {
			return err
		}
		f.watches = append(f.watches, f.Configs.Members)
	}
	if f.fallback != nil {
		f.watches = append(f.watches, f.fallback.Follow(f, facts[1])...)
	}
	if f.HasCore() && f.Providers != nil {
		f.first, f.watches = limits, append(f.watches, limits)
	}
	if f.HasCore() {
		f.watches = append(f.watches, &roots{await.NewFirstSync("workspace paths have not been read; `souk install` records them in ConfigMap souk-system/souk-roots"), f.KCP, f.Catalog})
	}
	return nil
}

// requests watches the AccessRequests that entries tell of. notify may be nil.
func (f *Feed) requests(notify func(old *marketplace.AccessRequest)) fleet.Kind {
	return fleet.WatchChanges(&marketplace.AccessRequest{}, fleet.KeepOwnFields, func(cluster logicalcluster.Name, old, current *marketplace.AccessRequest) {
		f.Catalog.SetRequest(cluster, old, current)
		if old != nil && notify != nil {
			notify(old)
		}
	})
}
