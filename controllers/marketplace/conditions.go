package marketplace

import (
	"fmt"
	"slices"
	"strings"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/access"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/kit/budget"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/kit/status"
)

var noExport = status.Unknown(marketplace.ReasonAPIExportNotFound, "This is not known until the APIExport is found.")

func offeringStatus(facts catalog.OfferingReport, membership *kcpapi.Binding) marketplace.OfferingStatus {
	generation := facts.Offering.Generation
	next := marketplace.OfferingStatus{
		ObservedGeneration: generation,
		EntryName:          facts.EntryName,
		Release:            facts.Offering.Status.Release,
		Conditions:         slices.Clone(facts.Offering.Status.Conditions),
	}
	offeringReady(facts, membership).Set(&next.Conditions, marketplace.ConditionReady, generation)
	schemasFound(facts, membership).Set(&next.Conditions, marketplace.ConditionSchemasFound, generation)
	pathConfirmed(facts).Set(&next.Conditions, marketplace.ConditionPathConfirmed, generation)
	claimsValid(facts).Set(&next.Conditions, marketplace.ConditionClaimsValid, generation)
	referencesFound(facts).Set(&next.Conditions, marketplace.ConditionReferencesFound, generation)
	return next
}

func offeringReady(facts catalog.OfferingReport, membership *kcpapi.Binding) status.Verdict {
	spec := facts.Offering.Spec
	withheld := catalog.RequireClaim(membership, catalog.ExportsClaim)
	switch {
	case facts.Suspension != "":
		return suspended(facts.Suspension)
	case facts.Rival != "":
		return status.False(marketplace.ReasonDuplicate, "The older Offering %s already offers APIExport %s. Delete one of the two.", facts.Rival, spec.APIExportName)
	case facts.Export == nil && withheld != nil:
		return status.False(marketplace.ReasonClaimNotAccepted, "The marketplace cannot see the APIExport. %v.", withheld)
	case facts.Export == nil:
		return status.False(marketplace.ReasonAPIExportNotFound, "This workspace has no APIExport %s. Create it, or correct spec.apiExportName.", spec.APIExportName)
	case !facts.MetadataFound:
		return status.False(marketplace.ReasonProviderMetadataNotFound, "This workspace has no ProviderMetadata %s. Create it, or correct spec.providerMetadataName.", spec.ProviderMetadataName)
	case facts.EntryName == "":
		return status.False(marketplace.ReasonIdentityPending, "APIExport %s has no identity yet. If this lasts, see its IdentityValid condition.", spec.APIExportName)
	case spec.Lifecycle == marketplace.LifecycleWithdrawn:
		return status.True(marketplace.ReasonWithdrawn, "The Offering is listed as %s, only where it is installed.", facts.EntryName)
	case facts.Unlisted:
		return status.False(marketplace.ReasonOverBudget, "The Offering is listed as %s, but only where it is installed. %s", facts.EntryName, overBudget(facts.Budget))
	case facts.Lean:
		return status.True(marketplace.ReasonListed, "The Offering is listed as %s, without the provider's inline icons and data. %s", facts.EntryName, overBudget(facts.Budget))
	default:
		return status.True(marketplace.ReasonListed, "The Offering is listed as %s.", facts.EntryName)
	}
}

func suspended(reason string) status.Verdict {
	return status.False(marketplace.ReasonSuspended, "The platform's operator has suspended this workspace, so its offerings are listed only where they are installed. Only the operator can end the suspension. The reason is: %s", reason)
}

func referencesFound(facts catalog.OfferingReport) status.Verdict {
	if len(facts.MissingReferences) > 0 {
		return status.False(marketplace.ReasonEntryNotFound, "This workspace's marketplace has no entry for %s. Check the path and the APIExport's name. Tenants who are not shown the entry either are not led to it.",
			status.Some(facts.MissingReferences))
	}
	return status.True(marketplace.ReasonFound, "Every offering that this Offering names is on the marketplace.")
}

func overBudget(limit budget.Limit) string {
	return fmt.Sprintf("This workspace is over its budget of %s offerings and %s, in which each entry counts its own copy of the ProviderMetadata. "+
		"Give icons a url in place of data, shrink or delete objects, or ask the operator to raise the budget.", limit.Count, limit.Size)
}

func schemasFound(facts catalog.OfferingReport, membership *kcpapi.Binding) status.Verdict {
	withheld := catalog.RequireClaim(membership, catalog.SchemasClaim)
	switch {
	case facts.Export == nil:
		return noExport
	case len(facts.MissingSchemas) == 0:
		return status.True(marketplace.ReasonFound, "Every APIResourceSchema of the export exists.")
	case withheld != nil:
		return status.False(marketplace.ReasonClaimNotAccepted, "The marketplace cannot see the export's kinds. %v.", withheld)
	default:
		return status.False(marketplace.ReasonSchemaNotFound, "No tenant can finish installing until you create these APIResourceSchemas: %s.", strings.Join(facts.MissingSchemas, ", "))
	}
}

