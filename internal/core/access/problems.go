package access

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// Problem is something wrong with claims, as a condition's reason and message.
type Problem struct {
	Reason, Message string
}

// Unapplied returns the export's claims that a binding accepts, and that kcp has not applied yet.
func Unapplied(claims []marketplace.PermissionClaim, binding *kcpapi.Binding) []marketplace.ClaimReference {
	var waiting []marketplace.ClaimReference
	for _, claim := range claims {
		if answer, _ := binding.Answer(claim.ClaimReference); answer.Accepted && !answer.Applied {
			waiting = append(waiting, claim.ClaimReference)
		}
	}
	return waiting
}

// Lingering returns the claims that a binding rejects, and that kcp still applies.
func Lingering(binding *kcpapi.Binding) (claims []marketplace.ClaimReference) {
	for _, answer := range binding.Claims {
		if !answer.Accepted && answer.Applied {
			claims = append(claims, answer.ClaimReference)
		}
	}
	return claims
}

// ReportedBy names the claims of a binding that kcp reports as not applied or as invalid. It is zero if there are none.
func ReportedBy(claims []marketplace.PermissionClaim, binding *kcpapi.Binding) Problem {
	if failed := Unapplied(claims, binding); len(failed) > 0 && binding.ClaimsError != "" {
		return Problem{marketplace.ReasonClaimNotApplied, fmt.Sprintf("kcp cannot apply the claim on %s, so the provider may not work. kcp says: %s", Names(failed), binding.ClaimsError)}
	}
	// kcp's own message lists these in a random order, and would rewrite the entry each time.
	var differing []marketplace.ClaimReference
	for _, answer := range binding.Claims {
		if answer.Accepted && !slices.ContainsFunc(claims, func(claim marketplace.PermissionClaim) bool { return isSame(claim, answer) }) {
			differing = append(differing, answer.ClaimReference)
		}
	}
	if len(differing) > 0 && binding.ClaimsInvalid {
		return Problem{marketplace.ReasonClaimInvalid, fmt.Sprintf("kcp reports the claim on %s as invalid, as the APIBinding accepted something else than the provider now asks for.", Names(differing))}
	}
	return Problem{}
}

func isSame(claim marketplace.PermissionClaim, answer kcpapi.ClaimDecision) bool {
	return claim.ClaimReference == answer.ClaimReference && (answer.OwnSelector || equality.Semantic.DeepEqual(claim.Labels(), answer.Selector)) &&
		len(without(claim.Verbs, answer.Verbs))+len(without(answer.Verbs, claim.Verbs)) == 0
}

// Misleading tells a provider where its claims do not do what they seem to.
func Misleading(claims []marketplace.PermissionClaim) []Problem {
	var problems []Problem
	for _, claim := range claims {
		add := func(reason, format string, args ...any) {
			problems = append(problems, Problem{reason, fmt.Sprintf("The claim on %s ", claim.GroupResource()) + fmt.Sprintf(format, args...)})
		}
		if len(claim.ResourceSelector) > 0 {
			add(marketplace.ReasonSelectorIgnored, "has a resourceSelector, which has no effect, so tenants are asked for all objects. Select by label with defaultSelector instead.")
		}
		if _, valid := requirementsByKey(claim.Labels()); !valid {
			add(marketplace.ReasonSelectorInvalid, "has a defaultSelector that is not a valid label selector, so it matches nothing. Correct it.")
		}
		if unknown := without(claim.Verbs, knownVerbs); len(unknown) > 0 {
			add(marketplace.ReasonUnknownVerb, "has %s, which no request uses. Choose from %s.", verbList(unknown), strings.Join(knownVerbs, ", "))
		}
		reads := slices.ContainsFunc(claim.Verbs, func(verb string) bool { return verb == anyVerb || slices.Contains(readVerbs, verb) })
		if !reads && len(impliedVerbs(claim.ClaimReference)) > 0 {
			add(marketplace.ReasonReadImplied, "has no verb for reading, but kcp lets you list and watch every object that it matches, and tenants are told so. Add those two verbs, and use defaultSelector to match fewer objects.")
		}
	}
	return problems
}

// Unclaimed returns the resources that terms speak of, and that no claim is on.
func Unclaimed(claims []marketplace.PermissionClaim, terms []marketplace.ClaimTerms) (unclaimed []marketplace.ClaimReference) {
	for _, said := range terms {
		if !slices.ContainsFunc(claims, func(claim marketplace.PermissionClaim) bool {
			return claim.Group == said.Group && claim.Resource == said.Resource
		}) {
			unclaimed = append(unclaimed, marketplace.ClaimReference{Group: said.Group, Resource: said.Resource})
		}
	}
	return unclaimed
}

// Names joins the resources of claims, for a message.
func Names(claims []marketplace.ClaimReference) string {
	names := make([]string, len(claims))
	for i, claim := range claims {
		names[i] = claim.GroupResource().String()
	}
	return strings.Join(names, ", ")
}
