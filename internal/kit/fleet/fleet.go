// Package fleet is a multicluster-runtime provider for the workspaces that bind one APIExport, on all shards.
//
// Each shard has one wildcard cache of kcp's multicluster-provider, with one event handler for each kind, so the cost is linear
// in workspaces. That library's own provider engages each workspace, which adds a handler for each to the shard's informer.
// It also gives no sign that every shard has synced, and runs only in the leader.
package fleet

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/follow"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// unlistedGrace is how long a shard that has members outlives its place in the
// slice. A slice that is made anew lists nothing at first, and following it
// blindly would take every offering away from every tenant.
const unlistedGrace = time.Minute

const absentRetry = 3 * time.Second

// Source is where an export is found.
type Source struct {
	Config *rest.Config
	// Slice names an APIExportEndpointSlice in the workspace of Config.
	Slice string
	// Optional says that the slice, or its very workspace, may come to exist only later.
	Optional bool
	// Dispensable says that an optional slice is not waited for, even if its export exists.
	Dispensable bool
	// Installation names the kcp, in a binary that follows several.
	Installation string
}

// label tells the export apart in metrics.
func (s Source) label() string { return path.Join(s.Installation, s.Slice) }

// Options say what to follow. Callbacks must not block. Of the fleet's methods, they may call those that read its members and their objects.
type Options struct {
	Version kcpapi.Version
	// Scheme must know the kinds. It defaults to the core's.
	Scheme *kcpclient.Scheme
	// Kinds are the kinds to watch, other than APIBindings. Events also come from
	// workspaces that are not members; the receiver must disregard those objects.
	Kinds []Kind
	// OnBinding, if set, gets each APIBinding that the export can see; nil once it is gone.
	OnBinding func(cluster logicalcluster.Name, name string, binding *kcpapi.Binding)
	// ReadsBindings lets the members' clients read APIBindings from the cache, which takes several times the memory.
	ReadsBindings bool
	// OnMember gets a workspace's Bound binding to this very export; nil once it
	// has none. It is called only after the shard's first objects were all delivered.
	OnMember func(cluster logicalcluster.Name, membership *kcpapi.Binding)
	// UntilUnbound keeps a workspace a member while its binding is being deleted, which waits for the finalizers of its objects.
	UntilUnbound bool
	// Anchor, if set, is a workspace whose objects must never be taken for missing. Unless a
	// listed shard has it as a member, the fleet does not get synced, and leaves no shard that has members.
	Anchor logicalcluster.Name
}

// Fleet is a multicluster.Provider, and a manager's runnable.
type Fleet struct {
	source Source
	opts   Options
	// wake asks the main loop to look at the shards again.
	wake  await.Signal
	first await.FirstSync

	mu sync.RWMutex
	// slice is nil while it does not exist.
	slice *apisv1alpha1.APIExportEndpointSlice
	// seen is since when this very slice has been maintained, as far as this process has seen.
	seen time.Time
	// incomplete says why the slice may be incomplete, until the fleet is synced.
	incomplete error
	shards     []*shard // oldest first
	indexes    []index

	view view
}

// New returns a fleet that does nothing until it is started.
func New(source Source, opts Options) *Fleet {
	opts.Scheme = cmp.Or(opts.Scheme, kcpclient.Core)
	return &Fleet{
		source: source,
		opts:   opts,
		wake:   await.NewSignal(),
		first:  await.NewFirstSync("the shards have not been read"),
		view:   view{members: map[logicalcluster.Name]member{}},
	}
}

// NeedLeaderElection is false, so that a standby has warm caches.
func (f *Fleet) NeedLeaderElection() bool { return false }

// Synced is closed once the slice is complete, and every shard in it has delivered its objects.
// It stays closed, as a shard that is down or new takes nothing from the others.
func (f *Fleet) Synced() <-chan struct{} { return f.first.Synced() }

