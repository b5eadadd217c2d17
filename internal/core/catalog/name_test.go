package catalog_test

import (
	"strings"
	"testing"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/util/validation"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
)

// The hash is the start of `printf 2x8fq1/databases.example.com | sha256sum`.
func TestEntryNamesNeverChange(t *testing.T) {
	if got, want := catalog.EntryName("2x8fq1", "databases.example.com", "data-team"), "databases.example.com-data-team-5e52b80111"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestEntryNamesAreValidAndUnique(t *testing.T) {
	long := strings.Repeat("a", 252)
	parts := []string{"a", "b", "c", "a-b", "b-c", long + "x", long + "y"}
	// A cut can fall on either side of a dot or a dash.
	for length := 216; length < 224; length++ {
		parts = append(parts, long[:length]+".b"+long[:28], long[:length]+"-b"+long[:28])
	}

	type source struct {
		cluster logicalcluster.Name
		export  string
	}
	owners := map[string]source{}
	for _, cluster := range []logicalcluster.Name{"one", "two"} {
		for _, export := range parts {
			for _, provider := range parts {
				name := catalog.EntryName(cluster, export, provider)
				if problems := validation.IsDNS1123Subdomain(name); len(problems) > 0 {
					t.Fatalf("%s: %v", name, problems)
				}
				if owner, taken := owners[name]; taken && owner != (source{cluster, export}) {
					t.Fatalf("%s names both %v and %s in %s", name, owner, export, cluster)
				}
				owners[name] = source{cluster, export}
			}
		}
	}
}

func TestLongProviderNamesFitTheLabel(t *testing.T) {
	seen := map[string]bool{}
	for _, name := range []string{strings.Repeat("a", 63), strings.Repeat("a", 64), strings.Repeat("a", 253), strings.Repeat("a", 51) + "." + strings.Repeat("b", 20)} {
		c := shop(newExport("db", ""), newMetadata(name, "Team"))
		c.SetOffering(seller, "o", newOffering("o", "db", name, 1))
		label := only(t, c).Meta().Labels[marketplace.ProviderLabel]
		if problems := validation.IsValidLabelValue(label); len(problems) > 0 || seen[label] || (len(name) <= 63 && label != name) {
			t.Errorf("%s got the label %s: %v", name, label, problems)
		}
		seen[label] = true
	}
}
