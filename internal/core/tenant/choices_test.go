package tenant

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

func TestNarrowingNeverReachesBeyondWhatIsAsked(t *testing.T) {
	texts := []string{"a=1", "a=2", "a=1,b=1", "a in (1,2)", "a notin (1)", "b", "!b"}
	for _, asked := range texts {
		for _, own := range texts {
			askedSelector, _ := metav1.ParseToLabelSelector(asked)
			ownSelector, _ := metav1.ParseToLabelSelector(own)
			got, err := metav1.LabelSelectorAsSelector(both(askedSelector, ownSelector))
			want, _ := labels.Parse(asked + "," + own)
			for _, set := range []labels.Set{{}, {"a": "1"}, {"a": "2"}, {"a": "3"}, {"b": "1"}, {"a": "1", "b": "1"}, {"a": "2", "b": "2"}} {
				if err != nil || got.Matches(set) != want.Matches(set) {
					t.Errorf("%s and %s give %v (%v), which is wrong for %s", asked, own, got, err, set)
				}
			}
		}
	}
}
