package feed

import (
	"context"
	"errors"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/follow"
)

// roots follows the installer's record of the workspaces that confirmed paths start from.
type roots struct {
	config  *rest.Config
	catalog *catalog.Catalog
	synced  chan struct{}
}

func (r *roots) Start(ctx context.Context) error {
	markSynced := sync.OnceFunc(func() { close(r.synced) })
	return follow.Object(ctx, r.config, paths.RootsConfigMap(nil), func(record *corev1.ConfigMap, exists bool) {
		if !exists {
			log.FromContext(ctx).Error(nil, "The ConfigMap of roots was deleted. Known roots stay in force; run `souk install` to restore it")
			return
		}
		r.catalog.SetRoots(paths.RootsOf(record))
		markSynced()
	})
}

func (r *roots) Synced() <-chan struct{} { return r.synced }

func (r *roots) Ready() error {
	if await.IsClosed(r.synced) {
		return nil
	}
	return errors.New("workspace paths have not been read; `souk install` records them in ConfigMap souk-system/souk-roots")
}
