package modules

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// watchBindings names the modules that lose a binding in the platform workspace, which has a marketplace like any tenant's.
func (s *steps) watchBindings(ctx context.Context, enqueue func(module string)) {
	go func() {
		err := kcpapi.FollowLabelled(ctx, s.platform.Config, s.platform.Version.NewBinding(), metav1.NamespaceAll, labels.Everything(), func(obj client.Object, exists bool) {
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
