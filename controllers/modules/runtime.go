package modules

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"helm.sh/helm/v4/pkg/chart/common"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/helm"
)

// runtimeTimeout bounds each call, as Helm and discovery take no context.
const runtimeTimeout = 30 * time.Second

// runtimeCluster is where modules' workloads run.
type runtimeCluster struct {
	place
	// watchConfig has no timeout.
	watchConfig *rest.Config
	helm        helm.Cluster
	// builtInValues are the operator's, for the charts that come with Souk.
	builtInValues map[string]any
	// troubles has what was last reported of each release's workloads, by its name and namespace.
	troubles sync.Map
}

// connect returns nil if the options name no cluster. It makes no call, so that verdicts go on while the cluster is down.
func connect(opts Options) (*runtimeCluster, error) {
	var (
		config *rest.Config
		err    error
	)
	switch {
	case opts.RuntimeInCluster:
		if config, err = rest.InClusterConfig(); err != nil {
			return nil, fmt.Errorf("--runtime-in-cluster: %w", err)
		}
	case opts.RuntimeKubeconfig != "":
		if config, err = clientcmd.BuildConfigFromFlags("", opts.RuntimeKubeconfig); err != nil {
			return nil, fmt.Errorf("--runtime-kubeconfig: %w", err)
		}
	default:
		return nil, nil
	}
	config.QPS = -1
	bounded := rest.CopyConfig(config)
	bounded.Timeout = runtimeTimeout
	c, err := client.New(bounded, client.Options{})
	if err != nil {
		return nil, err
	}
	r := &runtimeCluster{place: newPlace(c, opts.RuntimeNamespaces...), watchConfig: config, helm: helm.Cluster{Config: bounded, Fetch: helm.Fetcher{Transport: http.DefaultTransport}.Fetch}}
	if opts.BuiltInValues != "" {
		if r.builtInValues, err = common.ReadValuesFile(opts.BuiltInValues); err != nil {
			return nil, fmt.Errorf("--builtin-chart-values: %w", err)
		}
	}
	return r, nil
}

// install gives a release its namespace and its credentials for kcp, and then installs it.
func (r *runtimeCluster) install(ctx context.Context, files install.Kubeconfigs, release helm.Release) error {
	if err := r.ensureNamespace(ctx, release.Namespace); err != nil {
		return err
	}
	if len(files) > 0 {
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: release.Namespace, Name: install.KubeconfigSecret(release.Name)}}
		_, err := controllerutil.CreateOrUpdate(ctx, r, secret, func() error {
			if secret.UID != "" && !hasLabels(secret, release.Labels) {
				return errors.New("it exists, and is someone else's")
			}
			secret.Labels, secret.Data = labels.Merge(secret.Labels, release.Labels), files.SecretData()
			return nil
		})
		if err != nil {
			return fmt.Errorf("write the Secret %s on the runtime cluster: %w", client.ObjectKeyFromObject(secret), err)
		}
	}
	err := r.helm.Ensure(ctx, release)
	if apierrors.IsForbidden(err) && r.namespaces[0] != metav1.NamespaceAll {
		return fmt.Errorf("%w. The controller has rights only in %s; with the chart, add others to moduleController.namespaces", err, strings.Join(r.namespaces, ", "))
	}
	return err
}

// remove uninstalls a module's releases, with their credentials, from every namespace but one.
func (r *runtimeCluster) remove(ctx context.Context, labels map[string]string, except string) error {
	for _, namespace := range r.namespaces {
		releases, err := r.helm.Find(ctx, namespace, labels)
		if err != nil {
			return fmt.Errorf("list the Helm releases on the runtime cluster: %w", err)
		}
		for _, release := range releases {
			if release.Namespace != except {
				if err := r.helm.Uninstall(ctx, release); err != nil {
					return err
				}
			}
		}
	}
	_, err := r.deleteLabelled(ctx, corev1.SchemeGroupVersion.WithKind("Secret"), labels, nil, func(secret client.Object) bool {
		return secret.GetName() == install.KubeconfigSecret(labels[modules.ModuleLabel]) && secret.GetNamespace() != except
	})
	return err
}

// clear deletes what a module's workload has made.
func (r *runtimeCluster) clear(ctx context.Context, labels map[string]string, cleanup modules.Cleanup) error {
	for _, kind := range cleanup.RuntimeKinds {
		err := await.Until(ctx, "the end of every "+kind.Kind+" on the runtime cluster", func(ctx context.Context) error {
			found, err := r.deleteLabelled(ctx, schema.FromAPIVersionAndKind(kind.APIVersion, kind.Kind), labels, cleanup.Finalizers, func(client.Object) bool { return true })
			if err == nil && found {
				return errors.New("some are still being deleted")
			}
			return await.GiveUp(err)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
