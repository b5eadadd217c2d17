package catalog_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/kcp-dev/logicalcluster/v3"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// Few names, shared by all workspaces, make events collide often.
var (
	clusters = []logicalcluster.Name{"w0", "w1", "w2"}
	names    = []string{"a", "b"}
)

type factKey struct {
	kind    string
	cluster logicalcluster.Name
	name    string
}

// world is the latest value of every fact. A nil pointer says that it is gone.
type world map[factKey]any

func pick[T any](rng *rand.Rand, values ...T) T { return values[rng.IntN(len(values))] }

func mostly[T any](rng *rand.Rand, value *T) *T { return pick(rng, value, value, value, value, nil) }

func randomFact(rng *rand.Rand) (factKey, any) {
	at := rng.IntN(len(clusters))
	cluster, name, other := clusters[at], pick(rng, names...), pick(rng, names...)
	switch kind := pick(rng, "provider", "tenant", "metadata", "offering", "export", "schema", "binding", "workspace", "roots", "suspension"); kind {
	case "provider", "tenant":
		return factKey{kind, cluster, ""}, mostly(rng, member())
	case "metadata":
		return factKey{kind, cluster, name}, mostly(rng, newMetadata(name, fmt.Sprint("title ", rng.IntN(9))))
	case "offering":
		offering := newOffering(name, pick(rng, names...), other, rng.Int64N(2))
		offering.Spec.Lifecycle = pick(rng, marketplace.LifecycleAvailable, marketplace.LifecycleDeprecated, marketplace.LifecycleWithdrawn)
		offering.Spec.Successor = pick(rng, nil, &marketplace.ExportReference{Path: pick(rng, clusters...).String(), Name: pick(rng, names...)})
		return factKey{kind, cluster, name}, pick(rng, offering, nil)
	case "export":
		export := newExport(name, pick(rng, "", "a", "b"))
		export.Status.IdentityHash = pick(rng, "", "x", "x", "y")
		export.Spec.Resources = []marketplace.ExportedResource{{Name: "things", Schema: other}}
		return factKey{kind, cluster, name}, mostly(rng, export)
	case "schema":
		return factKey{kind, cluster, name}, mostly(rng, &catalog.Schema{ExportedKind: marketplace.ExportedKind{Resource: "things", Kind: pick(rng, "Thing", "Widget")}})
	case "binding":
		binding := &kcpapi.Binding{Cluster: cluster, Name: name, ExportName: other, ExportCluster: pick(rng, clusters...), Bound: rng.IntN(2) == 0}
		return factKey{kind, cluster, name}, mostly(rng, binding)
	case "suspension":
		return factKey{kind: kind}, pick(rng, catalog.Suspension{Workspace: "root:other"}, catalog.Suspension{Workspace: "root:one:child"}, catalog.Suspension{Workspace: "root:other", Clusters: []logicalcluster.Name{cluster}})
	case "workspace":
		// Each workspace can hold the next, so the tree is w0:child:child.
		return factKey{kind, cluster, "child"}, pick(rng, "", logicalcluster.Name(fmt.Sprint("w", at+1)))
	default:
		return factKey{kind: kind}, pick(rng, "root:one", "root:two")
	}
}

func tell(c *catalog.Catalog, key factKey, value any) {
	switch key.kind {
	case "provider":
		c.SetProvider(key.cluster, value.(*kcpapi.Binding))
	case "tenant":
		c.SetTenant(key.cluster, value.(*kcpapi.Binding))
	case "metadata":
		c.SetProviderMetadata(key.cluster, key.name, value.(*marketplace.ProviderMetadata))
	case "offering":
		c.SetOffering(key.cluster, key.name, value.(*marketplace.Offering))
	case "export":
		c.SetExport(key.cluster, key.name, value.(*marketplace.APIExport))
	case "schema":
		c.SetSchema(key.cluster, key.name, value.(*catalog.Schema))
	case "binding":
		c.SetBinding(key.cluster, key.name, value.(*kcpapi.Binding))
	case "workspace":
		c.SetWorkspace(key.cluster, key.name, value.(logicalcluster.Name))
	case "suspension":
		spec := value.(catalog.Suspension)
		spec.Reason = "Why."
		c.SetSuspensions([]catalog.Suspension{spec})
	case "roots":
		c.SetRoots(map[logicalcluster.Name]logicalcluster.Path{"w0": logicalcluster.NewPath(value.(string))})
	}
}

