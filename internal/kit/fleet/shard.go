package fleet

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	mcpcache "github.com/kcp-dev/multicluster-provider/pkg/cache"
	"github.com/kcp-dev/sdk/apis/apis"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// shard is one endpoint of the export.
type shard struct {
	fleet *Fleet
	url   string
	// config has a ready transport, which all clients of the shard share.
	config *rest.Config
	cache  watchedCache
	// exportCluster and exportName identify the export, as the URL does.
	exportCluster logicalcluster.Name
	exportName    string
	// informers has that of APIBindings first.
	informers []*informer
	// joined is synced by the first member.
	joined await.FirstSync
	stop   func()

	// The fleet's mutex guards the rest.
	members map[logicalcluster.Name]*kcpapi.Binding
	// live says that all kinds were delivered, so that members may be published.
	live bool
	// synced says that the shard is live, or was found to have no members.
	synced        bool
	unlistedSince time.Time
}

// newShard is called with f.mu held.
func (f *Fleet) newShard(ctx context.Context, url string) (*shard, error) {
	config := f.source.Config
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	// An endpoint ends in /apiexport/<cluster>/<name>.
	dir, name := path.Split(strings.TrimRight(url, "/"))
	s := &shard{
		fleet:         f,
		url:           url,
		config:        &rest.Config{Host: url, Transport: transport, UserAgent: config.UserAgent, QPS: config.QPS, Burst: config.Burst},
		exportCluster: logicalcluster.Name(path.Base(dir)),
		exportName:    name,
		joined:        await.NewFirstSync("the shard has no member"),
		members:       map[logicalcluster.Name]*kcpapi.Binding{},
	}

	scheme := f.opts.Scheme
	watches, err := f.withSwitches(streamed{observed{transport, f.source.label()}})
	if err != nil {
		return nil, err
	}
	watching := &http.Client{Transport: untilJoined{watches, s.joined.Synced()}}
	wildcard, err := mcpcache.NewWildcardCache(s.config, cache.Options{Scheme: scheme.Scheme, Mapper: scheme.Mapper, HTTPClient: watching})
	if err != nil {
		return nil, err
	}
	s.cache = watchedCache{wildcard, scheme.Scheme, sets.New[schema.GroupVersionKind]()}
	for _, kind := range append([]Kind{s.bindings()}, f.opts.Kinds...) {
		i, err := s.cache.watch(kind)
		if err != nil {
			return nil, err
		}
		s.informers = append(s.informers, i)
	}
	if !f.opts.ReadsBindings {
		s.cache.kinds.Delete(schema.GroupVersionKind{Group: apis.GroupName, Version: string(f.opts.Version), Kind: "APIBinding"})
	}
	for _, index := range f.indexes {
		if err := s.cache.IndexField(ctx, index.object, index.field, index.extract); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// untilJoined holds back the watches of all kinds but APIBindings until the shard has a member.
// Before that, kcp answers 404 for an export's kinds, and the informers would back off.
type untilJoined struct {
	next   http.RoundTripper
	joined <-chan struct{}
}

func (u untilJoined) RoundTrip(req *http.Request) (*http.Response, error) {
	if path.Base(req.URL.Path) != "apibindings" && !await.Closed(req.Context(), u.joined) {
		return nil, req.Context().Err()
	}
	return u.next.RoundTrip(req)
}

func (s *shard) start(ctx context.Context, group *errgroup.Group) {
	log.FromContext(ctx).Info("Following a shard", "shard", s.url)
	ctx, cancel := context.WithCancel(ctx)
	running, ctx := errgroup.WithContext(ctx)
	s.stop = func() {
		cancel()
		_ = running.Wait()
	}
	running.Go(func() error { return s.cache.Start(ctx) })
	running.Go(func() error {
		s.publishOnceSynced(ctx)
		return nil
	})
	group.Go(func() error {
		if err := running.Wait(); err != nil {
			return fmt.Errorf("follow shard %s: %w", s.url, err)
		}
		return nil
	})
}

// publishOnceSynced publishes the members once their objects were all delivered.
func (s *shard) publishOnceSynced(ctx context.Context) {
	f := s.fleet
	if !await.Closed(ctx, s.informers[0].synced) {
		return
	}
	f.mu.Lock()
	s.synced = len(s.members) == 0
	f.mu.Unlock()
	f.wake.Send()

	steps := []<-chan struct{}{s.joined.Synced()}
	for _, i := range s.informers {
		steps = append(steps, i.synced)
	}
	if !await.Closed(ctx, steps...) {
		return
	}
	f.mu.Lock()
	s.live, s.synced = true, true
	f.view.setShards(f.shards)
	for cluster := range s.members {
		f.publish(cluster)
	}
	f.mu.Unlock()
	f.wake.Send()
}

func (s *shard) onBinding(cluster logicalcluster.Name, name string, binding *kcpapi.Binding) {
	f := s.fleet
	if f.opts.OnBinding != nil {
		f.opts.OnBinding(cluster, name, binding)
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	switch current := s.members[cluster]; {
	case binding != nil && binding.Bound && (!binding.Deleting || f.opts.UntilUnbound) && binding.ExportCluster == s.exportCluster && binding.ExportName == s.exportName:
		s.members[cluster] = binding
		s.joined.MarkSynced()
	case current != nil && current.Name == name:
		delete(s.members, cluster)
	default:
		return
	}
	f.publish(cluster)
	f.observe()
}

// withdraw delivers the end of a stopped shard's objects, or their version on
// another shard, which is the same shard under a new URL.
func (s *shard) withdraw(others []*shard) {
	for n, stopped := range s.informers {
		stopped.flush()
		for _, item := range stopped.store.List() {
			obj, owner := item.(client.Object), (*informer)(nil)
			for _, other := range others {
				if other.informers[n].get(obj) != nil {
					owner = other.informers[n]
				}
			}
			if owner != nil {
				owner.deliver(obj, obj)
			} else {
				stopped.kind.handle(obj, nil)
			}
		}
	}
}
