package kcpapi

import (
	"context"
	"slices"
	"strings"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	apisv1alpha2 "github.com/kcp-dev/sdk/apis/apis/v1alpha2"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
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
	SetAnswers(binding, Accepting(export.Spec.PermissionClaims))
	return binding
}

// Answer is what a workspace is to say to one claim.
type Answer struct {
	marketplace.PermissionClaim
	Rejected bool
	// OwnSelector says that the claim's DefaultSelector is the workspace's choice, and not the provider's.
	OwnSelector bool
}

// Accepting returns the answers that accept claims, each exactly as asked.
func Accepting(claims []marketplace.PermissionClaim) (answers []Answer) {
	for _, claim := range claims {
		answers = append(answers, Answer{PermissionClaim: claim})
	}
	return answers
}

// Rejection returns the answer that takes back what a decision has accepted.
func (d ClaimDecision) Rejection() Answer {
	claim := marketplace.PermissionClaim{ClaimReference: d.ClaimReference, Verbs: d.Verbs, ResourceSelector: d.ResourceSelector, All: len(d.ResourceSelector) == 0}
	if d.Selector != nil {
		claim.DefaultSelector = &marketplace.ClaimSelector{LabelSelector: *d.Selector}
	}
	return Answer{PermissionClaim: claim, Rejected: true}
}

// AnswerIn writes answers into an existing APIBinding.
func (v Version) AnswerIn(ctx context.Context, c client.Client, name string, answers []Answer) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		binding := v.NewBinding()
		if err := c.Get(ctx, client.ObjectKey{Name: name}, binding); err != nil {
			return err
		}
		// A patch leaves alone the fields of kcp versions that the types here lack.
		patch := client.MergeFromWithOptions(binding.DeepCopyObject().(client.Object), client.MergeFromWithOptimisticLock{})
		SetAnswers(binding, answers)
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
	setNarrowed(next, narrowedIn(old))
	switch b := next.(type) {
	case *apisv1alpha1.APIBinding:
		b.Spec.PermissionClaims = old.(*apisv1alpha1.APIBinding).Spec.PermissionClaims
	case *apisv1alpha2.APIBinding:
		b.Spec.PermissionClaims = old.(*apisv1alpha2.APIBinding).Spec.PermissionClaims
	}
	return nil
}

// SetAnswers puts answers into an APIBinding of either version. It leaves the answers on other resources alone.
func SetAnswers(binding client.Object, answers []Answer) {
	// A grant under another identityHash would let the provider get round a choice, by going back to that.
	isOverruled := func(old marketplace.ClaimReference) bool {
		return slices.ContainsFunc(answers, func(a Answer) bool { return (a.Rejected || a.OwnSelector) && a.GroupResource() == old.GroupResource() })
	}
	switch b := binding.(type) {
	case *apisv1alpha1.APIBinding:
		b.Spec.PermissionClaims = slices.DeleteFunc(b.Spec.PermissionClaims, func(old apisv1alpha1.AcceptablePermissionClaim) bool {
			return old.State == apisv1alpha1.ClaimAccepted && isOverruled(referenceV1alpha1(old.PermissionClaim))
		})
	case *apisv1alpha2.APIBinding:
		b.Spec.PermissionClaims = slices.DeleteFunc(b.Spec.PermissionClaims, func(old apisv1alpha2.AcceptablePermissionClaim) bool {
			return old.State == apisv1alpha2.ClaimAccepted && isOverruled(referenceV1alpha2(old.PermissionClaim))
		})
	}
	narrowed := sets.New(narrowedIn(binding)...)
	for _, answer := range answers {
		switch b := binding.(type) {
		case *apisv1alpha1.APIBinding:
			b.Spec.PermissionClaims = append(slices.DeleteFunc(b.Spec.PermissionClaims, func(old apisv1alpha1.AcceptablePermissionClaim) bool {
				return referenceV1alpha1(old.PermissionClaim) == answer.ClaimReference
			}), answerV1alpha1(answer))
		case *apisv1alpha2.APIBinding:
			b.Spec.PermissionClaims = append(slices.DeleteFunc(b.Spec.PermissionClaims, func(old apisv1alpha2.AcceptablePermissionClaim) bool {
				return referenceV1alpha2(old.PermissionClaim) == answer.ClaimReference
			}), answerV1alpha2(answer))
		}
		narrowed.Delete(answer.GroupResource().String())
		if answer.OwnSelector {
			narrowed.Insert(answer.GroupResource().String())
		}
	}
	setNarrowed(binding, sets.List(narrowed))
}

func setNarrowed(binding client.Object, resources []string) {
	annotations := labels.Merge(binding.GetAnnotations(), labels.Set{marketplace.NarrowedAnnotation: strings.Join(resources, ",")})
	if len(resources) == 0 {
		delete(annotations, marketplace.NarrowedAnnotation)
	}
	binding.SetAnnotations(annotations)
}

func answerV1alpha1(claim Answer) apisv1alpha1.AcceptablePermissionClaim {
	out := apisv1alpha1.AcceptablePermissionClaim{State: apisv1alpha1.ClaimAccepted}
	if claim.Rejected {
		out.State = apisv1alpha1.ClaimRejected
	}
	out.Group, out.Resource, out.IdentityHash = claim.Group, claim.Resource, claim.IdentityHash
	out.All = claim.All
	for _, selector := range claim.ResourceSelector {
		out.ResourceSelector = append(out.ResourceSelector, apisv1alpha1.ResourceSelector(selector))
	}
	return out
}

func answerV1alpha2(claim Answer) apisv1alpha2.AcceptablePermissionClaim {
	out := apisv1alpha2.AcceptablePermissionClaim{State: apisv1alpha2.ClaimAccepted}
	if claim.Rejected {
		out.State = apisv1alpha2.ClaimRejected
	}
	out.Group, out.Resource, out.IdentityHash = claim.Group, claim.Resource, claim.IdentityHash
	out.Verbs = claim.Verbs
	out.Selector.MatchAll = true
	if selector := claim.DefaultSelector; selector != nil {
		out.Selector = apisv1alpha2.PermissionClaimSelector(*selector)
	}
	return out
}