func fact[T any](w world, kind string, cluster logicalcluster.Name, name string) T {
	value, _ := w[factKey{kind, cluster, name}].(T)
	return value
}

// seen is what the reference below says of an entry.
type seen struct {
	Title, Kind, Path, Binding, Successor string
	Lifecycle                             marketplace.Lifecycle
	Phase                                 marketplace.Phase
}

// entries computes a tenant's view from scratch, sharing no logic with the catalog.
func (w world) entries(tenant logicalcluster.Name) map[string]seen {
	view, entryOf := map[string]seen{}, map[string]string{}
	if fact[*kcpapi.Binding](w, "tenant", tenant, "") == nil {
		return view
	}
	for at, cluster := range clusters {
		for _, name := range names {
			export := fact[*marketplace.APIExport](w, "export", cluster, name)
			if export == nil || export.Status.IdentityHash == "" || fact[*kcpapi.Binding](w, "provider", cluster, "") == nil {
				continue
			}
			offer := w.offer(cluster, export)
			if s := fact[catalog.Suspension](w, "suspension", "", ""); slices.Contains(s.Clusters, cluster) || (s.Workspace != "" && strings.HasPrefix(w.path(at), s.Workspace)) {
				offer.Lifecycle = marketplace.LifecycleWithdrawn
			}
			metadata := fact[*marketplace.ProviderMetadata](w, "metadata", cluster, offer.ProviderMetadataName)
			binding, phase := w.installation(tenant, cluster, name)
			if metadata == nil || (binding == "" && offer.Lifecycle == marketplace.LifecycleWithdrawn) {
				continue
			}
			entry := seen{Title: metadata.Spec.DisplayName, Path: w.path(at), Binding: binding, Lifecycle: offer.Lifecycle, Phase: phase}
			if kind := fact[*catalog.Schema](w, "schema", cluster, export.Spec.Resources[0].Schema); kind != nil {
				entry.Kind = kind.Kind
			}
			if offer.Successor != nil {
				entry.Successor = offer.Successor.Path + "/" + offer.Successor.Name
			}
			entryName := catalog.EntryName(cluster, name, metadata.Name)
			view[entryName], entryOf[cluster.String()+"/"+name] = entry, entryName
		}
	}
	// An entry names only another in the same view.
	for name, entry := range view {
		entry.Successor = entryOf[entry.Successor]
		view[name] = entry
	}
	return view
}

func (w world) offer(cluster logicalcluster.Name, export *marketplace.APIExport) marketplace.OfferingSpec {
	for created := range int64(2) {
		for _, name := range names {
			if o := fact[*marketplace.Offering](w, "offering", cluster, name); o != nil && o.Spec.APIExportName == export.Name && o.CreationTimestamp.Unix() == created {
				return o.Spec
			}
		}
	}
	return marketplace.OfferingSpec{ProviderMetadataName: export.Labels[marketplace.ContentForLabel], Lifecycle: marketplace.LifecycleAvailable}
}

func (w world) installation(tenant, cluster logicalcluster.Name, export string) (string, marketplace.Phase) {
	for _, phase := range []marketplace.Phase{marketplace.PhaseInstalled, marketplace.PhaseInstalling} {
		for _, name := range names {
			b := fact[*kcpapi.Binding](w, "binding", tenant, name)
			if b != nil && b.ExportCluster == cluster && b.ExportName == export && b.Bound == (phase == marketplace.PhaseInstalled) {
				return name, phase
			}
		}
	}
	return "", marketplace.PhaseAvailable
}

