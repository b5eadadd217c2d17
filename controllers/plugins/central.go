package plugins

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/kit/service"
)

const (
	installerAccount = "souk-installer"
	tokenLifetime    = time.Hour
)

// installerRoles are bound within an organization's namespace. admin gathers the other
// three, and what the cluster's own APIs add, but only where a controller manager runs.
var installerRoles = []string{"admin", "system:aggregate-to-admin", "system:aggregate-to-edit", "system:aggregate-to-view"}

// central is the runtime cluster. The controller's own credentials make namespaces and identities there, and never apply a chart.
type central struct {
	client   client.Client
	config   *rest.Config
	platform logicalcluster.Name

	identity atomic.Pointer[identity]
	// tried is closed once it has been asked for that, and changed hears of each new one.
	tried   chan struct{}
	changed func()
}

// newCentral returns nil without a kubeconfig. It makes no call, so that all else works while the cluster is down.
func newCentral(kubeconfig string, platform logicalcluster.Name, changed func()) (c *central, err error) {
	if kubeconfig == "" {
		return nil, nil
	}
	c = &central{platform: platform, tried: make(chan struct{}), changed: changed}
	if c.config, err = service.LoadConfig(kubeconfig); err != nil {
		return nil, fmt.Errorf("--runtime-kubeconfig: %w", err)
	}
	c.config.Timeout = readTimeout
	c.identity.Store(&identity{host: c.config.Host})
	kinds := kcpclient.Core.With(
		kcpclient.Group{Version: corev1.SchemeGroupVersion, Namespaced: []string{"ResourceQuota", "LimitRange"}},
		kcpclient.Group{Version: networkingv1.SchemeGroupVersion, Namespaced: []string{"NetworkPolicy"}},
	)
	c.client, err = client.New(c.config, client.Options{Scheme: scheme.Scheme, Mapper: kinds.Mapper})
	return c, err
}

// known is what tells the runtime cluster from tenants' own. It is zero if there is none.
func (c *central) known() identity {
	if c == nil {
		return identity{}
	}
	return *c.identity.Load()
}

func (c *central) follow(ctx context.Context) error {
	if c == nil {
		return nil
	}
	ask := func(ctx context.Context) {
		found, err := identify(ctx, c.config)
		if err != nil {
			log.FromContext(ctx).Error(err, "The runtime cluster does not answer")
			return
		}
		old := c.identity.Swap(&found)
		if old.uid != found.uid {
			c.changed()
		}
	}
	ask(ctx)
	close(c.tried)
	wait.UntilWithContext(ctx, ask, probeInterval)
	return nil
}

// installer returns a kubeconfig that is confined to an organization's namespace, and makes that if asked to. Else it returns nil for one that is missing.
// An empty organization stands for any.
func (c *central) installer(ctx context.Context, namespace string, org organization, create bool, confinement Confinement) ([]byte, error) {
	found, err := c.ensureNamespace(ctx, namespace, org, create)
	if found != nil && create && found.Labels[plugins.ConfinedLabel] == "true" {
		err = c.confine(ctx, namespace, confinement)
	}
	var kubeconfig []byte
	if found != nil && err == nil {
		kubeconfig, err = c.issue(ctx, namespace)
	}
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot prepare a namespace on the runtime cluster", "namespace", namespace)
		return nil, errors.New("the runtime cluster did not give the organization its namespace; the platform's operator finds the cause in the controller's log")
	}
	return kubeconfig, nil
}

func (c *central) ensureNamespace(ctx context.Context, name string, org organization, create bool) (_ *corev1.Namespace, err error) {
	var namespace corev1.Namespace
	err = c.client.Get(ctx, client.ObjectKey{Name: name}, &namespace)
	if apierrors.IsNotFound(err) && create {
		namespace.ObjectMeta = metav1.ObjectMeta{Name: name, Annotations: map[string]string{plugins.OrganizationAnnotation: org.path.String()}, Labels: map[string]string{
			modules.PlatformLabel: c.platform.String(), plugins.OrganizationLabel: org.cluster.String(), plugins.ConfinedLabel: "true", "pod-security.kubernetes.io/enforce": "baseline",
		}}
		err = c.client.Create(ctx, &namespace)
		if apierrors.IsAlreadyExists(err) {
			return c.ensureNamespace(ctx, name, org, false)
		}
	}
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	owner := namespace.Labels[plugins.OrganizationLabel]
	if namespace.Labels[modules.PlatformLabel] != c.platform.String() || owner == "" || (!org.cluster.Empty() && owner != org.cluster.String()) {
		return nil, errors.New("it exists, and its labels say that it is someone else's")
	}
	return &namespace, nil
}

func (c *central) issue(ctx context.Context, namespace string) ([]byte, error) {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: installerAccount}}
	err := c.ensure(ctx, account, func() { account.AutomountServiceAccountToken = new(false) })
	for _, role := range installerRoles {
		binding := &rbacv1.RoleBinding{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: installerAccount + ":" + role}}
		if err == nil {
			err = c.ensure(ctx, binding, func() {
				binding.RoleRef = rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role}
				binding.Subjects = []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: installerAccount}}
			})
		}
	}
	if err != nil {
		return nil, err
	}
	token := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(tokenLifetime.Seconds()))}}
	if err := c.client.SubResource("token").Create(ctx, account, token); err != nil {
		return nil, err
	}
	return c.kubeconfig(token.Status.Token)
}

func (c *central) ensure(ctx context.Context, obj client.Object, fill func()) error {
	_, err := controllerutil.CreateOrUpdate(ctx, c.client, obj, func() error {
		fill()
		return nil
	})
	if apierrors.IsConflict(err) {
		// The object exists, and the next job sees to the rest.
		return nil
	}
	// Another of the organization's jobs was faster.
	return client.IgnoreAlreadyExists(err)
}

func (c *central) kubeconfig(token string) ([]byte, error) {
	server := rest.AnonymousClientConfig(c.config)
	if err := rest.LoadTLSFiles(server); err != nil {
		return nil, err
	}
	cluster := &clientcmdapi.Cluster{Server: server.Host, TLSServerName: server.ServerName, CertificateAuthorityData: server.CAData, InsecureSkipTLSVerify: server.Insecure}
	if server.Proxy != nil {
		// That of a kubeconfig is the same for every request.
		if proxy, _ := server.Proxy(&http.Request{}); proxy != nil {
			cluster.ProxyURL = proxy.String()
		}
	}
	return clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{installerAccount: cluster},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{installerAccount: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{installerAccount: {Cluster: installerAccount, AuthInfo: installerAccount}},
		CurrentContext: installerAccount,
	})
}