// Ready says what Synced is waiting for.
func (f *Fleet) Ready() error {
	if f.first.Ready() == nil {
		return nil
	}
	f.mu.RLock()
	defer f.mu.RUnlock()
	if f.slice == nil {
		return fmt.Errorf("APIExportEndpointSlice %s has not been read at %s; `souk install` creates Souk's", f.source.Slice, f.source.Config.Host)
	}
	if err := kcpapi.Maintained(f.slice); err != nil {
		return err
	}
	if len(f.pending()) == 0 && !f.isAnchored() {
		return fmt.Errorf("no shard in APIExportEndpointSlice %s has the binding of the workspace %s; `souk install` restores it", f.source.Slice, f.opts.Anchor)
	}
	if len(f.pending()) == 0 && f.incomplete != nil {
		return f.incomplete
	}
	return fmt.Errorf("waiting for the shards %v", f.pending())
}

// Ready says what the first of several fleets that is not synced is waiting for.
func Ready(fleets ...*Fleet) error {
	for _, f := range fleets {
		if err := f.Ready(); err != nil {
			return err
		}
	}
	return nil
}

// Start runs the fleet until ctx ends.
func (f *Fleet) Start(ctx context.Context) error {
	ctx = log.IntoContext(ctx, log.FromContext(ctx).WithValues("export", f.source.Slice))
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		slice := &apisv1alpha1.APIExportEndpointSlice{ObjectMeta: metav1.ObjectMeta{Name: f.source.Slice}}
		if f.source.Optional && !f.awaitSlice(ctx) {
			return nil
		}
		return follow.Object(ctx, f.source.Config, slice, func(slice *apisv1alpha1.APIExportEndpointSlice, exists bool) {
			if !exists {
				log.FromContext(ctx).Error(nil, "The APIExportEndpointSlice was deleted. Known shards are still followed; run `souk install` to restore it")
				slice = nil
			}
			f.mu.Lock()
			if f.slice == nil || slice == nil || f.slice.UID != slice.UID || kcpapi.Maintained(f.slice) != nil {
				f.seen = time.Now()
			}
			f.slice = slice
			f.mu.Unlock()
			f.wake.Send()
		})
	})
	for _, l := range f.loaders() {
		group.Go(func() error {
			if await.Closed(ctx, f.Synced()) {
				l.run(ctx, f.readWhole)
			}
			return nil
		})
	}
	group.Go(func() error {
		ticker := time.NewTicker(unlistedGrace / 4)
		defer ticker.Stop()
		for retry := (<-chan time.Time)(nil); ; {
			select {
			case <-ctx.Done():
				return nil
			case <-f.wake:
			case <-ticker.C:
			case <-retry:
			}
			due, delivered := f.align(ctx, group)
			for _, s := range due {
				f.retire(ctx, s)
			}
			if delivered != nil && !f.trySync(ctx, delivered) {
				retry = time.After(incompleteRetry)
			}
		}
	})
	return group.Wait()
}

