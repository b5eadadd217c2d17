package catalog_test

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"strconv"
	"strings"
	"testing"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/kit/budget"
)

// shares spells what a workspace gets of each export, from the oldest: W for whole, l for lean, and - for nothing.
func shares(t *testing.T, c *catalog.Catalog, exports int) (spelt string, size int) {
	t.Helper()
	entries, err := c.Entries(buyer)
	if err != nil {
		t.Fatal(err)
	}
	letters := bytes.Repeat([]byte("-"), exports)
	for _, e := range entries {
		var decoded marketplace.MarketplaceEntrySpec
		data := bytes.Join(e.JSON(), nil)
		if err := json.Unmarshal(append([]byte("{"), data...), &decoded); err != nil || len(data) != e.Size || !reflect.DeepEqual(decoded, e.Spec) {
			t.Fatalf("the JSON of %s, of %d bytes and not %d, reads as %v, %v", e.Name, len(data), e.Size, decoded, err)
		}
		i, _ := strconv.Atoi(e.Spec.APIExport.Name)
		letters[i], size = map[bool]byte{true: 'W', false: 'l'}[e.Spec.ProviderMetadata.Spec.Icon != nil], size+e.Size
	}
	return string(letters), size
}

func TestOverItsBudgetAProviderLosesIconsAndThenItsNewestOfferings(t *testing.T) {
	const exports = 6
	metadata := newMetadata("team", "Team")
	metadata.Spec.Description, metadata.Spec.Icon = strings.Repeat("x", 4000), &marketplace.Icon{Light: marketplace.Image{Data: strings.Repeat("x", 100_000)}}
	for _, tc := range []struct {
		limit budget.Limit
		// installed and withdrawn name an export.
		installed, withdrawn, want string
	}{
		{limit: catalog.DefaultBudget, want: "WWWWWW"},
		{limit: budget.Limit{Count: 6, Size: 300_000}, want: "WWllll"},
		{limit: budget.Limit{Count: 6, Size: 100_000}, want: "llllll"},
		{limit: budget.Limit{Count: 6, Size: 35_000}, want: "lll---"},
		{limit: budget.Limit{Count: 4, Size: 1 << 20}, want: "WWWW--"},
		{limit: budget.Limit{Count: 4, Size: 1 << 20}, installed: "5", want: "WWWW-l"},
		{limit: budget.Limit{Count: 4, Size: 1 << 20}, withdrawn: "0", want: "-WWWW-"},
	} {
		for seed := range uint64(20) {
			c := catalog.New()
			facts := []func(){
				func() { c.SetTenant(buyer, member()) }, func() { c.SetProvider(seller, member()) },
				func() { c.SetBudget(tc.limit) }, func() { c.SetProviderMetadata(seller, "team", metadata) },
				func() { c.SetBinding(buyer, "mine", boundTo(tc.installed)) },
			}
			for i := range exports {
				name := strconv.Itoa(i)
				offering := newOffering(name, name, "team", int64(i))
				if name == tc.withdrawn {
					offering.Spec.Lifecycle = marketplace.LifecycleWithdrawn
				}
				facts = append(facts, func() { c.SetExport(seller, name, newExport(name, "")) }, func() { c.SetOffering(seller, name, offering) })
			}
			for _, i := range rand.New(rand.NewPCG(seed, 0)).Perm(len(facts)) {
				facts[i]()
			}
			if got, size := shares(t, c, exports); got != tc.want || size > int(tc.limit.Size) {
				t.Fatalf("%v, seed %d: got %s in %d bytes", tc, seed, got, size)
			}
			if r := c.Report(seller).Metadata[0]; tc.installed == "" && (r.Lean != strings.Count(tc.want, "l") || r.Unlisted != strings.Count(tc.want, "-")) {
				t.Fatalf("%v, seed %d: the report has %d lean and %d unlisted entries", tc, seed, r.Lean, r.Unlisted)
			}
		}
	}
}

func TestListingsShareTheirProvidersJSON(t *testing.T) {
	c := shop(newExport("a", "team"), newMetadata("team", "Team"))
	c.SetExport(seller, "b", newExport("b", "team"))
	if listings := c.Offered(); &listings[0].JSON()[2][0] != &listings[1].JSON()[2][0] {
		t.Error("each has a copy")
	}
}
