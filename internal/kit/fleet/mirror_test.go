package fleet

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kcp-dev/logicalcluster/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
)

func randomKey(r *rand.Rand) objectKey {
	return objectKey{logicalcluster.Name(fmt.Sprint("cluster-", r.IntN(3))), fmt.Sprint("name-", r.IntN(3))}
}

func TestAfterAListTheHandlerKnowsWhatTheServerHas(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 0))
		server, told, calls := map[objectKey]string{}, map[objectKey]string{}, 0
		m := newMirror(Watch(&marketplace.Offering{}, nil, func(cluster logicalcluster.Name, name string, obj *marketplace.Offering) {
			calls++
			if delete(told, objectKey{cluster, name}); obj != nil {
				told[objectKey{cluster, name}] = obj.ResourceVersion
			}
		}))
		object := func(key objectKey) any {
			return &marketplace.Offering{ObjectMeta: metav1.ObjectMeta{
				Name: key.name, ResourceVersion: server[key], Annotations: map[string]string{logicalcluster.AnnotationKey: key.cluster.String()},
			}}
		}
		relist := func() {
			var items []any
			for key := range server {
				items = append(items, object(key))
			}
			_ = m.Replace(items, "")
		}
		for version := range 30 {
			key, deliver := randomKey(r), m.Update
			if server[key] = fmt.Sprint(version); r.IntN(3) == 0 {
				delete(server, key)
				deliver = m.Delete
			}
			if missed := r.IntN(2) == 0; !missed {
				_ = deliver(object(key))
			}
		}

		if relist(); !maps.Equal(told, server) {
			t.Fatalf("seed %d: the handler knows %v, and the server has %v", seed, told, server)
		}
		before := calls
		if relist(); calls != before {
			t.Fatalf("seed %d: a list without news made %d calls", seed, calls-before)
		}
	}
}

func TestTheFirstLayerThatHasAnObjectCounts(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 0))
		sources, told := make([]map[objectKey]int, 1+r.IntN(3)), map[objectKey]int{}
		for i := range sources {
			sources[i] = map[objectKey]int{}
		}
		layers := Layers(len(sources), func(cluster logicalcluster.Name, name string, value int) { told[objectKey{cluster, name}] = value })
		for range 60 {
			i, key, value := r.IntN(len(sources)), randomKey(r), r.IntN(3)
			sources[i][key] = value
			layers[i](key.cluster, key.name, value)

			want := 0
			if first := slices.IndexFunc(sources, func(s map[objectKey]int) bool { return s[key] != 0 }); first >= 0 {
				want = sources[first][key]
			}
			if told[key] != want {
				t.Fatalf("seed %d: %v is %d, and the sources are %v", seed, key, told[key], sources)
			}
		}
	}
}
