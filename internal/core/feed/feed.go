// Package feed keeps a catalog up to date with kcp.
package feed

import (
	"context"
	"errors"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/multicluster-runtime/pkg/multicluster"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/fleet"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/kit/service"
)

// Options name the endpoint slices in the core workspace.
type Options struct {
	TenantSlice   string
	ProviderSlice string
}

// AddFlags binds the options to flags.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	AddTenantSliceFlag(flags, &o.TenantSlice)
	flags.StringVar(&o.ProviderSlice, "provider-endpoint-slice", marketplace.ProviderExportName, "APIExportEndpointSlice of the export that providers bind.")
}

// AddTenantSliceFlag binds the one option that a feed without offers needs.
func AddTenantSliceFlag(flags *pflag.FlagSet, slice *string) {
	flags.StringVar(slice, "tenant-endpoint-slice", marketplace.TenantExportName, "APIExportEndpointSlice of the export that tenants bind.")
}

// Config says what a feed follows.
type Config struct {
	// Core points at the core workspace.
	Core        *rest.Config
	TenantSlice string
	// Without ProviderSlice, the catalog has tenants, their paths and their bindings, but no offers.
	ProviderSlice string
	// TenantKinds and ProviderKinds are also watched in those workspaces.
	TenantKinds, ProviderKinds []fleet.Kind
	// Fallback, if set, is followed too.
	Fallback *Fallback
	// Platform, if set, is the workspace whose TenantConfigs narrow what tenants are shown. OnConfig, if set, gets a workspace in which one of them, a ClientConfig or a Suspension has changed.
	Platform logicalcluster.Name
	OnConfig func(logicalcluster.Name)
	// Logins has the platform's LoginConfigs followed too.
	Logins bool
	// OnRequest, if set, gets the last version of each AccessRequest that has changed or gone. They are followed only with a Platform and a ProviderSlice.
	OnRequest func(old *marketplace.AccessRequest)
	// Installation names the kcp, in a binary that follows several.
	Installation string
	// NoRouting keeps Core's credentials from confirming paths.
	NoRouting bool
}

// Source returns one of the core's exports.
func (c Config) Source(slice string) fleet.Source {
	return fleet.Source{Config: c.Core, Slice: slice, Installation: c.Installation, Optional: c.Fallback != nil && c.Fallback.Standalone}
}

// Fallback is a second source of facts, for the workspaces and objects that Souk's own exports do not tell of.
type Fallback struct {
	// Config reaches every workspace. It confirms paths, and reviews access.
	Config *rest.Config
	// Standalone says that the core need not be installed. The fallback then also tells the roots.
	Standalone bool
	// Follow returns the watches that report the facts.
	Follow func(*Feed, Facts) []Watch
}

// Watch fills a part of the catalog.
type Watch interface {
	service.Watch
	Synced() <-chan struct{}
}

// Feed is a catalog, and the watches that fill it.
type Feed struct {
	Catalog *catalog.Catalog
	Version kcpapi.Version
	// KCP holds the service's credentials, and points at a workspace that they may enter.
	KCP *rest.Config
	// Tenants and Providers are the members of Souk's own exports. Providers is nil without a ProviderSlice.
	Tenants, Providers *fleet.Fleet
	// Platform is the config's.
	Platform logicalcluster.Name
	// Configs is nil without a Platform.
	Configs *Configs

	schemas *schemaCache
	watches []Watch
	// first, if set, is the one of them that the others wait for.
	first    Watch
	fallback *Fallback
	// routing holds the credentials that may confirm paths, if any.
	routing *rest.Config
	synced  chan struct{}
}

// Whole is the config for all offers and tenants behind the usual slices.
func Whole(core *rest.Config) Config {
	return Config{Core: core, TenantSlice: marketplace.TenantExportName, ProviderSlice: marketplace.ProviderExportName}
}

// New runs a feed in a manager, and holds the manager's readiness until the catalog is filled.
func New(mgr manager.Manager, config Config) (*Feed, error) {
	f, err := Open(config)
	if err != nil {
		return nil, err
	}
	return f, service.AddWatch(mgr, "catalog", f)
}

// Open returns a feed whose catalog stays empty until it is started.
func Open(config Config) (*Feed, error) {
	f := &Feed{Catalog: catalog.New(), KCP: config.Core, Platform: config.Platform, fallback: config.Fallback, schemas: newSchemaCache(), synced: make(chan struct{})}
	if f.fallback != nil {
		f.routing = f.fallback.Config
		if f.fallback.Standalone {
			f.KCP = f.fallback.Config
		}
	} else if !config.NoRouting {
		f.routing = f.KCP
	}
	var err error
	if f.Version, err = kcpapi.Detect(f.KCP); err != nil {
		return nil, err
	}
	return f, f.wire(config)
}

// HasCore reports whether KCP points at the core workspace, and so at the installer's records.
func (f *Feed) HasCore() bool { return f.fallback == nil || !f.fallback.Standalone }

// Reviewer returns a client that can create SubjectAccessReviews in a tenant's workspace. Its
// error may be multicluster.ErrClusterNotFound or a *catalog.ClaimError.
func (f *Feed) Reviewer(ctx context.Context, cluster logicalcluster.Name) (client.Client, error) {
	membership := f.Catalog.Membership(cluster)
	if membership == nil {
		return nil, multicluster.ErrClusterNotFound
	}
	tenant, err := f.Tenants.Get(ctx, multicluster.ClusterName(cluster))
	switch {
	case errors.Is(err, multicluster.ErrClusterNotFound) && f.fallback != nil:
		return kcpclient.New(kcpclient.InWorkspace(f.fallback.Config, cluster.Path()))
	case err != nil:
		return nil, err
	}
	return tenant.GetClient(), catalog.RequireClaim(membership, catalog.AccessReviewsClaim)
}

// Synced is closed once the catalog is filled.
func (f *Feed) Synced() <-chan struct{} { return f.synced }

// Ready says what Synced is waiting for.
func (f *Feed) Ready() error {
	if await.IsClosed(f.synced) {
		return nil
	}
	for _, watch := range f.watches {
		err := watch.Ready()
		if err != nil && f.first != nil && watch != f.first {
			return errors.Join(f.first.Ready(), err)
		} else if err != nil {
			return err
		}
	}
	return errors.New("providers' paths are being confirmed")
}

// Start follows the exports and the roots, and confirms other paths until ctx ends.
func (f *Feed) Start(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	var steps []<-chan struct{}
	for _, watch := range f.watches {
		group.Go(func() error {
			if f.first != nil && watch != f.first && !await.Closed(ctx, f.first.Synced()) {
				return nil
			}
			return watch.Start(ctx)
		})
		steps = append(steps, watch.Synced())
	}
	group.Go(func() error {
		if !await.Closed(ctx, steps...) {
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