func (w world) path(at int) string {
	path := fact[string](w, "roots", "", "")
	for _, parent := range clusters[:at] {
		if path == "" || fact[*kcpapi.Binding](w, "tenant", parent, "") == nil || fact[logicalcluster.Name](w, "workspace", parent, "child") == "" {
			return clusters[at].String()
		}
		path += ":child"
	}
	if path == "" {
		return clusters[at].String()
	}
	return path
}

// answers holds everything that a catalog says about one workspace.
type answers struct {
	Entries []marketplace.MarketplaceEntry
	Report  catalog.Report
}

func ask(c *catalog.Catalog, cluster logicalcluster.Name) answers {
	a := answers{Report: c.Report(cluster)}
	entries, _ := c.Entries(cluster)
	for _, e := range entries {
		entry := marketplace.MarketplaceEntry{ObjectMeta: e.Meta(), Spec: e.Spec, Status: e.Status}
		entry.Spec.APIBindingName = e.BindingName
		a.Entries = append(a.Entries, entry)
	}
	return a
}

func (a answers) seen() map[string]seen {
	view := map[string]seen{}
	for _, e := range a.Entries {
		// The reference has no stand-ins.
		if len(e.Spec.Kinds) == 0 {
			continue
		}
		view[e.Name] = seen{e.Spec.DisplayName, e.Spec.Kinds[0].Kind, e.Spec.APIExport.Annotations["kcp.io/path"], e.Spec.APIBindingName, e.Status.Successor, e.Spec.Lifecycle, e.Status.Phase}
	}
	return view
}

func TestAnyOrderOfEventsGivesTheCatalogComputedFromScratch(t *testing.T) {
	phases := map[marketplace.Phase]int{}
	for seed := range uint64(60) {
		rng := rand.New(rand.NewPCG(seed, 0))
		c, w := catalog.New(), world{}
		var change catalog.Change
		c.Subscribe(func(latest catalog.Change) { change = latest })
		last := map[logicalcluster.Name]answers{}

		for step := range 400 {
			key, value := randomFact(rng)
			w[key] = value
			tell(c, key, value)
			for _, cluster := range clusters {
				got := ask(c, cluster)
				if want := w.entries(cluster); !maps.Equal(want, got.seen()) {
					t.Fatalf("seed %d, step %d, %s (-scratch +catalog):\n%s", seed, step, cluster, cmp.Diff(want, got.seen()))
				}
				if !reflect.DeepEqual(last[cluster].Entries, got.Entries) && !change.AllTenants && !slices.Contains(change.Tenants, cluster) {
					t.Fatalf("seed %d, step %d: %v changed the entries of %s unannounced", seed, step, key, cluster)
				}
				if !reflect.DeepEqual(last[cluster].Report, got.Report) && !slices.Contains(change.Providers, cluster) {
					t.Fatalf("seed %d, step %d: %v changed the report of %s unannounced", seed, step, key, cluster)
				}
				last[cluster] = got
				for _, entry := range got.Entries {
					phases[entry.Status.Phase]++
				}
			}
		}

		keys := slices.SortedFunc(maps.Keys(w), func(a, b factKey) int { return slices.Compare([]byte(fmt.Sprint(a)), []byte(fmt.Sprint(b))) })
		rng.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
		fresh := catalog.New()
		for _, key := range keys {
			tell(fresh, key, w[key])
		}
		for _, cluster := range clusters {
			if !reflect.DeepEqual(ask(fresh, cluster), last[cluster]) {
				t.Fatalf("seed %d: a catalog told only the final facts answers otherwise for %s", seed, cluster)
			}
		}
	}
	if len(phases) != 3 {
		t.Errorf("the events must reach Available, Installing and Installed; they reached %v", phases)
	}
}
