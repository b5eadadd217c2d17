package kcpapi

import (
	"context"
	"slices"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	apisv1alpha2 "github.com/kcp-dev/sdk/apis/apis/v1alpha2"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
)

// BindingTo returns an APIBinding to an export that accepts exactly its claims.
// The path may be a logical cluster's name. In v1alpha2, a claim with a
// resourceSelector is accepted for all objects, which is what kcp would enforce anyway.
func (v Version) BindingTo(name, path string, export *marketplace.APIExport) client.Object {
	binding := v.NewBinding()
	binding.SetName(name)
	switch b := binding.(type) {
	case *apisv1alpha1.APIBinding:
		b.Spec.Reference.Export = &apisv1alpha1.ExportBindingReference{Path: path, Name: export.Name}
	case *apisv1alpha2.APIBinding:
		b.Spec.Reference.Export = &apisv1alpha2.ExportBindingReference{Path: path, Name: export.Name}
	}
	accept(binding, export.Spec.PermissionClaims)
	return binding
}

// AcceptIn makes an existing APIBinding accept claims.
func (v Version) AcceptIn(ctx context.Context, c client.Client, name string, claims []marketplace.PermissionClaim) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		binding := v.NewBinding()
		if err := c.Get(ctx, client.ObjectKey{Name: name}, binding); err != nil {
			return err
		}
		// A patch leaves alone the fields of kcp versions that the types here lack.
		patch := client.MergeFromWithOptions(binding.DeepCopyObject().(client.Object), client.MergeFromWithOptimisticLock{})
		accept(binding, claims)
		return c.Patch(ctx, binding, patch)
	})
}

// TakeOver gives a new APIBinding the name of an existing one, and its answers to claims.
func (v Version) TakeOver(ctx context.Context, c client.Reader, name string, next client.Object) error {
	old := v.NewBinding()
	if err := c.Get(ctx, client.ObjectKey{Name: name}, old); err != nil {
		return err
	}
	next.SetName(name)
	switch b := next.(type) {
	case *apisv1alpha1.APIBinding:
		b.Spec.PermissionClaims = old.(*apisv1alpha1.APIBinding).Spec.PermissionClaims
	case *apisv1alpha2.APIBinding:
		b.Spec.PermissionClaims = old.(*apisv1alpha2.APIBinding).Spec.PermissionClaims
	}
	return nil
}

// accept makes an APIBinding of either version accept claims, each exactly as
// asked. It leaves the answers to other claims alone.
func accept(binding client.Object, claims []marketplace.PermissionClaim) {
	for _, claim := range claims {
		switch b := binding.(type) {
		case *apisv1alpha1.APIBinding:
			b.Spec.PermissionClaims = append(slices.DeleteFunc(b.Spec.PermissionClaims, func(old apisv1alpha1.AcceptablePermissionClaim) bool {
				return referenceV1alpha1(old.PermissionClaim) == claim.ClaimReference
			}), acceptedV1alpha1(claim))
		case *apisv1alpha2.APIBinding:
			b.Spec.PermissionClaims = append(slices.DeleteFunc(b.Spec.PermissionClaims, func(old apisv1alpha2.AcceptablePermissionClaim) bool {
				return referenceV1alpha2(old.PermissionClaim) == claim.ClaimReference
			}), acceptedV1alpha2(claim))
		}
	}
}

func acceptedV1alpha1(claim marketplace.PermissionClaim) apisv1alpha1.AcceptablePermissionClaim {
	out := apisv1alpha1.AcceptablePermissionClaim{State: apisv1alpha1.ClaimAccepted}
	out.Group, out.Resource, out.IdentityHash = claim.Group, claim.Resource, claim.IdentityHash
	out.All = claim.All
	for _, selector := range claim.ResourceSelector {
		out.ResourceSelector = append(out.ResourceSelector, apisv1alpha1.ResourceSelector(selector))
	}
	return out
}

func acceptedV1alpha2(claim marketplace.PermissionClaim) apisv1alpha2.AcceptablePermissionClaim {
	out := apisv1alpha2.AcceptablePermissionClaim{State: apisv1alpha2.ClaimAccepted}
	out.Group, out.Resource, out.IdentityHash = claim.Group, claim.Resource, claim.IdentityHash
	out.Verbs = claim.Verbs
	out.Selector.MatchAll = true
	if selector := claim.DefaultSelector; selector != nil {
		out.Selector = apisv1alpha2.PermissionClaimSelector(*selector)
	}
	return out
}
