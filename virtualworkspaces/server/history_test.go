package server

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/watch"
)

var testEpoch = time.Unix(versionEpoch+1000, 0)

func testObject(name, color string, body int) *Object {
	o, err := NewObject(Content{
		Meta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"color": color}},
		Body: NewBody(fmt.Appendf(nil, `"spec":%d`, body)),
	})
	if err != nil {
		panic(err)
	}
	return o
}

// content is a workspace's objects, by name.
type content map[string]*Object

func (c content) objects(logicalcluster.Name) ([]*Object, error) {
	var sorted []*Object
	for _, name := range slices.Sorted(maps.Keys(c)) {
		sorted = append(sorted, c[name])
	}
	return sorted, nil
}

// mutate draws from few values, so that earlier content often comes back.
func (c content) mutate(rng *rand.Rand) {
	for range 1 + rng.IntN(3) {
		if name := fmt.Sprint("o", rng.IntN(6)); rng.IntN(3) == 0 {
			delete(c, name)
		} else {
			c[name] = testObject(name, []string{"red", "blue"}[rng.IntN(2)], rng.IntN(2))
		}
	}
}

func (c content) digests(f filter) map[string]uint64 {
	digests := map[string]uint64{}
	for name, o := range c {
		if f.labels.Matches(o.labels) {
			digests[name] = o.digest
		}
	}
	return digests
}

func testQuery(selector labels.Set, resourceVersion string) *query {
	q := &query{filter: filter{labels.SelectorFromSet(selector), fields.Everything()}}
	q.ResourceVersion = resourceVersion
	return q
}

func mustRead(t *testing.T, s *store) history {
	t.Helper()
	h, _, err := s.read("w")
	if err != nil {
		t.Fatal(err)
	}
	return h
}

// mirror is a client that lists, and then watches from the last version it got.
type mirror struct {
	selector labels.Set
	objects  map[string]uint64
	at       string
	relists  int
}

func (m *mirror) list(t *testing.T, h history) {
	p, err := h.page(testQuery(m.selector, ""))
	if err != nil {
		t.Fatal(err)
	}
	m.objects, m.at = map[string]uint64{}, p.version.String()
	for _, it := range p.items {
		m.objects[it.name] = it.digest
	}
}

// watch takes at most limit events, like a connection that is cut.
func (m *mirror) watch(t *testing.T, h history, limit int) {
	c, _, err := openCursor(h, testQuery(m.selector, m.at))
	if errors.Is(err, errVersionExpired) {
		m.relists++
		m.list(t, h)
		return
	}
	notices, err := c.advance(h)
	if err != nil {
		t.Fatal(err)
	}
	for _, n := range notices[:min(limit, len(notices))] {
		if _, known := m.objects[n.item.name]; known == (n.kind == watch.Added) {
			t.Fatalf("%s for %s, which the client knows = %v", n.kind, n.item.name, known)
		}
		m.objects[n.item.name] = n.item.digest
		if n.kind == watch.Deleted {
			delete(m.objects, n.item.name)
		}
		m.at = n.item.version.String()
	}
}

func TestAWatchersReplayEqualsTheList(t *testing.T) {
	for _, replicas := range []int{1, 3} {
		relists := 0
		for seed := range uint64(100) {
			rng, objects, now := rand.New(rand.NewPCG(seed, 0)), content{}, testEpoch
			var stores []*store
			for range replicas {
				stores = append(stores, newStore(objects.objects, func() time.Time { return now }))
			}
			read := func() history { return mustRead(t, stores[rng.IntN(replicas)]) }
			mirrors := []*mirror{{}, {selector: labels.Set{"color": "red"}}}
			for _, m := range mirrors {
				m.list(t, read())
			}

			for step := range 60 {
				objects.mutate(rng)
				now = now.Add(time.Duration(rng.IntN(2)) * time.Second)
				for _, s := range stores {
					s.invalidateAll()
				}
				for _, m := range mirrors {
					m.watch(t, read(), rng.IntN(3))
					if rng.IntN(3) > 0 {
						continue
					}
					m.watch(t, read(), 1<<30)
					if want := objects.digests(testQuery(m.selector, "").filter); !maps.Equal(m.objects, want) {
						t.Fatalf("%d replicas, seed %d, step %d: the watcher has %v, and the list %v", replicas, seed, step, m.objects, want)
					}
				}
			}
			relists += mirrors[0].relists + mirrors[1].relists
		}
		if (relists == 0) != (replicas == 1) {
			t.Errorf("%d replicas: %d relists; one replica must need none, and several must exercise them", replicas, relists)
		}
	}
}

