package unsplit

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/souk-project/souk/internal/kit/status"
)

// finalizers are those of Platform Mesh's controllers. Nobody else would ever remove them.
var finalizers = []string{
	"extension-manager.platform-mesh.io/entity-type-registry",
	"terminal.platform-mesh.io/pod-finalizer",
	"terminal.platform-mesh.io/service-finalizer",
	"terminal.platform-mesh.io/httproute-finalizer",
}

func isFinalizer(name string) bool { return slices.Contains(finalizers, name) }

// OtherFinalizers returns an object's without those.
func OtherFinalizers(obj client.Object) []string {
	return slices.DeleteFunc(slices.Clone(obj.GetFinalizers()), isFinalizer)
}

// ClearFinalizers leaves an object only those others. It reports whether there were any.
func ClearFinalizers(ctx context.Context, c client.Client, obj client.Object) (found bool, err error) {
	if !slices.ContainsFunc(obj.GetFinalizers(), isFinalizer) {
		return false, nil
	}
	next := obj.DeepCopyObject().(client.Object)
	next.SetFinalizers(OtherFinalizers(obj))
	return true, status.PatchMetadata(ctx, c, obj, next)
}

// WithoutSteps returns a copy of conditions without those for the steps of Platform Mesh's controllers, which would go stale.
func WithoutSteps(conditions []metav1.Condition) []metav1.Condition {
	return slices.DeleteFunc(slices.Clone(conditions), func(c metav1.Condition) bool { return strings.Contains(c.Type, "Subroutine") })
}
