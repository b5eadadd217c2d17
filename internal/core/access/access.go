// Package access compares an export's permission claims with what a workspace grants, by the rules that kcp enforces. It does no I/O.
//
// Those rules are not what a claim seems to say:
//
//   - A list or watch across all workspaces shows every object that an accepted claim matches, whatever its verbs.
//   - Any other request needs a verb that both the export and the binding name. They are compared as text, so "*" equals only "*".
//   - Only the binding's label selector limits the objects. The export's is a suggestion, and a resourceSelector limits nothing.
//   - A binding keeps what it accepted, so a provider can drop a claim or a verb, and take it up again without asking.
package access

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// Requests describes claims that no binding has answered. Here and below, terms are those of the export's Offering.
func Requests(claims []marketplace.PermissionClaim, terms ...marketplace.ClaimTerms) []marketplace.ClaimStatus {
	var all []marketplace.ClaimStatus
	for _, claim := range claims {
		said := TermsOf(claim.ClaimReference, terms)
		all = append(all, marketplace.ClaimStatus{
			ClaimReference: claim.ClaimReference, Reason: said.Reason, Optional: said.Optional, Requested: accessOf(claim.ClaimReference, claim.Verbs, claim.Labels()),
		})
	}
	return all
}

// TermsOf returns what a provider says about a claim. Where it says nothing, the claim is required.
func TermsOf(claim marketplace.ClaimReference, terms []marketplace.ClaimTerms) marketplace.ClaimTerms {
	for _, said := range terms {
		if said.Group == claim.Group && said.Resource == claim.Resource {
			return said
		}
	}
	return marketplace.ClaimTerms{}
}

// Compare describes an export's claims, and then those that only the binding still has. The binding is one of the workspace's.
func Compare(claims []marketplace.PermissionClaim, binding *kcpapi.Binding, workspace []*kcpapi.Binding, terms ...marketplace.ClaimTerms) []marketplace.ClaimStatus {
	all := Requests(claims, terms...)
	for i, claim := range claims {
		all[i].Open = isOpen(claim, binding, all[i].Optional)
		_, all[i].Withheld = binding.Choice(claim.ClaimReference)
		switch answer, answered := binding.Answer(claim.ClaimReference); {
		case answer.Accepted:
			describeGrant(&all[i], claim, answer, binding, workspace)
		case answered:
			all[i].Message = "This workspace has rejected the claim."
		case all[i].Withheld:
			all[i].Message = "This workspace has rejected or narrowed an earlier claim on this resource."
		}
	}
	for _, answer := range binding.Claims {
		if answer.Accepted && !slices.ContainsFunc(claims, func(c marketplace.PermissionClaim) bool { return c.ClaimReference == answer.ClaimReference }) {
			grant := grantOf(answer)
			grant.Message = "The provider no longer asks for this, but can use it again without asking."
			all = append(all, grant)
		}
	}
	return all
}

// Grants describes what a binding has accepted, for a caller who cannot read its export.
func Grants(binding *kcpapi.Binding) []marketplace.ClaimStatus {
	var all []marketplace.ClaimStatus
	for _, answer := range binding.Claims {
		if answer.Accepted {
			all = append(all, grantOf(answer))
		}
	}
	return all
}

// Unaccepted returns the claims that are open: they go beyond what a binding grants, and the workspace has not settled for less.
func Unaccepted(claims []marketplace.PermissionClaim, binding *kcpapi.Binding, terms ...marketplace.ClaimTerms) []marketplace.ClaimReference {
	var open []marketplace.ClaimReference
	for _, claim := range claims {
		if isOpen(claim, binding, TermsOf(claim.ClaimReference, terms).Optional) {
			open = append(open, claim.ClaimReference)
		}
	}
	return open
}

func isOpen(claim marketplace.PermissionClaim, binding *kcpapi.Binding, optional bool) bool {
	answer, answered := binding.Answer(claim.ClaimReference)
	if !answer.Accepted {
		return !answered || !optional
	}
	return len(refusedVerbs(claim, answer)) > 0 || (!answer.OwnSelector && !includes(answer.Selector, claim.Labels())) || !isRepeated(claim, answer, binding)
}

