// Package feed keeps a catalog up to date with kcp.
package feed

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/kit/fleet"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/platformmesh/unsplit"
)

// Options name the endpoint slices in the core workspace, and any unsplit platform.
type Options struct {
	TenantSlice   string
	ProviderSlice string
	Unsplit       unsplit.Options
}

// AddFlags binds the options to flags.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	AddTenantSliceFlag(flags, &o.TenantSlice)
	flags.StringVar(&o.ProviderSlice, "provider-endpoint-slice", marketplace.ProviderExportName, "APIExportEndpointSlice of the export that providers bind.")
	o.Unsplit.AddFlags(flags)
}

// AddTenantSliceFlag binds the one option that a feed without offers needs.
func AddTenantSliceFlag(flags *pflag.FlagSet, slice *string) {
	flags.StringVar(slice, "tenant-endpoint-slice", marketplace.TenantExportName, "APIExportEndpointSlice of the export that tenants bind.")
}

// Config says what a feed follows.
type Config struct {
	// Core points at the core workspace. A service in place needs none.
	Core        *rest.Config
	TenantSlice string
	// Without ProviderSlice, the catalog has tenants, their paths and their bindings, but no offers.
	ProviderSlice string
	// TenantKinds are also watched in tenants' workspaces.
	TenantKinds []fleet.Kind
	// Unsplit, if set, is followed too. What Souk's own exports tell counts first.
	Unsplit *unsplit.Platform
	// Platform, if set, is the workspace whose TenantConfigs narrow what tenants are shown. OnConfig, if set, gets a workspace in which one of them, or a ClientConfig, has changed.
	Platform logicalcluster.Name
	OnConfig func(logicalcluster.Name)
	// Installation names the kcp, in a binary that follows several.
	Installation string
	// NoRouting keeps Core's credentials from confirming paths.
	NoRouting bool
	// Roots are those of a service in place, besides the default ones.
	Roots []logicalcluster.Path
}

// Feed is a catalog, and the watches that fill it.
type Feed struct {
	Catalog *catalog.Catalog
	Version kcpapi.Version
	// KCP holds the service's credentials, and points at a workspace that they may enter.
	KCP *rest.Config
	// Tenants and Providers are the members of Souk's own exports.
	Tenants, Providers fleet.Group
	// Configs is nil without a Platform.
	Configs *Configs

	fleets  fleet.Group
	unsplit *unsplit.Platform
	// routing holds the credentials that may confirm paths, if any.
	routing *rest.Config
	// roots and inRoots are for a service in place.
	roots   []logicalcluster.Path
	inRoots fleet.Kind
	synced  chan struct{}
}

// Whole is the config for all offers and tenants behind the usual slices.
func Whole(core *rest.Config) Config {
	return Config{Core: core, TenantSlice: marketplace.TenantExportName, ProviderSlice: marketplace.ProviderExportName}
}

// Config is that of the whole catalog and its rules, with a service's own credentials.
func (o Options) Config(ctx context.Context, own *rest.Config) (config Config, err error) {
	config = Config{Core: own, TenantSlice: o.TenantSlice, ProviderSlice: o.ProviderSlice}
	if config.Unsplit, err = o.Unsplit.Open(own); err != nil {
		return config, err
	}
	config.Platform, err = config.Unsplit.PlatformOf(ctx, own)
	return config, err
}

// New runs a feed in a manager, and holds the manager's readiness until the catalog is filled.
func New(mgr manager.Manager, config Config) (*Feed, error) {
	f, err := Open(config)
	if err != nil {
		return nil, err
	}
	return f, errors.Join(mgr.Add(f), mgr.AddReadyzCheck("catalog", func(*http.Request) error { return f.Ready() }))
}

// Open returns a feed whose catalog stays empty until it is started.
func Open(config Config) (*Feed, error) {
	f := &Feed{Catalog: catalog.New(), KCP: config.Core, unsplit: config.Unsplit, synced: make(chan struct{})}
	if f.unsplit.IsInPlace() {
		f.KCP, f.roots = f.unsplit.Direct, []logicalcluster.Path{f.unsplit.Path()}
		for _, root := range append(config.Roots, paths.OrgsRoot, paths.ProvidersRoot) {
			if !slices.Contains(f.roots, root) {
				f.roots = append(f.roots, root)
			}
		}
	}
	var err error
	if f.Version, err = kcpapi.Detect(f.KCP); err != nil {
		return nil, err
	}
	if f.unsplit != nil {
		f.routing = f.unsplit.Direct
	} else if !config.NoRouting {
		f.routing = f.KCP
	}
	f.wire(config)
	return f, nil
}

// Reviewer returns a client that can create SubjectAccessReviews in a tenant's workspace. Its
// error may be fleet.ErrNotMember or a *catalog.ClaimError.
func (f *Feed) Reviewer(cluster logicalcluster.Name) (client.Client, error) {
	membership := f.Catalog.Membership(cluster)
	if membership == nil {
		return nil, fleet.ErrNotMember
	}
	c, err := f.Tenants.Client(cluster)
	switch {
	case errors.Is(err, fleet.ErrNotMember) && f.unsplit != nil:
		// That export has no claim on reviews.
		return kcpapi.NewClient(kcpapi.InWorkspace(f.unsplit.Direct, cluster.Path()))
	case err != nil:
		return nil, err
	}
	return c, catalog.RequireClaim(membership, catalog.AccessReviewsClaim)
}

// NeedLeaderElection is false, so that a standby has a full catalog.
func (f *Feed) NeedLeaderElection() bool { return false }

// Synced is closed once the catalog is filled.
func (f *Feed) Synced() <-chan struct{} { return f.synced }

// Ready says what Synced is waiting for.
func (f *Feed) Ready() error {
	select {
	case <-f.synced:
		return nil
	default:
	}
	if err := f.fleets.Ready(); err != nil {
		return err
	} else if f.unsplit.IsInPlace() {
		return errors.New("the workspaces in the roots have not been read")
	}
	return errors.New("workspace paths have not been read; `souk install` records them in ConfigMap souk-system/souk-roots")
}

// Start follows the exports and the roots, and confirms other paths until ctx ends.
func (f *Feed) Start(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, members := range f.fleets {
		group.Go(func() error { return members.Start(ctx) })
	}
	steps := f.fleets.Synced()
	if f.unsplit.IsInPlace() {
		steps = append(steps, f.watchRoots(ctx, group)...)
	} else {
		steps = append(steps, f.followRoots(ctx, group))
	}
	group.Go(func() error {
		if !fleet.AwaitAll(ctx, steps...) {
			return nil
		}
		filled := func() {
			log.FromContext(ctx).Info("The catalog is filled", "listings", f.Catalog.Len())
			close(f.synced)
		}
		if f.routing == nil {
			filled()
		} else {
			newRouter(f.Catalog, f.routing).run(ctx, filled)
		}
		return nil
	})
	return group.Wait()
}
