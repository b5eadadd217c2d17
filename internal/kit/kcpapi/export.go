package kcpapi

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	apisv1alpha2 "github.com/kcp-dev/sdk/apis/apis/v1alpha2"
	conditionsv1alpha1 "github.com/kcp-dev/sdk/apis/third_party/conditions/apis/conditions/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
)

// ExportOf turns an APIExport of either version into the union of both.
//
// kcp's own conversion is not used: it restores verbs from an annotation, which
// on a server without v1alpha2 would let a provider understate its claims.
func ExportOf(obj client.Object) *marketplace.APIExport {
	switch export := obj.(type) {
	case *apisv1alpha1.APIExport:
		return exportOfV1alpha1(export)
	case *apisv1alpha2.APIExport:
		return exportOfV1alpha2(export)
	default:
		panic(fmt.Sprintf("%T is not an APIExport", obj))
	}
}

func exportOfV1alpha1(in *apisv1alpha1.APIExport) *marketplace.APIExport {
	out := newExport(V1alpha1, in.ObjectMeta, in.Status.IdentityHash, in.Status.Conditions)
	out.Spec.LatestResourceSchemas = in.Spec.LatestResourceSchemas
	for _, name := range in.Spec.LatestResourceSchemas {
		// A schema is named <prefix>.<resource>.<group>.
		_, rest, _ := strings.Cut(name, ".")
		resource, group, _ := strings.Cut(rest, ".")
		if group == "core" {
			group = ""
		}
		out.Spec.Resources = append(out.Spec.Resources, marketplace.ExportedResource{
			Group: group, Name: resource, Schema: name,
			Storage: marketplace.ResourceStorage{CRD: &marketplace.Marker{}},
		})
	}
	for _, claim := range in.Spec.PermissionClaims {
		out.Spec.PermissionClaims = append(out.Spec.PermissionClaims,
			unionClaim(referenceV1alpha1(claim), []string{"*"}, nil, claim.ResourceSelector))
	}
	out.Spec.Identity = identity((*apisv1alpha2.Identity)(in.Spec.Identity))
	if policy := in.Spec.MaximalPermissionPolicy; policy != nil && policy.Local != nil {
		out.Spec.MaximalPermissionPolicy = &marketplace.MaximalPermissionPolicy{Local: &marketplace.Marker{}}
	}
	for _, vw := range in.Status.VirtualWorkspaces { //nolint:staticcheck // Clients of the entry read it.
		out.Status.VirtualWorkspaces = append(out.Status.VirtualWorkspaces, marketplace.VirtualWorkspace(vw))
	}
	return out
}

func exportOfV1alpha2(in *apisv1alpha2.APIExport) *marketplace.APIExport {
	out := newExport(V1alpha2, in.ObjectMeta, in.Status.IdentityHash, in.Status.Conditions)
	for _, resource := range in.Spec.Resources {
		out.Spec.LatestResourceSchemas = append(out.Spec.LatestResourceSchemas, resource.Schema)
		out.Spec.Resources = append(out.Spec.Resources, marketplace.ExportedResource{
			Group: resource.Group, Name: resource.Name, Schema: resource.Schema, Storage: storage(resource.Storage),
		})
	}
	named := resourceSelectors(in)
	for _, claim := range in.Spec.PermissionClaims {
		ref := referenceV1alpha2(claim)
		out.Spec.PermissionClaims = append(out.Spec.PermissionClaims,
			unionClaim(ref, claim.Verbs, claim.DefaultSelector, named[ref]))
	}
	out.Spec.Identity = identity(in.Spec.Identity)
	if policy := in.Spec.MaximalPermissionPolicy; policy != nil && policy.Local != nil {
		out.Spec.MaximalPermissionPolicy = &marketplace.MaximalPermissionPolicy{Local: &marketplace.Marker{}}
	}
	for _, vw := range in.Status.VirtualWorkspaces { //nolint:staticcheck // Clients of the entry read it.
		out.Status.VirtualWorkspaces = append(out.Status.VirtualWorkspaces, marketplace.VirtualWorkspace(vw))
	}
	return out
}

