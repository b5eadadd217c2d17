package tenant_test

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/tenant"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

func entry(name, export, cluster string) marketplace.MarketplaceEntry {
	e := marketplace.MarketplaceEntry{ObjectMeta: metav1.ObjectMeta{Name: name}}
	e.Spec.APIExport.ObjectMeta = metav1.ObjectMeta{Name: export, Annotations: map[string]string{"kcp.io/cluster": cluster, "kcp.io/path": "root:" + cluster}}
	return e
}

// The last export is named after the first entry.
var entries = []marketplace.MarketplaceEntry{entry("db-1", "db", "one"), entry("db-2", "db", "two"), entry("mq-1", "mq", "one"), entry("copy", "db-1", "two")}

func TestFind(t *testing.T) {
	for name, want := range map[string]string{
		"db-1": "found db-1",
		"mq":   "found mq-1",
		"db":   "\"db\" is ambiguous; give one of these names:\n  db-1  (from root:one)\n  db-2  (from root:two)",
		"m":    `"m": no entry or export has this name`,
	} {
		found, err := tenant.Find(entries, name)
		if got := outcome(err, func() string { return found.Name }); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestFindInstallation(t *testing.T) {
	all := tenant.Installations(entries, []*kcpapi.Binding{
		{Name: "first", ExportName: "db", ExportCluster: "one"},
		{Name: "second", ExportName: "db", ExportCluster: "two"},
		{Name: "dangling", ExportName: "gone", Reason: "APIExportNotFound"},
		{Name: "delisted", ExportName: "old", ExportCluster: "one", Entry: "old-1"},
		{Name: "platform", ExportName: "tenancy.kcp.io", ExportCluster: "root"},
	})
	for name, want := range map[string]string{
		"db-2": "found second", "apibinding/first": "found first", "gone": "found dangling", "old-1": "found delisted",
		"db":             `"db" is ambiguous`,
		"mq":             `"mq": no entry`,
		"tenancy.kcp.io": `"tenancy.kcp.io": no entry`,
		"":               `"": no entry`,
	} {
		found, err := tenant.FindInstallation(all, name)
		if got := outcome(err, func() string { return found.Name }); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func outcome(err error, name func() string) string {
	if err != nil {
		return err.Error()
	}
	return "found " + name()
}

func TestMatches(t *testing.T) {
	e := entry("db-1", "db", "one")
	e.Spec.DisplayName, e.Spec.Tags = "Größte PostgreSQL", []string{"c++"}
	e.Spec.Kinds = []marketplace.ExportedKind{{Kind: "Backup", Resource: "backups", Group: "example.com"}}
	for words, want := range map[string]bool{
		"postgres": true, "GRÖßTE": true, "c++ backup": true, "backups.example.com": true,
		"postgres mysql": false, ".*": false,
	} {
		if got := tenant.Matches(&e, []string{words}); got != want {
			t.Errorf("%q: got %v", words, got)
		}
	}
}
