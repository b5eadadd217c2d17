package unsplit

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	tenancyv1alpha1 "github.com/kcp-dev/sdk/apis/tenancy/v1alpha1"
	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/core/feed"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/fleet"
	"github.com/souk-project/souk/internal/kit/follow"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// rootRetry is the time between looks for a root that does not exist.
const rootRetry = 3 * time.Second

// CatalogOptions say which exports a binary with the whole catalog follows.
type CatalogOptions struct {
	Options
	slices feed.Options
}

// AddFlags binds the options to flags.
func (o *CatalogOptions) AddFlags(flags *pflag.FlagSet) {
	o.slices.AddFlags(flags)
	o.Options.AddFlags(flags)
}

// FeedConfig returns that of the whole catalog and its rules, with a service's own credentials.
func (o *CatalogOptions) FeedConfig(ctx context.Context, own *rest.Config) (feed.Config, error) {
	p, err := o.Open(own)
	if err != nil {
		return feed.Config{}, err
	}
	config := p.Extend(feed.Config{Core: own, TenantSlice: o.slices.TenantSlice, ProviderSlice: o.slices.ProviderSlice})
	config.Platform, err = p.PlatformOf(ctx, own)
	return config, err
}

// Extend has a feed follow the platform too, if there is one. A service in place takes further roots besides the default ones.
func (p *Platform) Extend(config feed.Config, roots ...logicalcluster.Path) feed.Config {
	if p == nil {
		return config
	}
	if p.InPlace {
		config.Core = kcpclient.InWorkspace(p.Direct, p.Path().Join(paths.CoreWorkspace))
	}
	config.Fallback = &feed.Fallback{Config: p.Direct, Standalone: p.InPlace, Follow: func(f *feed.Feed, facts feed.Facts) []feed.Watch {
		if !p.InPlace {
			return []feed.Watch{p.members(f, facts)}
		}
		layers := fleet.Layers(2, facts.SetWorkspace)
		facts.SetWorkspace = layers[0]
		all := sets.New(roots...).Insert(p.Path(), paths.OrgsRoot, paths.ProvidersRoot)
		return []feed.Watch{p.members(f, facts), &rootWatch{
			config: p.Direct, catalog: f.Catalog, paths: all.UnsortedList(), setWorkspace: layers[1],
			FirstSync: await.NewFirstSync("the workspaces in the roots have not been read"), resolved: map[logicalcluster.Name]logicalcluster.Path{},
		}}
	}}
	return config
}

// members follows the one export. Every workspace that binds it is a tenant, and may publish.
func (p *Platform) members(f *feed.Feed, facts feed.Facts) *fleet.Fleet {
	kinds := []fleet.Kind{facts.Workspaces()}
	if f.Providers != nil {
		kinds = append(kinds, facts.APIs(f.Version)...)
		spec := func(m *ProviderMetadata) *marketplace.ProviderMetadataSpec { return &m.Spec }
		kinds = append(kinds, feed.Metadata(facts, &ProviderMetadata{}, spec, func(cluster logicalcluster.Name, name string, obj *ProviderMetadata) {
			facts.SetMetadata(cluster, name, obj.ForCatalog())
		}))
	}
	return fleet.New(p.Source, fleet.Options{
		Version: f.Version, Scheme: kcpclient.Core.With(Kinds), Kinds: kinds, OnBinding: facts.SetBinding,
		OnMember: func(cluster logicalcluster.Name, membership *kcpapi.Binding) {
			facts.SetTenant(cluster, asTenant(membership))
			if f.Providers != nil {
				facts.SetProvider(cluster, membership)
			}
		},
	})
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

// rootWatch is for a service in place, which has no installer's record of roots, but an admin's credentials.
// It resolves each root itself, and watches the Workspace objects there, whatever the root binds.
type rootWatch struct {
	await.FirstSync
	config       *rest.Config
	catalog      *catalog.Catalog
	paths        []logicalcluster.Path
	setWorkspace func(parent logicalcluster.Name, name string, child logicalcluster.Name)

	mu       sync.Mutex
	resolved map[logicalcluster.Name]logicalcluster.Path
}

func (r *rootWatch) Start(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	var steps []<-chan struct{}
	for _, path := range r.paths {
		read := await.NewFirstSync("the root has not been read")
		steps = append(steps, read.Synced())
		group.Go(func() error { return r.watch(ctx, path, read.MarkSynced) })
	}
	if await.Closed(ctx, steps...) {
		r.MarkSynced()
	}
	return group.Wait()
}

// watch calls markRead once the root's workspaces are known, or it is found not to exist.
func (r *rootWatch) watch(ctx context.Context, path logicalcluster.Path, markRead func()) error {
	var root logicalcluster.Name
	_ = wait.PollUntilContextCancel(ctx, rootRetry, true, func(ctx context.Context) (found bool, err error) {
		root, err = kcpclient.Route(ctx, r.config, path)
		if kcpclient.IsAbsent(err) {
			markRead()
		} else if err != nil {
			log.FromContext(ctx).Error(err, "Cannot resolve a root yet")
		}
		return err == nil, nil
	})
	if root.Empty() {
		return nil
	}
	opts := follow.Options{Synced: func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.resolved[root] = path
		r.catalog.SetRoots(maps.Clone(r.resolved))
		r.catalog.SetWatched(root)
		markRead()
	}}
	return follow.Kind(ctx, kcpclient.InWorkspace(r.config, root.Path()), &tenancyv1alpha1.Workspace{}, opts, func(ws *tenancyv1alpha1.Workspace, exists bool) {
		var child logicalcluster.Name
		if exists {
			child = logicalcluster.Name(ws.Spec.Cluster)
		}
		r.setWorkspace(root, ws.Name, child)
	})
}
