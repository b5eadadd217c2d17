package fleet

import (
	"testing"
	"time"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/souk-project/souk/internal/kit/kcpapi"
)

func TestASliceCountsOnlyWhileKCPFillsIt(t *testing.T) {
	for conditions, want := range map[string]bool{
		``: false,
		`{type: APIExportValid, status: "False"}`:                                         false,
		`{type: APIExportValid, status: "True"}, {type: PartitionValid, status: "False"}`: false,
		`{type: APIExportValid, status: "True"}, {type: PartitionValid, status: "True"}`:  true,
	} {
		var slice apisv1alpha1.APIExportEndpointSlice
		if err := yaml.UnmarshalStrict([]byte("status: {conditions: ["+conditions+"]}"), &slice); err != nil {
			t.Fatal(err)
		}
		if err := kcpapi.Maintained(&slice); (err == nil) != want {
			t.Errorf("%s: %v", conditions, err)
		}
	}
}

func TestASlicesAgeSurvivesAClockThatIsAhead(t *testing.T) {
	now := time.Unix(1e9, 0)
	for created, want := range map[time.Duration]time.Duration{-time.Hour: time.Hour, 0: time.Second, time.Hour: time.Second} {
		slice := &apisv1alpha1.APIExportEndpointSlice{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(now.Add(created))}}
		if got := maintainedFor(slice, now.Add(-time.Second), now); got != want {
			t.Errorf("created at %s: got %s, want %s", created, got, want)
		}
	}
}
