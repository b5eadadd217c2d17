package feed

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/kit/fleet"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// rootRetry is the time between looks for a root that does not exist.
const rootRetry = 3 * time.Second

// followRoots follows the installer's record. The channel is closed once that was read.
func (f *Feed) followRoots(ctx context.Context, group *errgroup.Group) <-chan struct{} {
	read := make(chan struct{})
	markRead := sync.OnceFunc(func() { close(read) })
	group.Go(func() error {
		return kcpapi.Follow(ctx, f.KCP, paths.RootsConfigMap(nil), func(roots *corev1.ConfigMap, exists bool) {
			if !exists {
				log.FromContext(ctx).Error(nil, "The ConfigMap of roots was deleted. Known roots stay in force; run `souk install` to restore it")
				return
			}
			f.Catalog.SetRoots(paths.RootsOf(roots))
			markRead()
		})
	})
	return read
}

// watchRoots is for a service in place, which has no such record, but an admin's credentials.
// It resolves each root itself, and watches the Workspace objects there, whatever the root binds.
func (f *Feed) watchRoots(ctx context.Context, group *errgroup.Group) (read []<-chan struct{}) {
	var (
		mu    sync.Mutex
		roots = map[logicalcluster.Name]logicalcluster.Path{}
	)
	for _, path := range f.roots {
		done := make(chan struct{})
		markRead := sync.OnceFunc(func() { close(done) })
		read = append(read, done)
		group.Go(func() error {
			var cluster logicalcluster.Name
			_ = wait.PollUntilContextCancel(ctx, rootRetry, true, func(ctx context.Context) (found bool, err error) {
				if cluster, err = kcpapi.Route(ctx, f.KCP, path); kcpapi.IsAbsent(err) {
					markRead()
				} else if err != nil {
					log.FromContext(ctx).Error(err, "Cannot resolve a root yet")
				}
				return err == nil, nil
			})
			if cluster.Empty() {
				return nil
			}
			return fleet.Mirror(ctx, kcpapi.InWorkspace(f.KCP, cluster.Path()), f.inRoots, func() {
				mu.Lock()
				defer mu.Unlock()
				roots[cluster] = path
				f.Catalog.SetRoots(maps.Clone(roots))
				f.Catalog.SetWatched(cluster)
				markRead()
			})
		})
	}
	return read
}
