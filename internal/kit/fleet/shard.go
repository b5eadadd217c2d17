package fleet

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// shard is one endpoint of the export.
type shard struct {
	fleet  *Fleet
	url    string
	config *rest.Config
	http   *http.Client
	// exportCluster and exportName identify the export, as the URL does.
	exportCluster logicalcluster.Name
	exportName    string
	// mirrors has that of APIBindings first.
	mirrors []*mirror
	// joined is closed by the first member.
	joined     chan struct{}
	markJoined func()
	stop       func()

	// The fleet's mutex guards the rest.
	members map[logicalcluster.Name]*kcpapi.Binding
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
		config:        rest.CopyConfig(f.source.Config),
		exportCluster: logicalcluster.Name(path.Base(dir)),
		exportName:    name,
		joined:        make(chan struct{}),
		members:       map[logicalcluster.Name]*kcpapi.Binding{},
	}
	s.config.Host = url
	s.markJoined = sync.OnceFunc(func() { close(s.joined) })
	bindings := Watch(f.opts.Version.NewBinding(), func(obj client.Object) { KeepAnnotations(obj) }, s.onBinding)
	for _, kind := range append([]Kind{bindings}, f.opts.Kinds...) {
		s.mirrors = append(s.mirrors, newMirror(kind))
	}
	var err error
	s.http, err = rest.HTTPClientFor(s.config)
	return s, err
}

func (s *shard) start(ctx context.Context, group *errgroup.Group) {
	log.FromContext(ctx).Info("Following a shard", "shard", s.url)
	ctx, cancel := context.WithCancel(ctx)
	running, ctx := errgroup.WithContext(ctx)
	s.stop = func() {
		cancel()
		_ = running.Wait()
	}
	config := kcpapi.InWorkspace(s.config, logicalcluster.Wildcard)
	watching := &http.Client{Transport: observed{s.http.Transport, s.fleet.source.label()}}
	running.Go(func() error {
		s.fill(ctx, func(mirrors []*mirror) bool {
			var filled []<-chan struct{}
			for _, m := range mirrors {
				running.Go(func() error { return m.run(ctx, config, watching) })
				filled = append(filled, m.filled)
			}
			return AwaitAll(ctx, filled...)
		})
		return nil
	})
	group.Go(func() error {
		if err := running.Wait(); err != nil {
			return fmt.Errorf("follow shard %s: %w", s.url, err)
		}
		return nil
	})
}

// fill starts the watches, and publishes the members once they have caught up.
//
// All but the APIBindings wait for a first member, as kcp answers 404 for an
// export's kinds on a shard where nobody binds it.
func (s *shard) fill(ctx context.Context, watch func([]*mirror) (delivered bool)) {
	f := s.fleet
	if !watch(s.mirrors[:1]) {
		return
	}
	f.mu.Lock()
	s.synced = len(s.members) == 0
	f.mu.Unlock()
	f.poke()

	if !AwaitAll(ctx, s.joined) || !watch(s.mirrors[1:]) {
		return
	}
	f.mu.Lock()
	s.live, s.synced = true, true
	for cluster := range s.members {
		f.publish(cluster)
	}
	f.mu.Unlock()
	f.poke()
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
	case binding != nil && binding.Bound && (!binding.Deleting || f.opts.UntilUnbound) && binding.ExportCluster == s.exportCluster && binding.ExportName == s.exportName:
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
	for i, m := range s.mirrors {
		for _, obj := range m.list() {
			owner, exists := m, false
			for _, other := range others {
				if current := other.mirrors[i].get(keyOf(obj)); current != nil {
					owner, obj, exists = other.mirrors[i], current, true
				}
			}
			owner.kind.handle(obj, exists)
		}
	}
}
