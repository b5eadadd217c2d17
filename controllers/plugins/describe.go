package plugins

import (
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	"github.com/souk-project/souk/internal/kit/helm"
	"github.com/souk-project/souk/internal/kit/status"
)

// announce gives Ready and Applied the same verdict.
func announce(obj client.Object, s *plugins.PluginStatus, verdict status.Verdict) {
	declare(&s.Status, obj.GetGeneration(), verdict)
	verdict.Set(&s.Conditions, plugins.ConditionApplied, obj.GetGeneration())
}

func blocked(obj client.Object, s *plugins.PluginStatus, err error) {
	announce(obj, s, verdictOf(err))
	s.InputDigest = ""
}

func describe(obj client.Object, s *plugins.PluginStatus, w desired, done *result[releaseState], healthTimeout time.Duration) {
	r, found := &s.Release, done.value
	if found.Revision > 0 {
		r.Revision, r.ChartVersion, s.Kept = int32(found.Revision), found.ChartVersion, nil //nolint:gosec // It is only shown.
		for _, o := range found.Kept {
			s.Kept = append(s.Kept, plugins.KeptObject(o))
		}
	}
	switch {
	case done.err == nil:
		r.Version = w.definition.Version
		applied := status.True(plugins.ReasonInstalled, "The release %s is deployed in the namespace %s.%s", r.Name, r.Namespace, helm.DescribeKept(found.Kept))
		declare(&s.Status, obj.GetGeneration(), healthVerdict(found.Health, applied, inGracePeriod(s, healthTimeout)))
		applied.Set(&s.Conditions, plugins.ConditionApplied, obj.GetGeneration())
	case found.Revision > 0 && !found.Faulty:
		announce(obj, s, verdictOf(fmt.Errorf("%w\nAny upgrade was rolled back, so the release is at its last good state: revision %d, of the chart's version %s%s", done.err, r.Revision, r.ChartVersion, remedyFor(done.err))))
	default:
		announce(obj, s, verdictOf(fmt.Errorf("%w%s", done.err, remedyFor(done.err))))
	}
}

// inGracePeriod reports whether a release was Ready less than a time ago, as when a node is drained.
func inGracePeriod(s *plugins.PluginStatus, timeout time.Duration) bool {
	ready := meta.FindStatusCondition(s.Conditions, plugins.ConditionReady)
	return ready == nil || ready.Status != metav1.ConditionFalse || (ready.Reason == plugins.ReasonProgressing && time.Since(ready.LastTransitionTime.Time) < timeout)
}

func healthVerdict(h helm.Health, healthy status.Verdict, inGrace bool) status.Verdict {
	reason, undo := plugins.ReasonProgressing, ""
	if h.Trouble == "" {
		return healthy
	} else if h.Failed || (!inGrace && time.Now().After(h.Deadline)) {
		reason = plugins.ReasonUnhealthy
	}
	if h.RollsBack {
		undo = fmt.Sprintf("\nThe upgrade is rolled back unless it is healthy by %s.", h.Deadline.UTC().Format(time.RFC3339))
	}
	return status.False(reason, "The release is applied, but not healthy.\n%s%s", h.Trouble, undo)
}

const refresh = "change the annotation " + plugins.RefreshAnnotation

// remedies are for the failures that no retry ends, by what the error has in it.
var remedies = [][2]string{
	{"is immutable", "Kubernetes cannot change that field. Go back to its earlier value, or delete that object on the cluster, and " + refresh + "."},
	{"updates to statefulset spec", "Go back to the earlier value, or run `kubectl delete --cascade=orphan` on that StatefulSet, which keeps its pods and volumes, and " + refresh + "."},
	{"duplicate entries for key", "The chart renders that entry twice. Remove the value that adds the second one, or use a version of the chart that has it once."},
	{"did not become healthy", "To try it again, change a value, or " + refresh + "."},
}

func remedyFor(err error) string {
	for _, remedy := range remedies {
		if strings.Contains(err.Error(), remedy[0]) {
			return "\n" + remedy[1]
		}
	}
	return ""
}
