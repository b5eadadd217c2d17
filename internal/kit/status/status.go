// Package status holds what every controller needs to report on an object.
package status

import (
	"context"
	"fmt"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

// MaxMessage is the limit on a condition's message, in bytes.
const MaxMessage = 32768

// Writes counts a controller's writes, by kind and verb.
var Writes = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
	Name: "souk_controller_writes_total", Help: "Writes sent to kcp, whatever their outcome.",
}, []string{"kind", "verb"})

// Verdict is a condition without its type and times.
type Verdict struct {
	status          metav1.ConditionStatus
	reason, message string
}

// True returns a verdict that holds.
func True(reason, format string, args ...any) Verdict {
	return Verdict{metav1.ConditionTrue, reason, fmt.Sprintf(format, args...)}
}

// False returns a verdict that does not hold.
func False(reason, format string, args ...any) Verdict {
	return Verdict{metav1.ConditionFalse, reason, fmt.Sprintf(format, args...)}
}

// Unknown returns a verdict that cannot be reached yet.
func Unknown(reason, message string) Verdict {
	return Verdict{metav1.ConditionUnknown, reason, message}
}

// Set records the verdict as a condition.
func (v Verdict) Set(conditions *[]metav1.Condition, kind string, generation int64) {
	meta.SetStatusCondition(conditions, metav1.Condition{
		Type: kind, Status: v.status, Reason: v.reason, ObservedGeneration: generation,
		// A message may quote a user's text, which must not make the status invalid.
		Message: strings.ToValidUTF8(v.message[:min(len(v.message), MaxMessage)], ""),
	})
}

// Patch writes the status of next, unless the object has changed since old.
func Patch(ctx context.Context, c client.Client, kind string, old, next client.Object) error {
	Writes.WithLabelValues(kind, "patch").Inc()
	err := c.Status().Patch(ctx, next, client.MergeFromWithOptions(old, client.MergeFromWithOptimisticLock{}))
	if err := UnlessStale(err); err != nil {
		return fmt.Errorf("write the status of %s %s: %w", kind, old.GetName(), err)
	}
	return nil
}

// PatchMetadata is Patch for the labels and finalizers of next.
func PatchMetadata(ctx context.Context, c client.Client, kind string, old, next client.Object) error {
	Writes.WithLabelValues(kind, "patch").Inc()
	err := c.Patch(ctx, next, client.MergeFromWithOptions(old, client.MergeFromWithOptimisticLock{}))
	if err := UnlessStale(err); err != nil {
		return fmt.Errorf("write the metadata of %s %s: %w", kind, old.GetName(), err)
	}
	return nil
}

// IsStale reports whether a write has lost a race with another.
func IsStale(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }

// UnlessStale drops the errors of a write that was based on an outdated cache.
// The event that brings the cache up to date enqueues the workspace again.
func UnlessStale(err error) error {
	if IsStale(err) {
		return nil
	}
	return err
}
