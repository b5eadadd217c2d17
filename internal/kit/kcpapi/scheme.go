// Package kcpapi hides the differences between the kcp versions that Souk
// runs on, and holds what every client of kcp needs.
package kcpapi

import (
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

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
)

var (
	// Scheme knows the kinds of kcp that Souk reads or writes, the core's, and those of Register.
	Scheme = runtime.NewScheme()

	// Mapper maps those kinds to resources without discovery. Discovery would
	// cost two calls per workspace, and fail while a shard is down.
	Mapper = meta.NewDefaultRESTMapper(nil)
)

func init() {
	builder := runtime.NewSchemeBuilder(
		apisv1alpha1.AddToScheme, apisv1alpha2.AddToScheme, kcpcorev1alpha1.AddToScheme, tenancyv1alpha1.AddToScheme,
		authorizationv1.AddToScheme, corev1.AddToScheme, rbacv1.AddToScheme, lookup.AddToScheme,
	)
	utilruntime.Must(builder.AddToScheme(Scheme))

	mapKinds(meta.RESTScopeRoot, apisv1alpha1.SchemeGroupVersion, "APIBinding", "APIExport", "APIExportEndpointSlice", "APIResourceSchema")
	mapKinds(meta.RESTScopeRoot, apisv1alpha2.SchemeGroupVersion, "APIBinding", "APIExport")
	mapKinds(meta.RESTScopeRoot, kcpcorev1alpha1.SchemeGroupVersion, "LogicalCluster")
	mapKinds(meta.RESTScopeRoot, tenancyv1alpha1.SchemeGroupVersion, "Workspace", "WorkspaceType")
	mapKinds(meta.RESTScopeRoot, admissionregistrationv1.SchemeGroupVersion, "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
	mapKinds(meta.RESTScopeRoot, authorizationv1.SchemeGroupVersion, "SelfSubjectAccessReview", "SubjectAccessReview")
	mapKinds(meta.RESTScopeRoot, schema.GroupVersion{Group: "apiextensions.k8s.io", Version: "v1"}, "CustomResourceDefinition")
	mapKinds(meta.RESTScopeRoot, rbacv1.SchemeGroupVersion, "ClusterRole", "ClusterRoleBinding")
	mapKinds(meta.RESTScopeNamespace, rbacv1.SchemeGroupVersion, "Role", "RoleBinding")
	mapKinds(meta.RESTScopeRoot, corev1.SchemeGroupVersion, "Namespace")
	mapKinds(meta.RESTScopeNamespace, corev1.SchemeGroupVersion, "ConfigMap", "Secret", "ServiceAccount")
	mapKinds(meta.RESTScopeNamespace, lookup.GroupVersion, "ClientConfig", "ClusterConfig", "TenantConfig")
	Register(marketplace.AddToScheme, marketplace.GroupVersion, "MarketplaceEntry", "Offering", "ProviderMetadata")
	Register(modules.AddToScheme, modules.GroupVersion, "ModuleDefinition")
	// Its plural would be guessed wrong.
	Mapper.AddSpecific(modules.GroupVersion.WithKind("ModuleSettings"), modules.GroupVersion.WithResource("modulesettings"), modules.GroupVersion.WithResource("modulesetting"), meta.RESTScopeRoot)
}

// Register adds a module's cluster-scoped kinds to Scheme and Mapper. Call it from an init function.
func Register(addToScheme func(*runtime.Scheme) error, gv schema.GroupVersion, kinds ...string) {
	utilruntime.Must(addToScheme(Scheme))
	mapKinds(meta.RESTScopeRoot, gv, kinds...)
}

// MapNamespaced adds the namespaced kinds of a module that has called Register.
func MapNamespaced(gv schema.GroupVersion, kinds ...string) {
	mapKinds(meta.RESTScopeNamespace, gv, kinds...)
}

func mapKinds(scope meta.RESTScope, gv schema.GroupVersion, kinds ...string) {
	for _, kind := range kinds {
		Mapper.Add(gv.WithKind(kind), scope)
	}
}