// isRepeated is false where kcp v0.26 shows the provider nothing, as the binding does not repeat the export's resourceSelector.
func isRepeated(claim marketplace.PermissionClaim, answer kcpapi.ClaimDecision, binding *kcpapi.Binding) bool {
	return binding.Version != kcpapi.V1alpha1 || slices.Equal(claim.ResourceSelector, answer.ResourceSelector)
}

func grantOf(answer kcpapi.ClaimDecision) marketplace.ClaimStatus {
	return marketplace.ClaimStatus{ClaimReference: answer.ClaimReference, Granted: accessOf(answer.ClaimReference, answer.Verbs, answer.Selector), Applied: answer.Applied}
}

func accessOf(ref marketplace.ClaimReference, verbs []string, selector *metav1.LabelSelector) *marketplace.ClaimAccess {
	return &marketplace.ClaimAccess{Verbs: withImplied(ref, verbs), Selector: selector}
}

func describeGrant(status *marketplace.ClaimStatus, claim marketplace.PermissionClaim, answer kcpapi.ClaimDecision, binding *kcpapi.Binding, workspace []*kcpapi.Binding) {
	status.Granted, status.Applied = grantOf(answer).Granted, answer.Applied
	var notes []string
	note := func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }

	switch refused := refusedVerbs(claim, answer); {
	case len(refused) > 0 && slices.Contains(answer.Verbs, anyVerb):
		note("kcp refuses %s, as it allows only the verbs that both the export and the binding name.", verbList(refused))
	case len(refused) > 0:
		note("The provider also asks for %s.", verbList(refused))
	}
	if unused := unusedVerbs(claim, answer); len(unused) > 0 {
		note("The provider does not ask for %s now, but needs no new consent for that.", verbList(unused))
	}
	switch narrower := !includes(answer.Selector, claim.Labels()); {
	case narrower && answer.OwnSelector:
		note("This workspace has narrowed the claim to fewer objects than the provider asks for.")
	case narrower:
		note("The provider asks for objects beyond those that are granted.")
	case !includes(claim.Labels(), answer.Selector):
		note("The provider asks for fewer objects, but can reach all that are granted.")
	}

	switch {
	case !isRepeated(claim, answer, binding):
		note("The claim's resourceSelector has changed, so kcp shows the provider nothing until it is accepted again.")
	case !IsServed(claim.ClaimReference, workspace):
		note("The claim yields nothing, as no API in this workspace has that resource under the claim's identityHash.")
	default:
		status.EffectiveVerbs = allowedVerbs(claim, answer)
	}
	if !answer.Applied && binding.ClaimsError != "" {
		note("kcp has not applied the claim.")
	}
	status.Message = strings.Join(notes, " ")
}

// builtInGroups are served in every workspace. kcp grants a claim on one of them whatever identityHash it has.
var builtInGroups = []string{
	"", "admissionregistration.k8s.io", "apiextensions.k8s.io", "apis.kcp.io", "authorization.k8s.io", "certificates.k8s.io",
	"coordination.k8s.io", "core.kcp.io", "events.k8s.io", "rbac.authorization.k8s.io",
}

// IsBuiltIn reports whether a claim is on something that no export serves.
func IsBuiltIn(ref marketplace.ClaimReference) bool {
	return ref.IdentityHash == "" || slices.Contains(builtInGroups, ref.Group)
}

// IsServed reports whether a workspace has the API that a claim is on.
func IsServed(ref marketplace.ClaimReference, workspace []*kcpapi.Binding) bool {
	return IsBuiltIn(ref) || slices.ContainsFunc(workspace, func(b *kcpapi.Binding) bool {
		return b.Identity == ref.IdentityHash && slices.Contains(b.Resources, ref.GroupResource())
	})
}
