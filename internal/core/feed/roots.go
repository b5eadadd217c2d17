package feed

import (
	"context"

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
	await.FirstSync
	config  *rest.Config
	catalog *catalog.Catalog
}

func (r *roots) Start(ctx context.Context) error {
	return follow.Object(ctx, r.config, paths.RootsConfigMap(nil), func(record *corev1.ConfigMap, exists bool) {
		if !exists {
			log.FromContext(ctx).Error(nil, "The ConfigMap of roots was deleted. Known roots stay in force; run `souk install` to restore it")
			return
		}
		r.catalog.SetRoots(paths.RootsOf(record))
		r.MarkSynced()
	})
}
