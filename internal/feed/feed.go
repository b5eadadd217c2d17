// Package feed keeps a catalog up to date with kcp.
package feed

import (
	"context"
	"errors"
	"net/http"
	"sync"

	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/catalog"
	"github.com/souk-project/souk/internal/fleet"
	"github.com/souk-project/souk/internal/kcpapi"
	"github.com/souk-project/souk/internal/paths"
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

// AddTenantSliceFlag binds the one option that AddTenants needs.
func AddTenantSliceFlag(flags *pflag.FlagSet, slice *string) {
	flags.StringVar(slice, "tenant-endpoint-slice", marketplace.TenantExportName, "APIExportEndpointSlice of the export that tenants bind.")
}

// Feed is a catalog, and the watches that fill it.
type Feed struct {
	Catalog *catalog.Catalog
	Tenants *fleet.Fleet
	Version kcpapi.Version
	// Providers is nil in a feed from AddTenants.
	Providers *fleet.Fleet

	fleets []*fleet.Fleet
	config *rest.Config
	synced chan struct{}
}

// Add runs a feed in a manager whose config points at the core workspace, and
// holds the manager's readiness until the catalog is filled. It also watches
// the given kinds in tenants' workspaces.
func Add(mgr manager.Manager, opts Options, tenantKinds ...fleet.Kind) (*Feed, error) {
	f, err := AddTenants(mgr, mgr.GetConfig(), opts.TenantSlice, tenantKinds...)
	if err != nil {
		return nil, err
	}
	f.Providers = fleet.New(f.config, fleet.Options{
		Slice:    opts.ProviderSlice,
		Version:  f.Version,
		Kinds:    offers(f.Catalog, f.Version),
		OnMember: f.Catalog.SetProvider,
	})
	f.fleets = append(f.fleets, f.Providers)
	return f, mgr.Add(f.Providers)
}

// AddTenants is Add for a catalog of tenants, their paths and their bindings,
// without offers. The config points at the core workspace.
func AddTenants(mgr manager.Manager, config *rest.Config, slice string, kinds ...fleet.Kind) (*Feed, error) {
	version, err := kcpapi.Detect(config)
	if err != nil {
		return nil, err
	}
	c := catalog.New()
	tenants := fleet.New(config, fleet.Options{
		Slice:     slice,
		Version:   version,
		Kinds:     append(kinds, workspaces(c)),
		OnBinding: c.SetBinding,
		OnMember:  c.SetTenant,
	})
	f := &Feed{Catalog: c, Version: version, Tenants: tenants, fleets: []*fleet.Fleet{tenants}, config: config, synced: make(chan struct{})}
	return f, errors.Join(mgr.Add(tenants), mgr.Add(f), mgr.AddReadyzCheck("catalog", func(*http.Request) error { return f.Ready() }))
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
	for _, fleet := range f.fleets {
		if err := fleet.Ready(); err != nil {
			return err
		}
	}
	return errors.New("workspace paths have not been read; `souk install` records them in ConfigMap souk-system/souk-roots")
}

// Start follows the roots and confirms other paths until ctx ends.
func (f *Feed) Start(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)

	rootsRead := make(chan struct{})
	markRead := sync.OnceFunc(func() { close(rootsRead) })
	group.Go(func() error {
		return kcpapi.Follow(ctx, f.config, paths.RootsConfigMap(nil), func(roots *corev1.ConfigMap, exists bool) {
			if !exists {
				log.FromContext(ctx).Error(nil, "The ConfigMap of roots was deleted. Known roots stay in force; run `souk install` to restore it")
				return
			}
			f.Catalog.SetRoots(paths.RootsOf(roots))
			markRead()
		})
	})

	group.Go(func() error {
		steps := []<-chan struct{}{rootsRead}
		for _, fleet := range f.fleets {
			steps = append(steps, fleet.Synced())
		}
		if !fleet.AwaitAll(ctx, steps...) {
			return nil
		}
		newRouter(f.Catalog, f.config).run(ctx, func() {
			log.FromContext(ctx).Info("The catalog is filled", "listings", f.Catalog.Len())
			close(f.synced)
		})
		return nil
	})
	return group.Wait()
}
