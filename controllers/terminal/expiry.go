package terminal

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	terminal "github.com/souk-project/souk/apis/terminal/v1alpha1"
)

// Timeouts end Terminals. Zero means no limit. Both count from times that kcp
// or the agent keeps, so a restart of the controller changes neither.
type Timeouts struct {
	Lifetime, Idle time.Duration
}

// deadline returns the end of a Terminal's lifetime, or zero.
func (o Timeouts) deadline(t *terminal.Terminal) time.Time {
	if o.Lifetime == 0 {
		return time.Time{}
	}
	return t.CreationTimestamp.Add(o.Lifetime).Truncate(time.Second)
}

// expiry returns when the controller ends a Terminal, or zero. A running agent
// knows best when it is idle; a Terminal without one is idle all the time.
func (o Timeouts) expiry(t *terminal.Terminal) time.Time {
	ready := meta.FindStatusCondition(t.Status.Conditions, terminal.ConditionReady)
	if o.Idle == 0 || ready == nil || ready.Status == metav1.ConditionTrue {
		return o.deadline(t)
	}
	return earliest(o.deadline(t), ready.LastTransitionTime.Add(o.Idle))
}

// earliest takes zero for never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}
