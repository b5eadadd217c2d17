package modules

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/souk-project/souk/internal/kit/follow"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// watchBindings names the modules that lose a binding in the platform workspace, which has a marketplace like any tenant's.
func (s *steps) watchBindings(ctx context.Context, enqueue func(module string)) {
	go func() {
		err := follow.Kind(ctx, s.platform.Config, s.platform.Version.NewBinding(), follow.Options{}, func(obj client.Object, exists bool) {
			if !exists {
				for _, module := range kcpapi.BindingOf(obj).NeededBy {
					enqueue(module)
				}
			}
		})
		if err != nil {
			log.FromContext(ctx).Error(err, "Cannot watch the platform workspace's APIBindings")
		}
	}()
}
