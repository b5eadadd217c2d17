package terminal

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/validation"

	terminal "github.com/souk-project/souk/apis/terminal/v1alpha1"
)

func newTerminal(cluster, name, user string) *terminal.Terminal {
	return &terminal.Terminal{
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: uuid.NewUUID(), Annotations: map[string]string{logicalcluster.AnnotationKey: cluster}},
		Spec:       terminal.TerminalSpec{Creator: terminal.Identity{Username: user}},
	}
}

func TestLimitsHoldBeforeAnyStatusIsWritten(t *testing.T) {
	r := newAdmissions(func() Limits { return Limits{PerUser: 2, PerWorkspace: 3} })
	cache := map[string]*terminal.Terminal{}
	admit := func(obj *terminal.Terminal) error {
		return r.admit(obj, func() *terminal.Terminal { return cache[logicalcluster.From(obj).String()+"/"+obj.Name] })
	}
	add := func(cluster, name, user, want string) *terminal.Terminal {
		t.Helper()
		obj := newTerminal(cluster, name, user)
		r.setMember(logicalcluster.Name(cluster), true)
		r.observe(cache[cluster+"/"+name], obj)
		cache[cluster+"/"+name] = obj
		if err := admit(obj); !strings.Contains(fmt.Sprint(err), want) || r.wanted(nameOf(obj)) != (err == nil) {
			t.Errorf("%s in %s: got %v, want %s", name, cluster, err, want)
		}
		return obj
	}
	first := add("one", "a", "ann", "nil")
	add("two", "a", "ann", "nil")
	add("three", "a", "ann", "2 terminals per user")
	add("one", "b", "bob", "nil")
	add("one", "c", "bob", "nil")
	add("one", "d", "cy", "3 terminals per workspace")

	add("one", "a", "ann", "nil")
	if r.wanted(nameOf(first)) || admit(first) != nil || r.wanted(nameOf(first)) {
		t.Error("a Terminal that was replaced keeps or regains its workload")
	}
	r.setMember("two", false)
	add("three", "b", "ann", "nil")
}

func TestAnUnknownWorkspacesWorkloadsAreSparedAtFirst(t *testing.T) {
	r := newAdmissions(func() Limits { return Limits{} })
	r.setMember("left", true)
	r.setMember("left", false)
	unknown, left := workloadName("unknown", uuid.NewUUID()), workloadName("left", uuid.NewUUID())
	if !r.wanted(unknown) || r.wanted(left) {
		t.Errorf("at first: unknown = %v, left = %v", r.wanted(unknown), r.wanted(left))
	}
	r.settle()
	if r.wanted(unknown) {
		t.Error("it is spared for ever")
	}
}

func TestWorkloadNamesAreValid(t *testing.T) {
	for _, cluster := range []logicalcluster.Name{"root", "1reggmuuvp2k34ap", "system:admin", logicalcluster.Name(strings.Repeat("a", 63))} {
		if name := workloadName(cluster, uuid.NewUUID()); len(validation.IsDNS1035Label(name)) > 0 {
			t.Errorf("%s is no Service's name", name)
		}
	}
}

func TestExpiry(t *testing.T) {
	const never = -1
	created := time.Unix(1000, 0)
	for name, tc := range map[string]struct {
		timeouts Timeouts
		// ready has been the condition's status since 100 s after the creation.
		ready metav1.ConditionStatus
		want  time.Duration
	}{
		"zero is no limit":                   {Timeouts{}, metav1.ConditionFalse, never},
		"a lifetime counts from creation":    {Timeouts{Lifetime: 5 * time.Second}, metav1.ConditionTrue, 5 * time.Second},
		"a running agent judges idleness":    {Timeouts{Idle: 5 * time.Second}, metav1.ConditionTrue, never},
		"without an agent it is idle":        {Timeouts{Lifetime: time.Hour, Idle: 5 * time.Second}, metav1.ConditionFalse, 105 * time.Second},
		"the lifetime can still come sooner": {Timeouts{Lifetime: time.Minute, Idle: time.Hour}, metav1.ConditionFalse, time.Minute},
	} {
		obj := newTerminal("one", "a", "ann")
		obj.CreationTimestamp.Time = created
		obj.Status.Conditions = []metav1.Condition{{Type: terminal.ConditionReady, Status: tc.ready, LastTransitionTime: metav1.NewTime(created.Add(100 * time.Second))}}
		if got := tc.timeouts.expiry(obj); got.IsZero() != (tc.want == never) || (tc.want != never && got.Sub(created) != tc.want) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
