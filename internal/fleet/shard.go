package fleet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"reflect"
	"strings"
	"sync"
	"time"

	kcpcache "github.com/kcp-dev/apimachinery/v2/pkg/cache"
	"github.com/kcp-dev/logicalcluster/v3"
	mcpcache "github.com/kcp-dev/multicluster-provider/pkg/cache"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/souk-project/souk/internal/kcpapi"
)

// shard is one endpoint of the export.
type shard struct {
	fleet  *Fleet
	url    string
	config *rest.Config
	cache  mcpcache.WildcardCache
	// exportCluster and exportName identify the export, as the URL does.
	exportCluster logicalcluster.Name
	exportName    string
	// kinds has APIBindings first.
	kinds []Kind
	// joined is closed by the first member.
	joined     chan struct{}
	markJoined func()
	stop       func()

	// The fleet's mutex guards the rest.
	members map[logicalcluster.Name]*kcpapi.Binding
	stores  []toolscache.Store // of the kinds started so far
	// live says that all kinds were delivered, so that members may be published.
	live bool
	// synced says that the shard is live, or was found to have no members.
	synced        bool
	unlistedSince time.Time
}

func (f *Fleet) newShard(url string) (*shard, error) {
	// An endpoint ends in /apiexport/<cluster>/<name>.
	dir, name := path.Split(strings.TrimRight(url, "/"))
	s := &shard{
		fleet:         f,
		url:           url,
		config:        rest.CopyConfig(f.config),
		exportCluster: logicalcluster.Name(path.Base(dir)),
		exportName:    name,
		joined:        make(chan struct{}),
		members:       map[logicalcluster.Name]*kcpapi.Binding{},
	}
	s.config.Host = url
	s.markJoined = sync.OnceFunc(func() { close(s.joined) })
	bindings := Watch(f.opts.Version.NewBinding(), func(obj client.Object) { KeepAnnotations(obj) }, s.onBinding)
	s.kinds = append([]Kind{bindings}, f.opts.Kinds...)

	var err error
	watching := rest.CopyConfig(s.config)
	watching.Wrap(func(next http.RoundTripper) http.RoundTripper { return observed{next, f.opts.Slice} })
	s.cache, err = mcpcache.NewWildcardCache(watching, cache.Options{
		Scheme:           kcpapi.Scheme,
		Mapper:           kcpapi.Mapper,
		SyncPeriod:       ptr.To(time.Duration(0)),
		DefaultTransform: s.trim,
		// kcp's informers pass no reflector, on which client-go's own handler would panic.
		DefaultWatchErrorHandler: func(ctx context.Context, _ *toolscache.Reflector, err error) {
			if ctx.Err() == nil && !apierrors.IsResourceExpired(err) && !errors.Is(err, io.EOF) {
				log.FromContext(ctx).Error(err, "A watch failed, and is tried again", "shard", url)
			}
		},
	})
	return s, err
}

func (s *shard) trim(obj any) (any, error) {
	for _, kind := range s.kinds {
		if reflect.TypeOf(obj) == reflect.TypeOf(kind.object) {
			kind.trim(obj.(client.Object))
		}
	}
	return obj, nil
}

func (s *shard) start(ctx context.Context, group *errgroup.Group) {
	log.FromContext(ctx).Info("Following a shard", "shard", s.url)
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	s.stop = func() {
		cancel()
		running.Wait()
	}
	for _, run := range []func(context.Context) error{s.cache.Start, s.fill} {
		running.Add(1)
		group.Go(func() error {
			defer running.Done()
			if err := run(ctx); err != nil && ctx.Err() == nil {
				return fmt.Errorf("follow shard %s: %w", s.url, err)
			}
			return nil
		})
	}
}

// fill starts the watches, and publishes the members once they have caught up.
//
// All but the APIBindings wait for a first member, as kcp answers 404 for an
// export's kinds on a shard where nobody binds it.
func (s *shard) fill(ctx context.Context) error {
	f := s.fleet
	if err := s.watch(ctx, s.kinds[:1]); err != nil {
		return err
	}
	f.mu.Lock()
	s.synced = len(s.members) == 0
	f.mu.Unlock()
	f.poke()

	select {
	case <-s.joined:
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := s.watch(ctx, s.kinds[1:]); err != nil {
		return err
	}

	f.mu.Lock()
	s.live, s.synced = true, true
	for cluster := range s.members {
		f.publish(cluster)
	}
	f.mu.Unlock()
	f.poke()
	return nil
}

// watch returns once the handlers of kinds have seen every existing object.
func (s *shard) watch(ctx context.Context, kinds []Kind) error {
	var delivered []toolscache.InformerSynced
	for _, kind := range kinds {
		informer, err := s.cache.GetInformer(ctx, kind.object, cache.BlockUntilSynced(false))
		if err != nil {
			return err
		}
		registration, err := informer.AddEventHandler(kcpapi.Handler(kind.handle))
		if err != nil {
			return err
		}
		delivered = append(delivered, registration.HasSynced)

		s.fleet.mu.Lock()
		s.stores = append(s.stores, informer.(toolscache.SharedIndexInformer).GetStore())
		s.fleet.mu.Unlock()
	}
	toolscache.WaitForCacheSync(ctx.Done(), delivered...)
	return ctx.Err()
}

func (s *shard) onBinding(cluster logicalcluster.Name, name string, obj client.Object) {
	f := s.fleet
	var binding *kcpapi.Binding
	if obj != nil {
		binding = kcpapi.BindingOf(obj)
	}
	if f.opts.OnBinding != nil {
		f.opts.OnBinding(cluster, name, binding)
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	switch current := s.members[cluster]; {
	case binding != nil && binding.Bound && !binding.Deleting && binding.ExportCluster == s.exportCluster && binding.ExportName == s.exportName:
		s.members[cluster] = binding
		s.markJoined()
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
	for i, store := range s.stores {
		for _, item := range store.List() {
			obj, exists := item.(client.Object), false
			key := kcpcache.ToClusterAwareKey(logicalcluster.From(obj).String(), "", obj.GetName())
			owner := s
			for _, other := range others {
				if current := other.lookup(i, key); current != nil {
					owner, obj, exists = other, current, true
				}
			}
			owner.kinds[i].handle(obj, exists)
		}
	}
}

func (s *shard) lookup(kind int, key string) client.Object {
	s.fleet.mu.RLock()
	defer s.fleet.mu.RUnlock()
	if kind < len(s.stores) {
		if item, ok, _ := s.stores[kind].GetByKey(key); ok {
			return item.(client.Object)
		}
	}
	return nil
}
