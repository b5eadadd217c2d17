package helm

import (
	"slices"
	"strings"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/cli-runtime/pkg/resource"
)

// These are the fields for which a forced server-side apply does the wrong thing, or fails for good.

const (
	// commandManager is the field manager of Helm's command.
	commandManager = "helm"
	// passingManager owns a field only between two patches.
	passingManager = "souk-strategy"
)

// prepareApply is for an object that exists, and reports whether it had to change that.
func (k *protector) prepareApply(target *resource.Info, live *unstructured.Unstructured) (changed bool, err error) {
	if k.isAutoscaled(live) {
		unstructured.RemoveNestedField(contentOf(target).Object, "spec", "replicas")
	}
	for _, field := range []string{"strategy", "updateStrategy"} {
		wanted, _, _ := unstructured.NestedString(contentOf(target).Object, "spec", field, "type")
		current, _, _ := unstructured.NestedString(live.Object, "spec", field, "type")
		if target.Mapping.Resource.Group == "apps" && current == "RollingUpdate" && wanted != "" && wanted != current {
			return true, leaveRollingUpdate(target, field, wanted)
		}
	}
	return false, nil
}

// isAutoscaled reports whether the replicas were set through the subresource scale, while a HorizontalPodAutoscaler has the object,
// or by a program that is known to scale without one.
func (k *protector) isAutoscaled(live *unstructured.Unstructured) bool {
	entries := live.GetManagedFields()
	i := slices.IndexFunc(entries, func(entry metav1.ManagedFieldsEntry) bool { return entry.Subresource == "scale" })
	if i < 0 {
		return false
	} else if manager := entries[i].Manager; strings.Contains(manager, "keda") || strings.Contains(manager, "autoscaler") {
		return true
	}
	var scalers autoscalingv1.HorizontalPodAutoscalerList
	if k.reader.get(k.ctx, "/apis/autoscaling/v1/namespaces/"+live.GetNamespace()+"/horizontalpodautoscalers", nil, whole, &scalers) != nil {
		return true
	}
	return slices.ContainsFunc(scalers.Items, func(scaler autoscalingv1.HorizontalPodAutoscaler) bool {
		return scaler.Spec.ScaleTargetRef.Kind == live.GetKind() && scaler.Spec.ScaleTargetRef.Name == live.GetName()
	})
}

// leaveRollingUpdate removes the defaults of that strategy, which nobody owns, and which no other strategy allows.
func leaveRollingUpdate(target *resource.Info, field, strategy string) error {
	change := identityOf(target)
	change.Object["spec"] = map[string]any{field: map[string]any{"type": strategy, "rollingUpdate": nil}}
	changed, err := patch(target, passingManager, types.MergePatchType, change, nil)
	if err != nil {
		return err
	}
	// The chart must own the field alone, or it would outlive its removal from there.
	disown := identityOf(target)
	disown.SetManagedFields(slices.DeleteFunc(changed.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == passingManager }))
	_, err = patch(target, passingManager, types.MergePatchType, disown, nil)
	return err
}

// dropManualFields removes what only a manual `helm upgrade` has set. It follows the apply of all else.
func dropManualFields(target *resource.Info, before *unstructured.Unstructured) (err error) {
	// Under the command's own name, the apply has removed them, and this would remove all else.
	if fieldManager != commandManager && slices.ContainsFunc(before.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == commandManager && entry.Operation == metav1.ManagedFieldsOperationApply
	}) {
		_, err = patch(target, commandManager, types.ApplyPatchType, identityOf(target), nil)
	}
	return err
}

func identityOf(info *resource.Info) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(info.Mapping.GroupVersionKind)
	obj.SetName(info.Name)
	return obj
}

// dropShadowedEnv leaves out each container's variables that a later one of the same name replaces, as server-side apply refuses both.
// One that is referred to before that stays.
func dropShadowedEnv(value any) {
	fields, _ := value.(map[string]any)
	for key, inner := range fields {
		containers, _ := inner.([]any)
		if key != "containers" && key != "initContainers" {
			dropShadowedEnv(inner)
			continue
		}
		for _, item := range containers {
			container, _ := item.(map[string]any)
			if env, ok := container["env"].([]any); ok {
				container["env"] = unshadowed(env)
			}
		}
	}
}

func unshadowed(env []any) []any {
	text := func(variable any, key string) string {
		fields, _ := variable.(map[string]any)
		value, _ := fields[key].(string)
		return value
	}
	kept := make([]any, 0, len(env))
	for i, variable := range env {
		name, later := text(variable, "name"), env[i+1:]
		next := slices.IndexFunc(later, func(other any) bool { return text(other, "name") == name })
		if next < 0 || slices.ContainsFunc(later[:next+1], func(other any) bool { return strings.Contains(text(other, "value"), "$("+name+")") }) {
			kept = append(kept, variable)
		}
	}
	return kept
}
