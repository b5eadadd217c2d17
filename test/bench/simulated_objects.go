package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	apisv1alpha2 "github.com/kcp-dev/sdk/apis/apis/v1alpha2"
	conditionsv1alpha1 "github.com/kcp-dev/sdk/apis/third_party/conditions/apis/conditions/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/souk-project/souk/internal/core/paths"
)

var longAgo = metav1.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// managedFields has the size of what kcp keeps on an APIBinding.
var managedFields = []metav1.ManagedFieldsEntry{{Manager: "kcp", Operation: "Update", FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1(`{"f:` + strings.Repeat("x", 1000) + `":{}}`)}}

func storedIn(cluster logicalcluster.Name, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: name, UID: uuid.NewUUID(), Generation: 1, CreationTimestamp: longAgo, ManagedFields: managedFields,
		Annotations: map[string]string{logicalcluster.AnnotationKey: cluster.String()},
	}
}

func conditionsOf(kinds ...conditionsv1alpha1.ConditionType) (all conditionsv1alpha1.Conditions) {
	for _, kind := range kinds {
		all = append(all, conditionsv1alpha1.Condition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: longAgo})
	}
	return all
}

func claimOn(resource schema.GroupResource, verbs ...string) apisv1alpha2.PermissionClaim {
	return apisv1alpha2.PermissionClaim{GroupResource: apisv1alpha2.GroupResource{Group: resource.Group, Resource: resource.Resource}, Verbs: verbs}
}

func schemaName(i int) string { return "v1.widgets." + exportName(i) }

// simulatedExport has one kind and one claim.
func simulatedExport(i int) *apisv1alpha2.APIExport {
	export := &apisv1alpha2.APIExport{
		ObjectMeta: storedIn(providerCluster(i), exportName(i)),
		Spec: apisv1alpha2.APIExportSpec{
			Resources:        []apisv1alpha2.ResourceSchema{{Group: exportName(i), Name: "widgets", Schema: schemaName(i)}},
			PermissionClaims: []apisv1alpha2.PermissionClaim{claimOn(schema.GroupResource{Resource: "secrets"}, "get", "list", "watch")},
		},
		Status: apisv1alpha2.APIExportStatus{IdentityHash: prose(i, 64), Conditions: conditionsOf(apisv1alpha2.APIExportIdentityValid)},
	}
	export.Annotations["kcp.io/path"] = paths.ProvidersRoot.Join(providerCluster(i).String()).String()
	return export
}

func simulatedSchema(i int) client.Object {
	return &apisv1alpha1.APIResourceSchema{ObjectMeta: storedIn(providerCluster(i), schemaName(i)), Spec: apisv1alpha1.APIResourceSchemaSpec{
		Group: exportName(i), Names: apiextensionsv1.CustomResourceDefinitionNames{Plural: "widgets", Kind: "Widget"}, Scope: apiextensionsv1.NamespaceScoped,
		Versions: []apisv1alpha1.APIResourceVersion{{Name: "v1", Served: true, Schema: runtime.RawExtension{Raw: fmt.Appendf(nil, `{"description":%q}`, prose(i, 5000))}}},
	}}
}

// simulatedBinding is Bound, and accepts all claims.
func simulatedBinding(cluster logicalcluster.Name, export *apisv1alpha2.APIExport) client.Object {
	b := &apisv1alpha2.APIBinding{
		ObjectMeta: storedIn(cluster, export.Name),
		Spec:       apisv1alpha2.APIBindingSpec{Reference: apisv1alpha2.BindingReference{Export: &apisv1alpha2.ExportBindingReference{Path: export.Annotations["kcp.io/path"], Name: export.Name}}},
		Status: apisv1alpha2.APIBindingStatus{
			Phase: apisv1alpha2.APIBindingPhaseBound, APIExportClusterName: logicalcluster.From(export).String(), ExportPermissionClaims: export.Spec.PermissionClaims,
			Conditions: conditionsOf("Ready", apisv1alpha2.APIExportValid, apisv1alpha2.BindingUpToDate, apisv1alpha2.InitialBindingCompleted, apisv1alpha2.PermissionClaimsApplied, apisv1alpha2.PermissionClaimsValid),
		},
	}
	b.Finalizers, b.Labels = []string{"apis.kcp.io/apibinding-finalizer"}, map[string]string{apisv1alpha1.InternalAPIBindingExportLabelKey: strings.Repeat("x", 38)}
	for _, claim := range export.Spec.PermissionClaims {
		scoped := apisv1alpha2.ScopedPermissionClaim{PermissionClaim: claim, Selector: apisv1alpha2.PermissionClaimSelector{MatchAll: true}}
		b.Spec.PermissionClaims = append(b.Spec.PermissionClaims, apisv1alpha2.AcceptablePermissionClaim{ScopedPermissionClaim: scoped, State: apisv1alpha2.ClaimAccepted})
		b.Status.AppliedPermissionClaims = append(b.Status.AppliedPermissionClaims, scoped)
	}
	for _, r := range export.Spec.Resources {
		b.Status.BoundResources = append(b.Status.BoundResources, apisv1alpha2.BoundAPIResource{
			Group: r.Group, Resource: r.Name, StorageVersions: []string{"v1"}, Schema: apisv1alpha2.BoundAPIResourceSchema{Name: r.Schema, UID: string(export.UID), IdentityHash: export.Status.IdentityHash},
		})
	}
	return b
}
