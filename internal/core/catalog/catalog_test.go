package catalog_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/kcp-dev/logicalcluster/v3"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

func TestWhatATenantSees(t *testing.T) {
	withdrawn := newOffering("o", "db", "team", 1)
	withdrawn.Spec.Lifecycle = marketplace.LifecycleWithdrawn
	bind := func(edit func(*kcpapi.Binding)) func(*catalog.Catalog) {
		return func(c *catalog.Catalog) {
			binding := boundTo("db")
			edit(binding)
			c.SetBinding(buyer, binding.Name, binding)
		}
	}

	// Each case starts from export "db", labelled for metadata "team".
	for name, tc := range map[string]struct {
		change func(*catalog.Catalog)
		want   []string
	}{
		"a label offers an export, even one with no resources": {func(*catalog.Catalog) {}, []string{"db by Team: Available"}},
		"an export waits for its identity": {func(c *catalog.Catalog) {
			export := newExport("db", "team")
			export.Status.IdentityHash = ""
			c.SetExport(seller, "db", export)
		}, nil},
		"a label does not reach another workspace's metadata": {func(c *catalog.Catalog) {
			c.SetProvider("other", member())
			c.SetExport("other", "cache", newExport("cache", "team"))
		}, []string{"db by Team: Available"}},
		"an Offering does not reach another workspace's export": {func(c *catalog.Catalog) {
			c.SetProvider("other", member())
			c.SetProviderMetadata("other", "thief", newMetadata("thief", "Thief"))
			c.SetOffering("other", "o", newOffering("o", "db", "thief", 1))
		}, []string{"db by Team: Available"}},
		"an Offering takes precedence over the label": {func(c *catalog.Catalog) {
			c.SetProviderMetadata(seller, "new", newMetadata("new", "New"))
			c.SetOffering(seller, "o", newOffering("o", "db", "new", 1))
		}, []string{"db by New: Available"}},
		"an Offering without its metadata does not fall back to the label": {func(c *catalog.Catalog) {
			c.SetOffering(seller, "o", newOffering("o", "db", "missing", 1))
		}, nil},
		"the oldest Offering counts": {func(c *catalog.Catalog) {
			c.SetProviderMetadata(seller, "new", newMetadata("new", "New"))
			c.SetOffering(seller, "a", newOffering("a", "db", "new", 2))
			c.SetOffering(seller, "b", newOffering("b", "db", "team", 1))
		}, []string{"db by Team: Available"}},
		"a provider that unbinds offers nothing": {func(c *catalog.Catalog) { c.SetProvider(seller, nil) }, nil},
		"what is withdrawn is hidden":            {func(c *catalog.Catalog) { c.SetOffering(seller, "o", withdrawn) }, nil},
		"what is withdrawn stays where it is installed": {func(c *catalog.Catalog) {
			c.SetOffering(seller, "o", withdrawn)
			c.SetBinding(buyer, "mine", boundTo("db"))
		}, []string{"db by Team: Installed mine"}},
		"a binding to another workspace's export of that name does not count": {
			bind(func(b *kcpapi.Binding) { b.ExportCluster = "other" }), []string{"db by Team: Available"},
		},
		"a binding that kcp has not resolved counts by its path": {
			bind(func(b *kcpapi.Binding) { b.Bound, b.ExportCluster, b.ExportPath = false, "", seller.String() }), []string{"db by Team: Installing mine"},
		},
		"kcp's error blocks the entry": {
			bind(func(b *kcpapi.Binding) { b.Bound, b.Reason = false, "NamingConflicts" }), []string{"db by Team: Blocked mine NamingConflicts"},
		},
		"a binding that is going says so": {
			bind(func(b *kcpapi.Binding) { b.Deleting = true }), []string{"db by Team: Installed mine Uninstalling"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := shop(newExport("db", "team"), newMetadata("team", "Team"))
			tc.change(c)
			entries, err := c.Entries(buyer)
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, e := range entries {
				got = append(got, strings.TrimSpace(fmt.Sprintf("%s by %s: %s %s %s", e.Spec.APIExport.Name, e.Spec.DisplayName, e.Status.Phase, e.BindingName, e.Status.Reason)))
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("entries (-want +got):\n%s", diff)
			}
		})
	}
}

