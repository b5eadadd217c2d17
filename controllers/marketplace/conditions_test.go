package marketplace

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/catalog"
	"github.com/souk-project/souk/internal/kcpapi"
)

func TestOfferingConditions(t *testing.T) {
	type facts = catalog.OfferingReport
	// want holds the reasons of Ready, SchemasFound and PathConfirmed.
	for name, tc := range map[string]struct {
		change   func(*facts)
		withheld schema.GroupResource
		want     string
	}{
		"all is well":   {change: func(*facts) {}, want: "Listed Found Confirmed"},
		"withdrawn":     {change: func(f *facts) { f.Offering.Spec.Lifecycle = marketplace.LifecycleWithdrawn }, want: "Withdrawn Found Confirmed"},
		"an older one":  {change: func(f *facts) { f.Rival = "older" }, want: "Duplicate Found Confirmed"},
		"no export":     {change: func(f *facts) { f.Export = nil }, want: "APIExportNotFound APIExportNotFound APIExportNotFound"},
		"no metadata":   {change: func(f *facts) { f.MetadataFound = false }, want: "ProviderMetadataNotFound Found Confirmed"},
		"no identity":   {change: func(f *facts) { f.EntryName = "" }, want: "IdentityPending Found Confirmed"},
		"no schemas":    {change: func(f *facts) { f.MissingSchemas = []string{strings.Repeat("é", 40000)} }, want: "Listed SchemaNotFound Confirmed"},
		"no parent":     {change: func(f *facts) { f.Path = logicalcluster.None }, want: "Listed Found ParentNotBound"},
		"a forged path": {change: func(f *facts) { f.Export.Annotations["kcp.io/path"] = "root:other" }, want: "Listed Found PathMismatch"},
		"exports withheld": {
			change: func(f *facts) { f.Export = nil }, withheld: catalog.ExportsClaim, want: "ClaimNotAccepted APIExportNotFound APIExportNotFound",
		},
		"schemas withheld": {
			change: func(f *facts) { f.MissingSchemas = []string{"s"} }, withheld: catalog.SchemasClaim, want: "Listed ClaimNotAccepted Confirmed",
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
