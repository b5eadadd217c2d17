package access

import (
	"math/rand/v2"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

func randomSelector(r *rand.Rand) *metav1.LabelSelector {
	selector := &metav1.LabelSelector{}
	for range 1 + r.IntN(2) {
		requirement := metav1.LabelSelectorRequirement{Key: []string{"a", "b"}[r.IntN(2)]}
		requirement.Operator = []metav1.LabelSelectorOperator{metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn, metav1.LabelSelectorOpExists, metav1.LabelSelectorOpDoesNotExist}[r.IntN(4)]
		if requirement.Operator == metav1.LabelSelectorOpIn || requirement.Operator == metav1.LabelSelectorOpNotIn {
			requirement.Values = [][]string{{"x"}, {"y"}, {"x", "y"}}[r.IntN(3)]
		}
		selector.MatchExpressions = append(selector.MatchExpressions, requirement)
	}
	return selector
}

// everyObject has each way in which those selectors can see an object's labels.
func everyObject() (all []labels.Set) {
	values := []string{"", "x", "y", "z"}
	for _, a := range values {
		for _, b := range values {
			set := labels.Set{}
			for key, value := range map[string]string{"a": a, "b": b} {
				if value != "" {
					set[key] = value
				}
			}
			all = append(all, set)
		}
	}
	return all
}

func TestIncludesAgreesWithTryingEveryObject(t *testing.T) {
	outcomes, objects := map[bool]int{}, everyObject()
	for seed := range uint64(5000) {
		r := rand.New(rand.NewPCG(seed, 0))
		outer, inner := randomSelector(r), randomSelector(r)
		wide, _ := metav1.LabelSelectorAsSelector(outer)
		narrow, _ := metav1.LabelSelectorAsSelector(inner)
		// A selector that contradicts itself may count as asking for more, which errs on the safe side.
		if !slices.ContainsFunc(objects, func(set labels.Set) bool { return narrow.Matches(set) }) {
			continue
		}
		want := !slices.ContainsFunc(objects, func(set labels.Set) bool { return narrow.Matches(set) && !wide.Matches(set) })
		outcomes[want]++
		if includes(outer, inner) != want {
			t.Fatalf("seed %d: whether %q includes %q is %t", seed, wide, narrow, want)
		}
	}
	if outcomes[true] < 100 || outcomes[false] < 100 {
		t.Errorf("the cases are one-sided: %v", outcomes)
	}
}
