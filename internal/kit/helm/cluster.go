// Package helm fetches charts, and keeps releases on a cluster, with the Helm SDK.
package helm

import (
	"context"
	"strings"

	"github.com/go-logr/logr"
	"helm.sh/helm/v4/pkg/action"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// Cluster is where releases go. They are stored as Helm's command stores them, so that it can show them.
type Cluster struct {
	Config *rest.Config
	// Fetch is called only for a chart that is about to be installed.
	Fetch func(context.Context, Source) (*chart.Chart, error)
}

// Find returns the releases that have labels, and others of any value, in one namespace or in all.
func (c Cluster) Find(ctx context.Context, namespace string, having map[string]string, alsoKeys ...string) ([]types.NamespacedName, error) {
	client, err := metadata.NewForConfig(c.Config)
	if err != nil {
		return nil, err
	}
	selector := strings.Join(append([]string{labels.Merge(having, labels.Set{"owner": "helm"}).String()}, alsoKeys...), ",")
	revisions, err := client.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, err
	}
	found := sets.New[types.NamespacedName]()
	for _, revision := range revisions.Items {
		found.Insert(types.NamespacedName{Namespace: revision.Namespace, Name: revision.Labels["name"]})
	}
	return found.UnsortedList(), nil
}

// session is the work on one release.
type session struct {
	*action.Configuration
	protector *protector
	history   history
}

// open is connect, and also reads the release's history.
func (c Cluster) open(ctx context.Context, name types.NamespacedName) (*session, error) {
	s, err := c.connect(ctx, name)
	if err != nil {
		return nil, err
	}
	return s, s.reread()
}

func (c Cluster) connect(ctx context.Context, name types.NamespacedName) (*session, error) {
	server, err := discovery.NewDiscoveryClientForConfig(c.Config)
	if err != nil {
		return nil, err
	}
	k := &protector{owner: owner(name), ctx: context.WithoutCancel(ctx), access: access{c.Config, name.Namespace, memory.NewMemCacheClient(server)}}
	if k.reader, err = newReader(c.Config, MaxDownload); err != nil {
		return nil, err
	}
	config := action.NewConfiguration(action.ConfigurationSetLogger(logr.ToSlogHandler(log.FromContext(ctx))))
	err = config.Init(k.access, name.Namespace, "secret")
	k.Interface, config.KubeClient = config.KubeClient, k
	return &session{Configuration: config, protector: k}, err
}

// access gives Helm a cluster without a kubeconfig file, or a cache on disk.
type access struct {
	config    *rest.Config
	namespace string
	discovery discovery.CachedDiscoveryInterface
}

func (a access) ToRESTConfig() (*rest.Config, error) { return rest.CopyConfig(a.config), nil }

func (a access) ToDiscoveryClient() (discovery.CachedDiscoveryInterface, error) {
	return a.discovery, nil
}

func (a access) ToRESTMapper() (meta.RESTMapper, error) {
	return restmapper.NewDeferredDiscoveryRESTMapper(a.discovery), nil
}

func (a access) ToRawKubeConfigLoader() clientcmd.ClientConfig {
	return clientcmd.NewDefaultClientConfig(clientcmdapi.Config{}, &clientcmd.ConfigOverrides{Context: clientcmdapi.Context{Namespace: a.namespace}})
}