// trySync marks the fleet as synced if a slice, whose shards have all delivered, is complete and still current.
func (f *Fleet) trySync(ctx context.Context, slice *apisv1alpha1.APIExportEndpointSlice) bool {
	if f.Ready() == nil {
		return true
	}
	f.mu.RLock()
	seen := f.seen
	f.mu.RUnlock()
	incomplete := f.checkComplete(ctx, slice, seen)
	for _, l := range f.loaders() {
		if incomplete == nil {
			incomplete = l.load(ctx, f.readWhole)
		}
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	f.incomplete = incomplete
	if incomplete != nil || f.slice != slice {
		return false
	}
	f.first.MarkSynced()
	return true
}

// awaitSlice polls, as no watch can be had on a workspace that does not exist. A fleet without its export counts as synced.
func (f *Fleet) awaitSlice(ctx context.Context) bool {
	return wait.PollUntilContextCancel(ctx, absentRetry, true, func(ctx context.Context) (bool, error) {
		_, err := kcpclient.Slice(ctx, f.source.Config, f.source.Slice)
		if kcpclient.IsAbsent(err) && (f.source.Dispensable || f.lacksExport(ctx)) {
			f.first.MarkSynced()
		}
		return err == nil, nil
	}) == nil
}

// lacksExport tells a slice that was never made from one that was deleted. An optional slice has its export's name.
func (f *Fleet) lacksExport(ctx context.Context) bool {
	c, err := kcpclient.New(f.source.Config)
	return err == nil && kcpclient.IsAbsent(c.Get(ctx, client.ObjectKey{Name: f.source.Slice}, f.opts.Version.NewExport()))
}

// align starts the shards that the slice lists, and returns those due to stop. It also returns the slice, if all of its shards have delivered.
func (f *Fleet) align(ctx context.Context, group *errgroup.Group) (due []*shard, delivered *apisv1alpha1.APIExportEndpointSlice) {
	f.mu.Lock()
	defer f.mu.Unlock()
	defer f.observe()
	if f.slice == nil {
		return nil, nil
	}

	urls := f.urls()
	for _, url := range urls {
		if f.shardAt(url) != nil {
			continue
		}
		s, err := f.newShard(ctx, url)
		if err != nil {
			log.FromContext(ctx).Error(err, "Cannot follow a shard", "shard", url)
			continue
		}
		f.shards = append(f.shards, s)
		s.start(ctx, group)
	}

	complete := kcpapi.Maintained(f.slice) == nil && len(f.pending()) == 0 && f.isAnchored()
	for _, s := range f.shards {
		switch {
		case slices.Contains(urls, s.url):
			s.unlistedSince = time.Time{}
		case !s.live || len(s.members) == 0:
			due = append(due, s)
		case s.unlistedSince.IsZero():
			s.unlistedSince = time.Now()
		case complete && time.Since(s.unlistedSince) > unlistedGrace && time.Since(f.seen) > unlistedGrace:
			due = append(due, s)
		}
	}
	if complete {
		delivered = f.slice
	}
	return due, delivered
}

func (f *Fleet) urls() []string {
	var urls []string
	for _, endpoint := range f.slice.Status.APIExportEndpoints {
		urls = append(urls, endpoint.URL)
	}
	return urls
}

// pending returns the listed shards that have not yet delivered their objects.
func (f *Fleet) pending() []string {
	return slices.DeleteFunc(f.urls(), func(url string) bool {
		s := f.shardAt(url)
		return s != nil && s.synced
	})
}

func (f *Fleet) isAnchored() bool {
	return f.opts.Anchor.Empty() || slices.ContainsFunc(f.urls(), func(url string) bool {
		s := f.shardAt(url)
		return s != nil && s.live && s.members[f.opts.Anchor] != nil
	})
}

func (f *Fleet) shardAt(url string) *shard {
	if i := slices.IndexFunc(f.shards, func(s *shard) bool { return s.url == url }); i >= 0 {
		return f.shards[i]
	}
	return nil
}

// publish tells OnMember about a workspace. While a shard changes its URL, two
// shards have the workspace, and the newer one counts. The caller holds f.mu.
func (f *Fleet) publish(cluster logicalcluster.Name) {
	for _, s := range slices.Backward(f.shards) {
		if membership := s.members[cluster]; s.live && membership != nil {
			f.view.setMember(cluster, member{s, membership})
			f.opts.OnMember(cluster, membership)
			return
		}
	}
	if f.Membership(cluster) != nil {
		f.view.setMember(cluster, member{})
		f.opts.OnMember(cluster, nil)
	}
}

// retire stops a shard, and withdraws what only it had delivered.
func (f *Fleet) retire(ctx context.Context, s *shard) {
	log.FromContext(ctx).Info("Leaving a shard", "shard", s.url)
	s.stop()

	f.mu.Lock()
	f.shards = slices.DeleteFunc(f.shards, func(other *shard) bool { return other == s })
	f.view.setShards(f.shards)
	for cluster := range s.members {
		f.publish(cluster)
	}
	others := slices.Clone(f.shards)
	f.observe()
	f.mu.Unlock()

	s.withdraw(others)
}
