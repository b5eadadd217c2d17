// Package status holds what every controller needs to report on an object.
package status

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

// MaxMessage is the limit on a condition's message, in bytes.
const MaxMessage = 32768

var writes = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
	Name: "souk_controller_writes_total", Help: "Writes sent to kcp, whatever their outcome. It is flat on an idle platform.",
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

// Of returns the verdict that a condition records.
func Of(condition *metav1.Condition) Verdict {
	return Verdict{condition.Status, condition.Reason, condition.Message}
}

// Set records the verdict as a condition.
func (v Verdict) Set(conditions *[]metav1.Condition, kind string, generation int64) {
	meta.SetStatusCondition(conditions, metav1.Condition{
		Type: kind, Status: v.status, Reason: v.reason, ObservedGeneration: generation,
		// A message may quote a user's text, which must not make the status invalid.
		Message: strings.ToValidUTF8(v.message[:min(len(v.message), MaxMessage)], ""),
	})
}

// KindOf names an object's kind. A typed object that was read from kcp does not carry it.
func KindOf(obj client.Object) string {
	return cmp.Or(obj.GetObjectKind().GroupVersionKind().Kind, reflect.TypeOf(obj).Elem().Name())
}

// Count notes a write that is about to be sent.
func Count(kind, verb string) { writes.WithLabelValues(kind, verb).Inc() }

// Patch writes the status of next if it differs, unless the object has changed since old. It changes neither.
func Patch(ctx context.Context, c client.Client, old, next client.Object) error {
	of := func(obj client.Object) any { return reflect.ValueOf(obj).Elem().FieldByName("Status").Interface() }
	if equality.Semantic.DeepEqual(of(old), of(next)) {
		return nil
	}
	Count(KindOf(old), "patch")
	return describe("write the status of", old, c.Status().Patch(ctx, next.DeepCopyObject().(client.Object), client.MergeFromWithOptions(old, client.MergeFromWithOptimisticLock{})))
}

// PatchMetadata writes the labels and finalizers of next, unless the object has changed since old.
func PatchMetadata(ctx context.Context, c client.Client, old, next client.Object) error {
	Count(KindOf(old), "patch")
	return describe("write the metadata of", old, c.Patch(ctx, next, client.MergeFromWithOptions(old, client.MergeFromWithOptimisticLock{})))
}

// Delete deletes this very object, and no later one of its name.
func Delete(ctx context.Context, c client.Client, obj client.Object) error {
	if obj.GetDeletionTimestamp() != nil {
		return nil
	}
	Count(KindOf(obj), "delete")
	return describe("delete", obj, c.Delete(ctx, obj.DeepCopyObject().(client.Object), client.Preconditions{UID: new(obj.GetUID())}))
}

func describe(action string, obj client.Object, err error) error {
	if UnlessStale(err) != nil {
		return fmt.Errorf("%s %s %s: %w", action, KindOf(obj), obj.GetName(), err)
	}
	return nil
}

// Some lists the first few of many names, for a message.
func Some(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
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