func TestPagesMakeUpOneSnapshot(t *testing.T) {
	for seed := range uint64(200) {
		rng, objects := rand.New(rand.NewPCG(seed, 0)), content{}
		s := newStore(objects.objects, func() time.Time { return testEpoch })
		for range 8 {
			objects.mutate(rng)
		}
		q := testQuery([]labels.Set{nil, {"color": "red"}}[rng.IntN(2)], "")
		q.Limit = 1 + rng.Int64N(3)
		want, got := objects.digests(q.filter), map[string]uint64{}
		for count := 0; ; {
			p, err := mustRead(t, s).page(q)
			if err != nil || int64(len(p.items)) > q.Limit {
				t.Fatalf("seed %d: %d items, error %v", seed, len(p.items), err)
			}
			for _, it := range p.items {
				got[it.name] = it.digest
				count++
			}
			q.Continue = p.next
			if p.next == "" {
				if !maps.Equal(got, want) || count != len(want) {
					t.Fatalf("seed %d: %d items %v, want %v", seed, count, got, want)
				}
				break
			}
			objects.mutate(rng)
			s.invalidateAll()
		}
	}
}

func TestVersionsAndTokensHoldOnlyForEqualContent(t *testing.T) {
	a, b, c := testObject("a", "red", 0), testObject("b", "red", 0), testObject("c", "red", 0)
	first := testQuery(nil, "")
	first.Limit = 1
	p, err := newHistory("w", []*Object{a, b}, testEpoch).page(first)
	if err != nil {
		t.Fatal(err)
	}
	later := testEpoch.Add(time.Hour)
	worn := newHistory("w", []*Object{a, b}, later)
	for i := range keptEvents + 2 {
		worn = worn.update([]*Object{a, b, testObject("c", "red", i)}, later)
	}

	for name, tc := range map[string]struct {
		replica history
		honours bool
	}{
		"a replica with equal content":     {newHistory("w", []*Object{a, b}, later), true},
		"a replica that has moved on":      {newHistory("w", []*Object{a, b}, later).update([]*Object{a, b, c}, later), true},
		"a replica that has long moved on": {worn, false},
		"a replica with other content":     {newHistory("w", []*Object{a, c}, later), false},
		"another workspace":                {newHistory("other", []*Object{a, b}, testEpoch), false},
	} {
		t.Run(name, func(t *testing.T) {
			next := testQuery(nil, "")
			next.Continue = p.next
			rest, pageErr := tc.replica.page(next)
			_, _, watchErr := openCursor(tc.replica, testQuery(nil, p.version.String()))
			if tc.honours && (pageErr != nil || watchErr != nil || len(rest.items) != 1 || rest.items[0].name != "b") {
				t.Errorf("got %d items, and the errors %v and %v", len(rest.items), pageErr, watchErr)
			}
			if !tc.honours && (!errors.Is(pageErr, errTokenExpired) || !errors.Is(watchErr, errVersionExpired)) {
				t.Errorf("got the errors %v and %v, want 410s", pageErr, watchErr)
			}
		})
	}
}

func TestAHistoryOfLargeObjectsIsShort(t *testing.T) {
	h := newHistory("w", nil, testEpoch)
	for i := range 50 {
		large := testObject("a", "red", i)
		large.size = 1 << 20
		h = h.update([]*Object{large}, testEpoch)
	}
	if len(h.events) != 9 {
		t.Errorf("kept %d events, want the latest and 8 MiB of earlier ones", len(h.events))
	}
}

func TestOnlyIdleHistoriesExpire(t *testing.T) {
	now := testEpoch
	s := newStore(content{}.objects, func() time.Time { return now })
	_, idle, _ := s.read("idle")
	now = now.Add(idleLifetime)
	mustRead(t, s)
	now = now.Add(time.Second)
	s.expire()
	select {
	case <-idle:
	default:
		t.Error("a reader of the expired history was not woken")
	}
	if got := slices.Collect(maps.Keys(s.views)); !slices.Equal(got, []logicalcluster.Name{"w"}) {
		t.Errorf("kept %v", got)
	}
}

func TestIdleHistoriesKeepFewReplacedObjects(t *testing.T) {
	now, c := testEpoch, content{}
	s := newStore(c.objects, func() time.Time { return now })
	for i := range 200 {
		c["icon"] = testObject("icon", "red", i)
		c["icon"].size = 1 << 20
		s.invalidateAll()
		now = now.Add(time.Second)
		if _, _, err := s.read(logicalcluster.Name(fmt.Sprint(i))); err != nil {
			t.Fatal(err)
		}
	}
	s.expire()
	if want := idleBytes>>20 + int(expireInterval.Seconds()) + 1; len(s.views) != want || s.views["199"] == nil || s.views["0"] != nil {
		t.Errorf("%d histories are left, and not the latest %d", len(s.views), want)
	}
}
