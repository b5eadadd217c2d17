package marketplace

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/catalog"
	"github.com/souk-project/souk/internal/kcpapi"
)

// maxNamedEntries is the schema's bound on a ProviderMetadata's status.entries.
const maxNamedEntries = 100

// verdict is a condition without its type and times.
type verdict struct {
	status          metav1.ConditionStatus
	reason, message string
}

func holds(reason, format string, args ...any) verdict {
	return verdict{metav1.ConditionTrue, reason, fmt.Sprintf(format, args...)}
}

func fails(reason, format string, args ...any) verdict {
	return verdict{metav1.ConditionFalse, reason, fmt.Sprintf(format, args...)}
}

var noExport = verdict{metav1.ConditionUnknown, marketplace.ReasonAPIExportNotFound, "Not known until the APIExport is found."}

func (v verdict) set(conditions *[]metav1.Condition, kind string, generation int64) {
	meta.SetStatusCondition(conditions, metav1.Condition{
		Type: kind, Status: v.status, Reason: v.reason, ObservedGeneration: generation,
		// A message may quote a provider's text, which must not make the status invalid.
		Message: strings.ToValidUTF8(v.message[:min(len(v.message), 4096)], ""),
	})
}

func offeringStatus(facts catalog.OfferingReport, membership *kcpapi.Binding) marketplace.OfferingStatus {
	generation := facts.Offering.Generation
	status := marketplace.OfferingStatus{
		ObservedGeneration: generation,
		EntryName:          facts.EntryName,
		Conditions:         slices.Clone(facts.Offering.Status.Conditions),
	}
	offeringReady(facts, membership).set(&status.Conditions, marketplace.ConditionReady, generation)
	schemasFound(facts, membership).set(&status.Conditions, marketplace.ConditionSchemasFound, generation)
	pathConfirmed(facts).set(&status.Conditions, marketplace.ConditionPathConfirmed, generation)
	return status
}

func offeringReady(facts catalog.OfferingReport, membership *kcpapi.Binding) verdict {
	spec := facts.Offering.Spec
	withheld := catalog.RequireClaim(membership, catalog.ExportsClaim)
	switch {
	case facts.Rival != "":
		return fails(marketplace.ReasonDuplicate, "The older Offering %s already offers APIExport %s. Delete one of the two.", facts.Rival, spec.APIExportName)
	case facts.Export == nil && withheld != nil:
		return fails(marketplace.ReasonClaimNotAccepted, "The marketplace cannot see the APIExport. %v.", withheld)
	case facts.Export == nil:
		return fails(marketplace.ReasonAPIExportNotFound, "This workspace has no APIExport %s. Create it, or correct spec.apiExportName.", spec.APIExportName)
	case !facts.MetadataFound:
		return fails(marketplace.ReasonProviderMetadataNotFound, "This workspace has no ProviderMetadata %s. Create it, or correct spec.providerMetadataName.", spec.ProviderMetadataName)
	case facts.EntryName == "":
		return fails(marketplace.ReasonIdentityPending, "APIExport %s has no identity yet. If this lasts, see its IdentityValid condition.", spec.APIExportName)
	case spec.Lifecycle == marketplace.LifecycleWithdrawn:
		return holds(marketplace.ReasonWithdrawn, "Listed as %s, only where it is installed.", facts.EntryName)
	default:
		return holds(marketplace.ReasonListed, "Listed as %s.", facts.EntryName)
	}
}

func schemasFound(facts catalog.OfferingReport, membership *kcpapi.Binding) verdict {
	withheld := catalog.RequireClaim(membership, catalog.SchemasClaim)
	switch {
	case facts.Export == nil:
		return noExport
	case len(facts.MissingSchemas) == 0:
		return holds(marketplace.ReasonFound, "Every APIResourceSchema of the export exists.")
	case withheld != nil:
		return fails(marketplace.ReasonClaimNotAccepted, "The marketplace cannot see the export's kinds. %v.", withheld)
	default:
		return fails(marketplace.ReasonSchemaNotFound, "No tenant can finish installing until you create these APIResourceSchemas: %s.", strings.Join(facts.MissingSchemas, ", "))
	}
}

func pathConfirmed(facts catalog.OfferingReport) verdict {
	switch {
	case facts.Export == nil:
		return noExport
	case facts.Path.Empty():
		return fails(marketplace.ReasonParentNotBound, "The entry gives this workspace's logical cluster in place of its path. To confirm the path, %s.", facts.PathAdvice)
	case facts.Path != catalog.PathHint(facts.Export):
		return fails(marketplace.ReasonPathMismatch, "This workspace is %s, but the export's kcp.io/path annotation differs, so kcp cannot bind it by path. Restore that annotation on the LogicalCluster and the APIExport.", facts.Path)
	default:
		return holds(marketplace.ReasonConfirmed, "This workspace is %s.", facts.Path)
	}
}

func metadataStatus(facts catalog.MetadataReport, membership *kcpapi.Binding) marketplace.ProviderMetadataStatus {
	generation := facts.Metadata.Generation
	status := marketplace.ProviderMetadataStatus{
		ObservedGeneration: generation,
		EntryCount:         int32(len(facts.Entries)), //nolint:gosec // A workspace holds far fewer exports.
		Entries:            facts.Entries[:min(len(facts.Entries), maxNamedEntries)],
		Conditions:         slices.Clone(facts.Metadata.Status.Conditions),
	}
	metadataReady(facts, membership).set(&status.Conditions, marketplace.ConditionReady, generation)
	return status
}

func metadataReady(facts catalog.MetadataReport, membership *kcpapi.Binding) verdict {
	withheld := catalog.RequireClaim(membership, catalog.ExportsClaim)
	switch {
	case facts.Size > marketplace.MaxProviderMetadataSize:
		return fails(marketplace.ReasonTooLarge, "spec takes %d bytes as JSON, and the limit is 1 MiB (%d). Shrink spec.data, or give spec.icon a url in place of data. Until then, entries leave out both.",
			facts.Size, marketplace.MaxProviderMetadataSize)
	case len(facts.Entries) > 0:
		return holds(marketplace.ReasonListed, "In use on the marketplace.")
	case withheld != nil:
		return fails(marketplace.ReasonClaimNotAccepted, "The marketplace cannot see this workspace's APIExports. %v.", withheld)
	default:
		return holds(marketplace.ReasonAccepted, "Not yet in use. Create an Offering that names it, or label an APIExport %s=%s.", marketplace.ContentForLabel, facts.Metadata.Name)
	}
}
