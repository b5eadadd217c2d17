package access

import (
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

const anyVerb = "*"

var (
	readVerbs  = []string{"get", "list", "watch"}
	knownVerbs = slices.Concat(readVerbs, []string{"create", "update", "patch", "delete", "deletecollection", anyVerb})
)

// impliedVerbs are those that any accepted claim on a resource gives.
func impliedVerbs(ref marketplace.ClaimReference) []string {
	if ref.Group == authorizationv1.GroupName {
		// Access reviews are never stored, so there is nothing to read.
		return nil
	}
	return append([]string{"list", "watch"}, uncheckedVerbs(ref)...)
}

// uncheckedVerbs are those that kcp allows within a workspace even if the binding does not name them.
func uncheckedVerbs(ref marketplace.ClaimReference) []string {
	if ref.Group == "apis.kcp.io" && ref.Resource == "apibindings" {
		return readVerbs
	}
	return nil
}

// withImplied returns verbs and the implied ones, in a fixed order.
func withImplied(ref marketplace.ClaimReference, verbs []string) []string {
	if slices.Contains(verbs, anyVerb) {
		return []string{anyVerb}
	}
	all := slices.Concat(verbs, impliedVerbs(ref))
	slices.Sort(all)
	return slices.Compact(all)
}

func allowedVerbs(claim marketplace.PermissionClaim, answer kcpapi.ClaimDecision) []string {
	return withImplied(claim.ClaimReference, without(claim.Verbs, without(claim.Verbs, answer.Verbs)))
}

// refusedVerbs are those of a claim for which kcp refuses a request within the workspace.
func refusedVerbs(claim marketplace.PermissionClaim, answer kcpapi.ClaimDecision) []string {
	if slices.Contains(claim.Verbs, anyVerb) && slices.Contains(answer.Verbs, anyVerb) {
		return nil
	}
	return without(claim.Verbs, slices.Concat(answer.Verbs, uncheckedVerbs(claim.ClaimReference)))
}

// unusedVerbs are those of a grant that the export does not name.
func unusedVerbs(claim marketplace.PermissionClaim, answer kcpapi.ClaimDecision) []string {
	if slices.Contains(claim.Verbs, anyVerb) {
		return nil
	}
	return without(answer.Verbs, withImplied(claim.ClaimReference, claim.Verbs))
}

func without(verbs, others []string) []string {
	return slices.DeleteFunc(slices.Clone(verbs), func(verb string) bool { return slices.Contains(others, verb) })
}

func verbList(verbs []string) string {
	switch {
	case slices.Contains(verbs, anyVerb):
		return "every verb"
	case len(verbs) == 1:
		return "the verb " + verbs[0]
	default:
		return "the verbs " + strings.Join(verbs, ", ")
	}
}
