package fleet

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kcp-dev/logicalcluster/v3"
)

func randomKey(r *rand.Rand) objectKey {
	return objectKey{logicalcluster.Name(fmt.Sprint("cluster-", r.IntN(3))), fmt.Sprint("name-", r.IntN(3))}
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
