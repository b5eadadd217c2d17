package helm

import (
	"context"
	"net/url"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// deeperCause returns the last line of a container that has crashed, or else the pod's latest warning. Only an event tells of a missing Secret.
func (r reader) deeperCause(ctx context.Context, namespace string, pod workloadStatus) string {
	if !r.thorough {
		return ""
	}
	for _, c := range slices.Concat(pod.Status.Init, pod.Status.Containers) {
		if ended := c.LastState.Terminated; ended.Reason != "" && c.State.Waiting.Reason != "" {
			ended.Message = strings.TrimSpace(ended.Message)
			ended.Message = ended.Message[strings.LastIndex(ended.Message, "\n")+1:]
			return c.State.Waiting.Reason + ", after " + ended.String()
		}
	}
	var events corev1.EventList
	query := url.Values{"fieldSelector": {"type=Warning,involvedObject.uid=" + pod.Metadata.UID}, "limit": {"50"}}
	if r.get(ctx, "/api/v1/namespaces/"+namespace+"/events", query, whole, &events) != nil || len(events.Items) == 0 {
		return ""
	}
	latest := slices.MaxFunc(events.Items, func(a, b corev1.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) })
	return reason{Reason: latest.Reason, Message: latest.Message}.String()
}

// routeProblem is zero for an HTTPRoute that its Gateways serve, and for any other kind. kstatus takes every route for healthy.
func routeProblem(live *unstructured.Unstructured) healthProblem {
	if live.GroupVersionKind().GroupKind() != (schema.GroupKind{Group: "gateway.networking.k8s.io", Kind: "HTTPRoute"}) {
		return healthProblem{}
	}
	var route struct {
		Status struct {
			Parents []struct {
				Conditions []metav1.Condition `json:"conditions"`
			} `json:"parents"`
		} `json:"status"`
	}
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, &route)
	name, accepted := Object{Kind: live.GetKind(), Namespace: live.GetNamespace(), Name: live.GetName()}.String(), false
	for _, parent := range route.Status.Parents {
		for _, c := range parent.Conditions {
			switch stale := c.ObservedGeneration != 0 && c.ObservedGeneration != live.GetGeneration(); {
			case stale || (c.Type != "Accepted" && c.Type != "ResolvedRefs"):
			case c.Status == metav1.ConditionFalse:
				return healthProblem{name + ": its Gateway says " + reason{Reason: c.Reason, Message: c.Message}.String(), c.Type == "Accepted" && c.Reason != "Pending"}
			case c.Type == "Accepted" && c.Status == metav1.ConditionTrue:
				accepted = true
			}
		}
	}
	if !accepted {
		return healthProblem{text: name + ": no Gateway has accepted it; see that the one in its parentRefs exists"}
	}
	return healthProblem{}
}
