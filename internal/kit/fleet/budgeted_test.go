package fleet

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/kcp-dev/logicalcluster/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kit/budget"
)

func TestTheOldestObjectsAreWholeInWhateverOrderTheyCome(t *testing.T) {
	type offering = *marketplace.Offering
	loads := 0
	for seed := range uint64(100) {
		rng, limit := rand.New(rand.NewPCG(seed, 0)), budget.Limit{Count: 4, Size: 100}
		stored, cached, told := map[string]offering{}, map[string]offering{}, map[string]offering{}
		put := func(m map[string]offering, name string, o offering) {
			m[name] = o
			if o == nil {
				delete(m, name)
			}
		}
		b := NewBudgeted(limit, func(o offering) int { return len(o.Spec.Description) }, func(o offering) { o.Spec.Description = "" },
			func(_ logicalcluster.Name, name string, o offering) { put(told, name, o) })
		read := func(_ context.Context, stub client.Object) (client.Object, error) {
			loads++
			return stored[stub.GetName()].DeepCopy(), nil
		}
		for step := range 100 {
			name := fmt.Sprint(rng.IntN(8))
			var o offering
			if rng.IntN(4) > 0 {
				o = &marketplace.Offering{ObjectMeta: in("a", name), Spec: marketplace.OfferingSpec{Description: strings.Repeat("x", 1+rng.IntN(60))}}
				o.ResourceVersion, o.CreationTimestamp = fmt.Sprint(step), metav1.Unix(rng.Int64N(5), 0)
			}
			put(stored, name, o.DeepCopy())
			if o != nil {
				b.admit(o)
				b.admit(o)
			}
			put(cached, name, o)
			b.set("a", name, o)
			held := 0
			for _, o := range cached {
				held += len(o.Spec.Description)
			}
			if held > 200 {
				t.Fatalf("seed %d, step %d: the cache holds %d bytes, which is more than any limit", seed, step, held)
			}
			if rng.IntN(20) == 0 {
				limit.Size = budget.Size(50 + rng.IntN(150))
				b.SetLimit(limit)
			}
			if rng.IntN(2) == 0 {
				continue
			}
			if err := b.load(t.Context(), read); err != nil || len(told) != len(stored) {
				t.Fatalf("seed %d, step %d: %d of %d objects, and %v", seed, step, len(told), len(stored), err)
			}
			size := 0
			for i, o := range slices.SortedFunc(maps.Values(stored), func(a, b offering) int { return byAge(&entry[offering]{object: a}, &entry[offering]{object: b}) }) {
				size += len(o.Spec.Description)
				got, fits := told[o.Name], limit.Allows(i+1, size)
				if got != b.Get("a", o.Name) || got.ResourceVersion != o.ResourceVersion || budget.IsStub(got) == fits || (got.Spec.Description == o.Spec.Description) != fits {
					t.Fatalf("seed %d, step %d: the object at %d, with %d bytes so far, is %v", seed, step, i, size, got)
				}
			}
		}
	}
	if loads == 0 {
		t.Error("no object had to be read again")
	}
}
