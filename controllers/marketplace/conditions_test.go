package marketplace

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

func TestOfferingConditions(t *testing.T) {
	type facts = catalog.OfferingReport
	// want holds the reasons of Ready, SchemasFound, PathConfirmed, ClaimsValid and ReferencesFound.
	for name, tc := range map[string]struct {
		change   func(*facts)
		withheld schema.GroupResource
		want     string
	}{
		"all is well":   {change: func(*facts) {}, want: "Listed Found Confirmed Valid Found"},
		"withdrawn":     {change: func(f *facts) { f.Offering.Spec.Lifecycle = marketplace.LifecycleWithdrawn }, want: "Withdrawn Found Confirmed Valid Found"},
		"no room":       {change: func(f *facts) { f.Unlisted = true }, want: "OverBudget Found Confirmed Valid Found"},
		"suspended":     {change: func(f *facts) { f.Suspension = "Why." }, want: "Suspended Found Confirmed Valid Found"},
		"no successor":  {change: func(f *facts) { f.MissingReferences = []string{"spec.successor"} }, want: "Listed Found Confirmed Valid EntryNotFound"},
		"an older one":  {change: func(f *facts) { f.Rival = "older" }, want: "Duplicate Found Confirmed Valid Found"},
		"no export":     {change: func(f *facts) { f.Export = nil }, want: "APIExportNotFound APIExportNotFound APIExportNotFound APIExportNotFound Found"},
		"no metadata":   {change: func(f *facts) { f.MetadataFound = false }, want: "ProviderMetadataNotFound Found Confirmed Valid Found"},
		"no identity":   {change: func(f *facts) { f.EntryName = "" }, want: "IdentityPending Found Confirmed Valid Found"},
		"no schemas":    {change: func(f *facts) { f.MissingSchemas = []string{strings.Repeat("é", 40000)} }, want: "Listed SchemaNotFound Confirmed Valid Found"},
		"no parent":     {change: func(f *facts) { f.Path = logicalcluster.None }, want: "Listed Found ParentNotBound Valid Found"},
		"a forged path": {change: func(f *facts) { f.Export.Annotations["kcp.io/path"] = "root:other" }, want: "Listed Found PathMismatch Valid Found"},
		"a claim that misleads": {
			change: func(f *facts) {
				f.Export.Spec.PermissionClaims = []marketplace.PermissionClaim{{Verbs: []string{"create"}}}
			}, want: "Listed Found Confirmed ReadImplied Found",
		},
		"a claim that fails": {
			change: func(f *facts) { f.FailingClaims = make([]marketplace.ClaimReference, 1) }, want: "Listed Found Confirmed ClaimNotApplied Found",
		},
		"a claim on nothing known": {
			change: func(f *facts) { f.UnknownClaims = make([]marketplace.ClaimReference, 1) }, want: "Listed Found Confirmed UnknownIdentity Found",
		},
		"exports withheld": {
			change: func(f *facts) { f.Export = nil }, withheld: catalog.ExportsClaim, want: "ClaimNotAccepted APIExportNotFound APIExportNotFound APIExportNotFound Found",
		},
		"schemas withheld": {
			change: func(f *facts) { f.MissingSchemas = []string{"s"} }, withheld: catalog.SchemasClaim, want: "Listed ClaimNotAccepted Confirmed Valid Found",
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := facts{Offering: &marketplace.Offering{}, Export: &marketplace.APIExport{}, MetadataFound: true, EntryName: "e", Path: logicalcluster.NewPath("root:p")}
			f.Export.Annotations = map[string]string{"kcp.io/path": "root:p"}
			tc.change(&f)
			membership := &kcpapi.Binding{}
			for _, claim := range []schema.GroupResource{catalog.ExportsClaim, catalog.SchemasClaim} {
				membership.Claims = append(membership.Claims, kcpapi.ClaimDecision{
					ClaimReference: marketplace.ClaimReference{Group: claim.Group, Resource: claim.Resource}, Accepted: claim != tc.withheld,
				})
			}

			status := offeringStatus(f, membership)
			var reasons []string
			for _, condition := range status.Conditions {
				reasons = append(reasons, condition.Reason)
			}
			if got := strings.Join(reasons, " "); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
			if errs := validation.ValidateConditions(status.Conditions, nil); len(errs) > 0 {
				t.Errorf("kcp would refuse the status: %v", errs)
			}
			f.Offering.Status = status
			if diff := cmp.Diff(status, offeringStatus(f, membership)); diff != "" {
				t.Errorf("a second pass would write again:\n%s", diff)
			}
		})
	}
}