func pathConfirmed(facts catalog.OfferingReport) status.Verdict {
	switch {
	case facts.Export == nil:
		return noExport
	case facts.Path.Empty():
		return status.False(marketplace.ReasonParentNotBound, "The entry gives this workspace's logical cluster in place of its path. To confirm the path, %s.", facts.PathAdvice)
	case facts.Path != catalog.PathHint(facts.Export):
		return status.False(marketplace.ReasonPathMismatch, "This workspace is %s, but the export's kcp.io/path annotation differs, so kcp cannot bind it by path. Restore that annotation on the LogicalCluster and the APIExport.", facts.Path)
	default:
		return status.True(marketplace.ReasonConfirmed, "This workspace is %s.", facts.Path)
	}
}

func claimsValid(facts catalog.OfferingReport) status.Verdict {
	if facts.Export == nil {
		return noExport
	}
	problems := access.Misleading(facts.Export.Spec.PermissionClaims)
	if len(facts.FailingClaims) > 0 {
		problems = slices.Insert(problems, 0, access.Problem{Reason: marketplace.ReasonClaimNotApplied, Message: fmt.Sprintf(
			"kcp cannot apply the claim on %s in a tenant's workspace, so it yields nothing there. Check its group, resource and identityHash.", access.Names(facts.FailingClaims))})
	}
	if unclaimed := access.Unclaimed(facts.Export.Spec.PermissionClaims, facts.Offering.Spec.Claims); len(unclaimed) > 0 {
		problems = append(problems, access.Problem{Reason: marketplace.ReasonUnknownClaim, Message: fmt.Sprintf(
			"spec.claims names %s, which the APIExport does not claim. Correct the group and the resource, or remove the item.", access.Names(unclaimed))})
	}
	var sentences []string
	for _, problem := range problems {
		sentences = append(sentences, problem.Message)
	}
	if len(facts.UnknownClaims) > 0 {
		sentences = append(sentences, fmt.Sprintf("No provider's APIExport has %s under the identityHash that you claim. Unless an export outside the marketplace does, the claim yields nothing.", access.Names(facts.UnknownClaims)))
	}
	switch message := strings.Join(sentences, " "); {
	case len(problems) > 0:
		return status.False(problems[0].Reason, "%s", message)
	case message != "":
		return status.Unknown(marketplace.ReasonUnknownIdentity, message)
	case len(facts.Export.Spec.PermissionClaims) == 0:
		return status.True(marketplace.ReasonValid, "The export has no permission claims.")
	default:
		return status.True(marketplace.ReasonValid, "Each claim lets you use its verbs, and list and watch every object that it matches.")
	}
}

func metadataStatus(facts catalog.MetadataReport, membership *kcpapi.Binding) marketplace.ProviderMetadataStatus {
	generation := facts.Metadata.Generation
	next := marketplace.ProviderMetadataStatus{
		ObservedGeneration: generation,
		EntryCount:         int32(len(facts.Entries)), //nolint:gosec // A workspace holds far fewer exports.
		Entries:            facts.Entries[:min(len(facts.Entries), catalog.MaxNamedEntries)],
		Conditions:         slices.Clone(facts.Metadata.Status.Conditions),
	}
	metadataReady(facts, membership).Set(&next.Conditions, marketplace.ConditionReady, generation)
	return next
}

func metadataReady(facts catalog.MetadataReport, membership *kcpapi.Binding) status.Verdict {
	withheld := catalog.RequireClaim(membership, catalog.ExportsClaim)
	switch {
	case facts.Suspension != "":
		return suspended(facts.Suspension)
	case facts.Size > marketplace.MaxProviderMetadataSize:
		return status.False(marketplace.ReasonTooLarge, "spec takes %d bytes as JSON, and the limit is 1 MiB (%d). Shrink spec.data, or give spec.icon a url in place of data. Until then, entries leave out both.",
			facts.Size, marketplace.MaxProviderMetadataSize)
	case facts.Unlisted > 0:
		return status.False(marketplace.ReasonOverBudget, "The newest %d of its %d entries are listed only where they are installed. %s", facts.Unlisted, len(facts.Entries), overBudget(facts.Budget))
	case budget.IsStub(facts.Metadata):
		return status.False(marketplace.ReasonOverBudget, "Entries leave out its inline icons and data, and if the rest is large, all but its name. %s", overBudget(facts.Budget))
	case facts.Lean > 0:
		return status.False(marketplace.ReasonOverBudget, "%d of its %d entries leave out its inline icons and data. %s", facts.Lean, len(facts.Entries), overBudget(facts.Budget))
	case len(facts.Entries) > 0:
		return status.True(marketplace.ReasonListed, "The ProviderMetadata is in use on the marketplace.")
	case withheld != nil:
		return status.False(marketplace.ReasonClaimNotAccepted, "The marketplace cannot see this workspace's APIExports. %v.", withheld)
	default:
		return status.True(marketplace.ReasonAccepted, "The ProviderMetadata is not yet in use. Create an Offering that names it, or label an APIExport %s=%s.", marketplace.ContentForLabel, facts.Metadata.Name)
	}
}