func newExport(v Version, meta metav1.ObjectMeta, identityHash string, conditions conditionsv1alpha1.Conditions) *marketplace.APIExport {
	out := &marketplace.APIExport{
		TypeMeta:   metav1.TypeMeta{APIVersion: apisv1alpha1.SchemeGroupVersion.Group + "/" + string(v), Kind: "APIExport"},
		ObjectMeta: PublicMeta(meta),
		Status:     marketplace.APIExportStatus{IdentityHash: identityHash},
	}
	for _, c := range conditions {
		out.Status.Conditions = append(out.Status.Conditions, marketplace.ExportCondition{
			Type: string(c.Type), Status: string(c.Status), Severity: string(c.Severity),
			LastTransitionTime: c.LastTransitionTime, Reason: c.Reason, Message: c.Message,
		})
	}
	return out
}

// PublicMeta copies metadata without the bookkeeping of kcp and kubectl, which
// repeats the object and is of no use to a tenant.
func PublicMeta(in metav1.ObjectMeta) metav1.ObjectMeta {
	in.ManagedFields = nil
	out := *in.DeepCopy()
	maps.DeleteFunc(out.Labels, func(key, _ string) bool {
		return strings.HasPrefix(key, apisv1alpha1.APIExportPermissionClaimLabelPrefix)
	})
	maps.DeleteFunc(out.Annotations, func(key, _ string) bool {
		return key == corev1.LastAppliedConfigAnnotation || strings.HasPrefix(key, "apis.v1alpha2.kcp.io/")
	})
	return out
}

// Reusable copies an object without the metadata that only the server may set.
func Reusable(obj *unstructured.Unstructured) *unstructured.Unstructured {
	obj = obj.DeepCopy()
	for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "managedFields"} {
		unstructured.RemoveNestedField(obj.Object, "metadata", field)
	}
	return obj
}

func unionClaim(ref marketplace.ClaimReference, verbs []string, labelled *apisv1alpha2.PermissionClaimSelector, named []apisv1alpha1.ResourceSelector) marketplace.PermissionClaim {
	claim := marketplace.PermissionClaim{ClaimReference: ref, Verbs: append([]string{}, verbs...)}
	switch {
	case labelled != nil && !selectsAll(*labelled):
		claim.DefaultSelector = &marketplace.ClaimSelector{LabelSelector: labelled.LabelSelector}
	case len(named) > 0:
		claim.ResourceSelector = byName(named)
	default:
		claim.All = true
		claim.DefaultSelector = &marketplace.ClaimSelector{MatchAll: true}
	}
	return claim
}

func selectsAll(s apisv1alpha2.PermissionClaimSelector) bool {
	return s.MatchAll || len(s.MatchLabels)+len(s.MatchExpressions) == 0
}

// resourceSelectors reads what kcp kept of claims that were written as v1alpha1.
func resourceSelectors(export *apisv1alpha2.APIExport) map[marketplace.ClaimReference][]apisv1alpha1.ResourceSelector {
	var claims []apisv1alpha1.PermissionClaim
	if json.Unmarshal([]byte(export.Annotations[apisv1alpha2.PermissionClaimsV1Alpha1Annotation]), &claims) != nil {
		return nil
	}
	selectors := map[marketplace.ClaimReference][]apisv1alpha1.ResourceSelector{}
	for _, claim := range claims {
		selectors[referenceV1alpha1(claim)] = claim.ResourceSelector
	}
	return selectors
}

func referenceV1alpha1(c apisv1alpha1.PermissionClaim) marketplace.ClaimReference {
	return marketplace.ClaimReference{Group: c.Group, Resource: c.Resource, IdentityHash: c.IdentityHash}
}

func referenceV1alpha2(c apisv1alpha2.PermissionClaim) marketplace.ClaimReference {
	return marketplace.ClaimReference{Group: c.Group, Resource: c.Resource, IdentityHash: c.IdentityHash}
}

func storage(in apisv1alpha2.ResourceSchemaStorage) marketplace.ResourceStorage {
	if in.Virtual == nil {
		return marketplace.ResourceStorage{CRD: &marketplace.Marker{}}
	}
	ref := in.Virtual.Reference
	return marketplace.ResourceStorage{Virtual: &marketplace.VirtualStorage{
		Reference:    marketplace.TypedReference{APIGroup: ptr.Deref(ref.APIGroup, ""), Kind: ref.Kind, Name: ref.Name},
		IdentityHash: in.Virtual.IdentityHash,
	}}
}

func identity(in *apisv1alpha2.Identity) *marketplace.ExportIdentity {
	if in == nil || in.SecretRef == nil {
		return nil
	}
	return &marketplace.ExportIdentity{SecretRef: &marketplace.SecretReference{Name: in.SecretRef.Name, Namespace: in.SecretRef.Namespace}}
}
