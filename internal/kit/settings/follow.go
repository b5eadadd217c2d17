package settings

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/souk-project/souk/internal/kit/follow"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/kit/service"
)

// Add reads the ConfigMap once, so that the binary never acts on defaults that
// the operator has changed. The manager then follows it, and calls changed after each change.
func (l *Live[T, P]) Add(ctx context.Context, mgr manager.Manager, changed func()) error {
	if err := l.reset(); err != nil {
		return err
	}
	namespace, name, _ := strings.Cut(l.configMap, "/")
	if namespace == "" || name == "" {
		return fmt.Errorf("--settings-configmap: %q is not of the form NAMESPACE/NAME", l.configMap)
	}
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	logger := log.FromContext(ctx).WithValues("configMap", l.configMap)

	config, err := l.read(ctx, configMap)
	if l.kubeconfig == "" && (config == nil || apierrors.IsForbidden(err)) {
		logger.Info("Running on flags alone, as there is no --settings-kubeconfig, and no pod's account that may read the module's settings")
		return nil
	} else if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("--settings-kubeconfig: %w", err)
	}
	l.update(logger, configMap.Data)

	return mgr.Add(service.InEveryReplica(func(ctx context.Context) error {
		return follow.Object(ctx, config, configMap, func(configMap *corev1.ConfigMap, exists bool) {
			if !exists {
				configMap = &corev1.ConfigMap{}
			}
			if l.update(logger, configMap.Data) {
				changed()
			}
		})
	}))
}

func (l *Live[T, P]) read(ctx context.Context, configMap *corev1.ConfigMap) (*rest.Config, error) {
	config, err := rest.InClusterConfig()
	if l.kubeconfig != "" {
		config, err = clientcmd.BuildConfigFromFlags("", l.kubeconfig)
	}
	if err != nil {
		return nil, err
	}
	return config, kcpclient.Get(ctx, config, configMap)
}
