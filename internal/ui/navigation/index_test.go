package navigation_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/kcp-dev/logicalcluster/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/ui/navigation"
)

type item = navigation.Item[struct{}]

func newItem(cluster, name string, labels map[string]string) *item {
	return navigation.NewItem(&ui.ContentConfiguration{ObjectMeta: metav1.ObjectMeta{
		Name: name, Labels: labels, Annotations: map[string]string{logicalcluster.AnnotationKey: cluster},
	}}, navigation.DefaultEntities, struct{}{})
}

func TestWhoGetsWhat(t *testing.T) {
	index := navigation.NewIndex[struct{}]("platform")
	for _, cluster := range []string{"platform", "provider", "tenant", "left"} {
		for name, labels := range map[string]map[string]string{
			"plain":   nil,
			"main":    {ui.EntityLabel: "main"},
			"db":      {ui.EntityLabel: "main", ui.ContentForLabel: "db"},
			"account": {ui.EntityLabel: "account", ui.ContentForLabel: "db"},
			"mq":      {ui.EntityLabel: "main", ui.ContentForLabel: "mq"},
		} {
			shared := index.Set(logicalcluster.Name(cluster), name, newItem(cluster, name, labels))
			if want := cluster == "platform" || labels[ui.ContentForLabel] != ""; shared != want {
				t.Errorf("%s/%s: shared = %v", cluster, name, shared)
			}
		}
		index.SetMember(logicalcluster.Name(cluster), &kcpapi.Binding{})
	}
	if !index.SetMember("left", nil) {
		t.Error("a provider that leaves affects others")
	}
	db := func(cluster logicalcluster.Name) *kcpapi.Binding {
		return &kcpapi.Binding{ExportCluster: cluster, ExportName: "db", Bound: true}
	}
	unfinished, going := db("provider"), db("provider")
	unfinished.Bound, going.Deleting = false, true

	for name, tc := range map[string]struct {
		cluster  logicalcluster.Name
		entity   string
		bindings []*kcpapi.Binding
		want     string
	}{
		"a stranger gets the platform's":      {"stranger", "main", nil, "platform/db platform/main platform/mq"},
		"own content needs no entity":         {"tenant", "account", nil, "platform/account tenant/main tenant/plain"},
		"a binding brings its export's, once": {"stranger", "account", []*kcpapi.Binding{db("provider"), db("provider")}, "platform/account provider/account"},
		"only Bound bindings count":           {"stranger", "account", []*kcpapi.Binding{unfinished, going}, "platform/account"},
		"a provider that left brings nothing": {"stranger", "account", []*kcpapi.Binding{db("left")}, "platform/account"},
		"a workspace binds its own export":    {"provider", "other", []*kcpapi.Binding{db("provider")}, "provider/main provider/plain"},
		"the platform gets its own once":      {"platform", "main", []*kcpapi.Binding{db("platform")}, "platform/db platform/main platform/mq platform/plain"},
	} {
		var got []string
		for _, it := range index.For(tc.cluster, tc.bindings, tc.entity) {
			got = append(got, fmt.Sprint(it.Cluster, "/", it.Name))
		}
		if strings.Join(got, " ") != tc.want {
			t.Errorf("%s: got %v, want %s", name, got, tc.want)
		}
	}
}

func TestOnlyCollidingNamesChangeAndAllEndUnique(t *testing.T) {
	chains := 0
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 0))
		// Some items are named after another's alias.
		pool, taken := []string{"a", "b", strings.Repeat("c", 253)}, map[string]bool{}
		var items []*item
		for range 8 {
			it := newItem(fmt.Sprint("w", rng.IntN(3)), pool[rng.IntN(len(pool))], nil)
			if key := fmt.Sprint(it.Cluster, it.Name); !taken[key] {
				taken[key], items, pool = true, append(items, it), append(pool, it.Alias())
			}
		}

		colliding, served := navigation.Colliding(items), map[string]bool{}
		for _, it := range items {
			name, shared, shadowed := it.Name, false, false
			for _, other := range items {
				shared = shared || (other != it && other.Name == it.Name)
				shadowed = shadowed || (colliding[other] && other.Alias() == it.Name)
			}
			if colliding[it] {
				name = it.Alias()
			}
			if shadowed && !shared {
				chains++
			}
			if served[name] || colliding[it] != (shared || shadowed) || len(validation.IsDNS1123Subdomain(name)) > 0 {
				t.Fatalf("seed %d: %s in %s is served as %s", seed, it.Name, it.Cluster, name)
			}
			served[name] = true
		}
	}
	if chains == 0 {
		t.Error("no name collided with an alias")
	}
}

func TestLabelsUnderWhichNoTenantGetsContent(t *testing.T) {
	provider := navigation.Place{Exports: []string{"db.example.com"}, KnowsExports: true}
	for _, tc := range []struct {
		labels map[string]string
		place  navigation.Place
		want   string
	}{
		{nil, provider, ""},
		{map[string]string{ui.ContentForLabel: "db.example.com", "portal.openmfp.org/entity": "account"}, provider, ""},
		{map[string]string{ui.ContentForLabel: "db.example.com", ui.EntityLabel: "main"}, provider, ""},
		{map[string]string{ui.ContentForLabel: "any", ui.EntityLabel: "main"}, navigation.Place{}, ""},
		{map[string]string{ui.ContentForLabel: "any", ui.EntityLabel: "main"}, navigation.Place{Platform: true, KnowsExports: true}, ""},
		{nil, navigation.Place{Platform: true}, "ui.platform-mesh.io/entity is missing"},
		{map[string]string{ui.ContentForLabel: "db.example.com", ui.EntityLabel: "account"}, provider, `is "account"; set it to main`},
		{map[string]string{ui.ContentForLabel: "db.example.com", "ui.platform-mesh.ui/entity": "main"}, provider, "must be spelt ui.platform-mesh.io/entity"},
		{map[string]string{ui.ContentForLabel: "db.example.org", ui.EntityLabel: "main"}, provider, `not the ProviderMetadata; did you mean "db.example.com"?`},
	} {
		if got := strings.Join(navigation.DefaultEntities.Unserved(tc.labels, tc.place), "\n"); !strings.Contains(got, tc.want) || (got == "") != (tc.want == "") {
			t.Errorf("%v: got %q, want %q", tc.labels, got, tc.want)
		}
	}
}

func TestContentForOneConsumer(t *testing.T) {
	index := navigation.NewIndex[struct{}]("platform")
	index.SetMember("provider", &kcpapi.Binding{})
	bound := []*kcpapi.Binding{{ExportCluster: "provider", ExportName: "db", Bound: true}}
	address := func(consumer string) {
		index.Set("provider", "page", newItem("provider", "page", map[string]string{ui.ContentForLabel: "db", ui.ConsumerLabel: consumer}))
	}
	counts := func() string {
		return fmt.Sprint(len(index.For("a", bound, "main")), len(index.For("b", bound, "main")), len(index.For("a", nil, "main")), len(index.For("provider", nil, "main")))
	}
	address("a")
	if counts() != "1 0 0 0" {
		t.Errorf("for a: %s", counts())
	}
	address("b")
	if counts() != "0 1 0 0" {
		t.Errorf("for b: %s", counts())
	}
	index.Set("provider", "page", nil)
	if counts() != "0 0 0 0" {
		t.Errorf("deleted: %s", counts())
	}
}
