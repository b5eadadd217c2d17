package cli

import (
	"io"
	"slices"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/access"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/core/tenant"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// explainPlan shows what the user consents to.
func explainPlan(out, warnings io.Writer, plan *tenant.Plan) {
	spec := plan.Entry.Spec
	say(out, "%s, by %s (APIExport %s in %s)", spec.DisplayName+" "+spec.Version, spec.ProviderMetadata.Spec.DisplayName, spec.APIExport.Name, tenant.PathOf(plan.Entry))
	if plan.Rebinds() {
		say(out, "APIBinding %s refers to a workspace that is gone. It will be replaced, and its objects stay as they are.", plan.BindingName)
	}
	if plan.Creates() {
		sayList(out, "It adds these kinds, whose objects the provider can read and change:", each(spec.Kinds, describeKind))
	} else {
		say(out, "It is bound by APIBinding %s. Changing the answers to its claims leaves your objects as they are.", plan.BindingName)
	}
	if plan.Rebinds() {
		say(out, "The workspace's answers to the provider's claims stay as they are.")
	} else if len(plan.Access) == 0 {
		say(out, "The provider claims no access to other objects.")
	}
	sayList(out, "The workspace grants this access now:", granted(plan.Access))
	explainAnswers(out, plan)
	sayList(out, "The request and the present grant differ as follows:", claimNotes(plan.Access))
	for _, warning := range warningsOf(plan.Entry) {
		say(warnings, "Warning: %s", warning)
	}
}

func explainAnswers(out io.Writer, plan *tenant.Plan) {
	var accepted, narrowed, declined []string
	mayDecline := false
	for _, answer := range plan.Answers {
		claim := access.Requests([]marketplace.PermissionClaim{answer.PermissionClaim}, plan.Entry.Spec.Claims...)[0]
		switch text := describeClaim(claim, claim.Requested); {
		case answer.Rejected:
			declined = append(declined, text)
		case answer.OwnSelector:
			narrowed = append(narrowed, text)
		default:
			accepted, mayDecline = append(accepted, text), mayDecline || claim.Optional
		}
	}
	sayList(out, "The provider claims this access to the workspace's other objects:", accepted)
	sayList(out, "It gets this access to fewer objects than it claims:", narrowed)
	sayList(out, "It does not get this access, which you decline:", declined)
	if mayDecline {
		say(out, "To leave out an optional claim, pass --decline RESOURCE.")
	}
}

func warningsOf(entry *marketplace.MarketplaceEntry) (warnings []string) {
	if entry.Spec.Suspension != "" {
		warnings = append(warnings, catalog.SuspensionWarning(entry.Spec.Suspension))
	}
	if entry.Spec.Lifecycle != marketplace.LifecycleDeprecated {
		return warnings
	}
	text := "the provider has deprecated this offering."
	if entry.Status.Successor != "" {
		text += " Its successor is " + entry.Status.Successor + "."
	}
	if entry.Spec.DeprecationMessage != "" {
		text += " The provider says: " + entry.Spec.DeprecationMessage
	}
	return append(warnings, text)
}

// withheldBy returns the resources whose claims a plan leaves short of what the provider asks for.
func withheldBy(plan *tenant.Plan) (resources []string) {
	for _, claim := range plan.Access {
		if (claim.Withheld || claim.Open) && !plan.Rebinds() && !slices.ContainsFunc(plan.Answers, func(answer kcpapi.Answer) bool { return answer.ClaimReference == claim.ClaimReference }) {
			resources = append(resources, claim.GroupResource().String())
		}
	}
	return resources
}
