package kubernetes

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	terminalv1alpha1 "github.com/souk-project/souk/apis/terminal/v1alpha1"
	"github.com/souk-project/souk/controllers/terminal"
)

const (
	// schedulingGrace gives an autoscaler time to add a node.
	schedulingGrace = time.Minute
	// verdictGrace gives the kubelet time to say that it has evicted a pod. A pod with an injected sidecar gets no verdict.
	verdictGrace = time.Minute
)

// startingReasons are those for which a container waits while all is well.
var startingReasons = []string{"", "ContainerCreating", "PodInitializing"}

func stateOf(pod *corev1.Pod, route *gatewayv1.HTTPRoute, gateway gatewayv1.ParentReference, now time.Time) terminal.State {
	ofPod, ofRoute := podState(pod, now), routeState(route, gateway)
	if ofPod == terminal.Ready || (ofPod.Phase == terminalv1alpha1.PhaseCreating && ofRoute.Phase == terminalv1alpha1.PhaseFailed) {
		return ofRoute
	}
	return ofPod
}

func failed(subject, reason, message string) terminal.State {
	text := fmt.Sprintf("%s: %s. Open another terminal, or tell the platform's operator.", subject, strings.TrimRight(cmp.Or(message, reason), ". \n"))
	// A condition's reason is one word.
	if reason == "" || strings.ContainsFunc(reason, func(r rune) bool { return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') }) {
		reason = terminalv1alpha1.ReasonCrashed
	}
	return terminal.Failed(reason, text)
}

func podState(pod *corev1.Pod, now time.Time) terminal.State {
	switch {
	case pod.DeletionTimestamp != nil:
		return terminal.Starting("The pod was deleted, and will be replaced.")
	case pod.Status.Reason != "":
		// The agent ends in good order when the kubelet evicts it, so this comes first.
		return failed("The pod has failed", pod.Status.Reason, pod.Status.Message)
	case pod.Status.Phase == corev1.PodSucceeded:
		return terminal.State{Ended: true}
	}
	for _, container := range pod.Status.ContainerStatuses {
		switch waiting, ended := container.State.Waiting, container.State.Terminated; {
		case waiting != nil && !slices.Contains(startingReasons, waiting.Reason):
			return failed("The pod cannot start", waiting.Reason, waiting.Message)
		case ended != nil && ended.Reason == "OOMKilled":
			return failed("The terminal ran out of memory", ended.Reason, "it may use "+memoryLimit)
		case ended != nil && ended.ExitCode != 0:
			return failed(fmt.Sprintf("The agent ended with status %d", ended.ExitCode), ended.Reason, ended.Message)
		case ended != nil && now.Before(ended.FinishedAt.Add(verdictGrace)):
			// The kubelet reports a container's end before the pod's phase and reason. Until then, the Terminal's status stays.
			return terminal.State{Recheck: ended.FinishedAt.Add(verdictGrace)}
		case ended != nil:
			return terminal.State{Ended: true}
		}
	}
	if pod.Status.Phase == corev1.PodFailed {
		return failed("The pod has failed", "", cmp.Or(pod.Status.Message, "it gives no reason"))
	}

	state := terminal.Starting("Waiting for the pod.")
	for _, c := range pod.Status.Conditions {
		switch {
		case c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue:
			return terminal.Ready
		case c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable:
			state.Recheck = c.LastTransitionTime.Add(schedulingGrace)
			if !now.Before(state.Recheck) {
				return failed("The pod cannot start", c.Reason, c.Message)
			}
		}
	}
	return state
}

func routeState(route *gatewayv1.HTTPRoute, gateway gatewayv1.ParentReference) terminal.State {
	for _, parent := range route.Status.Parents {
		if parent.ParentRef.Name != gateway.Name || ptr.Deref(parent.ParentRef.Namespace, gatewayv1.Namespace(route.Namespace)) != *gateway.Namespace {
			continue
		}
		current := func(kind gatewayv1.RouteConditionType) metav1.Condition {
			c := meta.FindStatusCondition(parent.Conditions, string(kind))
			if c == nil || (c.ObservedGeneration != 0 && c.ObservedGeneration != route.Generation) {
				return metav1.Condition{}
			}
			return *c
		}
		switch c, refs := current(gatewayv1.RouteConditionAccepted), current(gatewayv1.RouteConditionResolvedRefs); {
		case c.Status == metav1.ConditionTrue && refs.Status == metav1.ConditionFalse:
			// A Gateway may see the route before its Service, or before that has an endpoint.
			return terminal.Starting(fmt.Sprintf("Waiting for the Gateway to find the terminal's Service: %s.", strings.TrimRight(cmp.Or(refs.Message, refs.Reason), ".")))
		case c.Status == metav1.ConditionTrue:
			return terminal.Ready
		case c.Status == metav1.ConditionFalse && c.Reason != string(gatewayv1.RouteReasonPending):
			return failed("The Gateway refuses the route", c.Reason, c.Message)
		}
	}
	return terminal.Starting(fmt.Sprintf("Waiting for the Gateway %s/%s to accept the route.", *gateway.Namespace, gateway.Name))
}
