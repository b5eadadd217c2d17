package marketplace

import (
	"errors"
	"slices"
	"strings"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/core/compat"
	"github.com/souk-project/souk/internal/core/feed"
	"github.com/souk-project/souk/internal/kit/spelling"
	"github.com/souk-project/souk/internal/kit/status"
)

// schemaReader reads one of a provider's schemas, as feed.Schema does.
type schemaReader func(marketplace.SchemaReference) (*apisv1alpha1.APIResourceSchema, error)

var noSchemas = status.Unknown(marketplace.ReasonSchemaNotFound, "This is not known until the APIExport and all of its schemas are found.")

func hasSchemas(facts catalog.OfferingReport) bool {
	return facts.Export != nil && len(facts.MissingSchemas) == 0
}

func referencesTo(schemas []*catalog.Schema) (refs []marketplace.SchemaReference) {
	for _, schema := range schemas {
		refs = append(refs, schema.SchemaReference)
	}
	return refs
}

// lastRelease returns what the Offering's status has recorded of its present export.
func lastRelease(offering *marketplace.Offering) marketplace.CheckedRelease {
	if last := offering.Status.Release; last != nil && last.APIExportName == offering.Spec.APIExportName {
		return *last
	}
	return marketplace.CheckedRelease{}
}

// checkRelease sets the condition Compatible. It reads schemas only when the export has moved to others. After an error, the status is as it was.
func checkRelease(facts catalog.OfferingReport, read schemaReader, next *marketplace.OfferingStatus) error {
	release, verdict, err := judgeRelease(facts, read)
	if err == nil {
		next.Release = release
		verdict.Set(&next.Conditions, marketplace.ConditionCompatible, facts.Offering.Generation)
	}
	return err
}

func judgeRelease(facts catalog.OfferingReport, read schemaReader) (*marketplace.CheckedRelease, status.Verdict, error) {
	offering, last := facts.Offering, lastRelease(facts.Offering)
	unresolved, from := meta.FindStatusCondition(offering.Status.Conditions, marketplace.ConditionCompatible), last.Baseline
	if len(from) == 0 {
		unresolved, from = nil, last.Schemas
	}
	switch {
	case hasSchemas(facts):
	case unresolved != nil:
		return offering.Status.Release, status.Of(unresolved), nil
	default:
		return offering.Status.Release, noSchemas, nil
	}

	release := &marketplace.CheckedRelease{APIExportName: offering.Spec.APIExportName, Schemas: referencesTo(facts.Schemas)}
	compatible := status.True(marketplace.ReasonCompatible, "Every release was compatible, or you have accepted its breaking changes.")
	token := compat.Token(from, facts.Export.Spec.LatestResourceSchemas)
	if offering.Spec.AcceptedRelease == token {
		return release, compatible, nil
	}
	if unresolved != nil && unresolved.Status == metav1.ConditionFalse && slices.Equal(release.Schemas, last.Schemas) {
		return offering.Status.Release, status.Of(unresolved), nil
	}
	// Tenants may have used what a broken release has added, so a release after that is compared with both.
	breaks, gone, err := compareSchemas(slices.Concat(last.Baseline, last.Schemas), facts.Schemas, read)
	if err != nil || len(breaks)+len(gone) == 0 {
		return release, compatible, err
	}
	release.Baseline = from
	if len(breaks) == 0 {
		return release, status.Unknown(marketplace.ReasonNotCompared, "This release cannot be compared with the last, as "+status.Some(gone)+
			" was deleted or made anew. Keep earlier APIResourceSchemas. If you know that tenants lose nothing, set spec.acceptedRelease to "+token+"."), nil
	}
	const named = 20
	advice := "Go back to the earlier schemas before tenants write their objects again, or set spec.acceptedRelease to " + token + " if this is meant"
	if slices.Equal(release.Schemas, from) {
		advice = "They are the earlier schemas again, but tenants may have used the release in between. Once you have checked that, set spec.acceptedRelease to " + token
	}
	return release, status.False(marketplace.ReasonBreakingChange,
		"The APIExport's schemas have %s. %s. The first are: %s.", spelling.Plural(len(breaks), "breaking change"), advice, strings.Join(breaks[:min(len(breaks), named)], "; ")), nil
}

// compareSchemas also returns the names of old schemas that no longer exist. It holds one pair in memory at a time.
func compareSchemas(old []marketplace.SchemaReference, current []*catalog.Schema, read schemaReader) (breaks, gone []string, _ error) {
	done := referencesTo(current)
	for _, ref := range old {
		if slices.Contains(done, ref) {
			continue
		}
		done = append(done, ref)
		before, err := read(ref)
		if errors.Is(err, feed.ErrNoSchema) {
			gone = append(gone, ref.Name)
			continue
		} else if err != nil {
			return nil, nil, err
		}
		found, err := compareSchema(before, current, read)
		if err != nil {
			return nil, nil, err
		}
		for _, b := range found {
			breaks = append(breaks, b.String())
		}
	}
	slices.Sort(breaks)
	return slices.Compact(breaks), gone, nil
}

func compareSchema(before *apisv1alpha1.APIResourceSchema, current []*catalog.Schema, read schemaReader) ([]compat.Break, error) {
	var successors []*apisv1alpha1.APIResourceSchema
	for _, schema := range current {
		if schema.Group == before.Spec.Group && schema.Resource == before.Spec.Names.Plural {
			after, err := read(schema.SchemaReference)
			if err != nil {
				return nil, err
			}
			successors = append(successors, after)
		}
	}
	return compat.Check([]*apisv1alpha1.APIResourceSchema{before}, successors)
}
