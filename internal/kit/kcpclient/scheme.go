package kcpclient

import (
	"slices"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	apisv1alpha2 "github.com/kcp-dev/sdk/apis/apis/v1alpha2"
	kcpcorev1alpha1 "github.com/kcp-dev/sdk/apis/core/v1alpha1"
	tenancyv1alpha1 "github.com/kcp-dev/sdk/apis/tenancy/v1alpha1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
)

// Group names the kinds of one API group and version that a client may use.
type Group struct {
	Version     schema.GroupVersion
	AddToScheme func(*runtime.Scheme) error
	// ClusterScoped and Namespaced are the names of the kinds.
	ClusterScoped, Namespaced []string
}

// Scheme knows the Go types and the resources of some kinds. It never changes.
type Scheme struct {
	*runtime.Scheme
	// Mapper needs no discovery, which would cost two calls per workspace, and fail while a shard is down.
	Mapper meta.RESTMapper
	groups []Group
}

// Core has the kinds of kcp that Souk uses, and those of Souk's core.
var Core = new(Scheme).With(
	Group{apisv1alpha1.SchemeGroupVersion, apisv1alpha1.AddToScheme, []string{"APIBinding", "APIExport", "APIExportEndpointSlice", "APIResourceSchema"}, nil},
	Group{apisv1alpha2.SchemeGroupVersion, apisv1alpha2.AddToScheme, []string{"APIBinding", "APIExport"}, nil},
	Group{kcpcorev1alpha1.SchemeGroupVersion, kcpcorev1alpha1.AddToScheme, []string{"LogicalCluster", "Shard"}, nil},
	Group{tenancyv1alpha1.SchemeGroupVersion, tenancyv1alpha1.AddToScheme, []string{"Workspace", "WorkspaceType"}, nil},
	Group{admissionregistrationv1.SchemeGroupVersion, nil, []string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"}, nil},
	Group{authorizationv1.SchemeGroupVersion, authorizationv1.AddToScheme, []string{"SelfSubjectAccessReview", "SubjectAccessReview"}, nil},
	Group{schema.GroupVersion{Group: "apiextensions.k8s.io", Version: "v1"}, nil, []string{"CustomResourceDefinition"}, nil},
	Group{rbacv1.SchemeGroupVersion, rbacv1.AddToScheme, []string{"ClusterRole", "ClusterRoleBinding"}, []string{"Role", "RoleBinding"}},
	Group{corev1.SchemeGroupVersion, corev1.AddToScheme, []string{"Namespace"}, []string{"ConfigMap", "Secret", "Service", "ServiceAccount"}},
	Group{lookup.GroupVersion, lookup.AddToScheme, nil, []string{"ClientConfig", "ClusterConfig", "LoginConfig", "Suspension", "TenantConfig"}},
	Group{marketplace.GroupVersion, marketplace.AddToScheme, []string{"AccessRequest", "ConsumerRequest", "MarketplaceEntry", "Offering", "ProviderMetadata"}, nil},
	Group{modules.GroupVersion, modules.AddToScheme, []string{"ModuleDefinition"}, nil},
)

// With returns a scheme that also has the given groups. A group without AddToScheme has no Go types.
func (s *Scheme) With(groups ...Group) *Scheme {
	mapper := meta.NewDefaultRESTMapper(nil)
	next := &Scheme{Scheme: runtime.NewScheme(), Mapper: mapper, groups: slices.Concat(s.groups, groups)}
	for _, group := range next.groups {
		if group.AddToScheme != nil {
			utilruntime.Must(group.AddToScheme(next.Scheme))
		}
		for _, kind := range group.ClusterScoped {
			mapper.Add(group.Version.WithKind(kind), meta.RESTScopeRoot)
		}
		for _, kind := range group.Namespaced {
			mapper.Add(group.Version.WithKind(kind), meta.RESTScopeNamespace)
		}
	}
	// The mapper would guess this plural wrong.
	mapper.AddSpecific(modules.GroupVersion.WithKind("ModuleSettings"), modules.GroupVersion.WithResource("modulesettings"), modules.GroupVersion.WithResource("modulesetting"), meta.RESTScopeRoot)
	return next
}

// NewClient returns an uncached client for the scheme's kinds.
func (s *Scheme) NewClient(cfg *rest.Config) (client.Client, error) {
	return client.New(cfg, client.Options{Scheme: s.Scheme, Mapper: s.Mapper})
}