func TestATenantIsNeverToldAFalseNothing(t *testing.T) {
	workspaces := catalog.WorkspacesClaim
	narrowed, pending := decision(catalog.BindingsClaim, true), decision(catalog.BindingsClaim, true)
	narrowed.Selector, pending.Applied = &metav1.LabelSelector{MatchLabels: map[string]string{"a": "b"}}, false
	claims := func(decisions ...kcpapi.ClaimDecision) *kcpapi.Binding {
		return &kcpapi.Binding{Name: "souk", Bound: true, Claims: decisions}
	}

	for name, tc := range map[string]struct {
		membership *kcpapi.Binding
		want       error
	}{
		"no binding":                  {nil, catalog.ErrNotMember},
		"the claim is unanswered":     {claims(), &catalog.ClaimError{Binding: "souk", Claim: catalog.BindingsClaim}},
		"the claim is rejected":       {claims(decision(catalog.BindingsClaim, false)), &catalog.ClaimError{Binding: "souk", Claim: catalog.BindingsClaim}},
		"the claim is narrowed":       {claims(narrowed), &catalog.ClaimError{Binding: "souk", Claim: catalog.BindingsClaim}},
		"the claim is not applied":    {claims(pending), catalog.ErrClaimPending},
		"another claim is rejected":   {claims(decision(catalog.BindingsClaim, true), decision(workspaces, false)), &catalog.ClaimError{Binding: "souk", Claim: workspaces}},
		"another claim is unanswered": {claims(decision(catalog.BindingsClaim, true)), nil},
	} {
		t.Run(name, func(t *testing.T) {
			c := shop(newExport("db", "team"), newMetadata("team", "Team"))
			c.SetTenant(buyer, tc.membership)
			entries, err := c.Entries(buyer)
			if fmt.Sprint(err) != fmt.Sprint(tc.want) {
				t.Fatalf("got error %v, want %v", err, tc.want)
			}
			if _, withheld := errors.AsType[*catalog.ClaimError](err); withheld {
				_, labelled := entries[0].Meta().Labels[marketplace.InstalledLabel]
				if labelled || entries[0].Status.Phase != marketplace.PhaseBlocked || entries[0].Status.Message != err.Error() {
					t.Errorf("the entry must be Blocked by the claim, and not say whether it is installed: %+v", entries[0].Status)
				}
			}
		})
	}
}

func only(t *testing.T, c *catalog.Catalog) catalog.Entry {
	t.Helper()
	entries, err := c.Entries(buyer)
	if err != nil || len(entries) != 1 {
		t.Fatalf("got %d entries and error %v, want one entry", len(entries), err)
	}
	return entries[0]
}

func TestAnEntryGivesOnlyAConfirmedPath(t *testing.T) {
	export := newExport("db", "team")
	export.Annotations = map[string]string{"kcp.io/path": "root:providers:trusted"}
	c := shop(export, newMetadata("team", "Team"))
	path := func() string { return only(t, c).Spec.APIExport.Annotations["kcp.io/path"] }

	if got := path(); got != seller.String() {
		t.Errorf("unconfirmed: got %q, want the cluster's name", got)
	}
	c.SetRoots(map[logicalcluster.Name]logicalcluster.Path{"parent": logicalcluster.NewPath("root:providers")})
	c.SetTenant("parent", member())
	c.SetWorkspace("parent", "real", seller)
	if got := path(); got != "root:providers:real" {
		t.Errorf("confirmed: got %q, want root:providers:real", got)
	}
	c.SetTenant("parent", &kcpapi.Binding{Bound: true})
	if _, known := c.IsChildOf(seller, logicalcluster.NewPath("root:providers")); known || path() != seller.String() {
		t.Error("a parent that withholds its Workspaces confirms nothing, and rules nothing out")
	}
}

func TestMetadataOverTheLimitLosesOnlyItsBulk(t *testing.T) {
	for _, over := range []int{0, 1} {
		metadata := newMetadata("team", "Team")
		padding := marketplace.MaxProviderMetadataSize - len(`{"displayName":"Team","data":""}`) + over
		metadata.Spec.Data = &apiextensionsv1.JSON{Raw: []byte(`"` + strings.Repeat("x", padding) + `"`)}
		spec := only(t, shop(newExport("db", "team"), metadata)).Spec.ProviderMetadata.Spec
		if kept := spec.Data != nil; kept != (over == 0) || spec.DisplayName != "Team" {
			t.Errorf("%d bytes over the limit: data kept = %v, displayName = %q", over, kept, spec.DisplayName)
		}
	}
}
