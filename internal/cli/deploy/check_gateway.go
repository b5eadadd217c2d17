package deploy

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/souk-project/souk/internal/cli/doctor"
)

// checkRoute sees that a chart's HTTPRoute has a Gateway that would take it.
func (c *check) checkRoute(ctx context.Context, obj *unstructured.Unstructured) {
	var (
		route   gatewayv1.HTTPRoute
		gateway gatewayv1.Gateway
	)
	// The chart's own route has these fields.
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &route)
	key := types.NamespacedName{Namespace: string(ptr.Deref(route.Spec.ParentRefs[0].Namespace, gatewayv1.Namespace(route.Namespace))), Name: string(route.Spec.ParentRefs[0].Name)}
	live := &unstructured.Unstructured{}
	live.SetGroupVersionKind(obj.GroupVersionKind().GroupVersion().WithKind("Gateway"))
	err := c.cluster.Get(ctx, key, live)
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, &gateway)
	}
	if err != nil {
		c.Found(doctor.Failure, "create it, or name yours in gatewayName and gatewayNamespace of moduleController.chartValues."+c.Subject, "the Gateway %s cannot be read: %v", key, err)
		return
	}
	namespace, err := c.namespace(ctx, route.Namespace)
	if err != nil {
		c.Found(doctor.Failure, "use credentials that may read it", "%v", err)
		return
	}

	var reasons []string
	for _, listener := range gateway.Spec.Listeners {
		if reason := refusal(listener, gateway.Namespace, namespace, route.Spec.Hostnames); reason != "" {
			reasons = append(reasons, fmt.Sprintf("the listener %s %s", listener.Name, reason))
		}
	}
	if len(reasons) == len(gateway.Spec.Listeners) {
		c.Found(doctor.Failure, fmt.Sprintf("give an HTTP or HTTPS listener allowedRoutes: {namespaces: {from: Selector, selector: {matchLabels: {%s: %s}}}}", corev1.LabelMetadataName, namespace.Name),
			"the Gateway %s admits no route from the namespace %s: %s", key, namespace.Name, strings.Join(reasons, "; "))
		return
	}
	c.OK("the Gateway %s admits routes from the namespace %s", key, namespace.Name)
	if ready := meta.FindStatusCondition(gateway.Status.Conditions, string(gatewayv1.GatewayConditionProgrammed)); ready != nil && ready.Status != metav1.ConditionTrue {
		c.Found(doctor.Warning, "see that its controller runs", "the Gateway %s is not programmed: %s", key, ready.Message)
	}
}

// refusal says why a listener does not take an HTTPRoute, or nothing if it does.
func refusal(listener gatewayv1.Listener, home string, namespace *corev1.Namespace, hostnames []gatewayv1.Hostname) string {
	allowed := ptr.Deref(listener.AllowedRoutes, gatewayv1.AllowedRoutes{})
	namespaces := ptr.Deref(allowed.Namespaces, gatewayv1.RouteNamespaces{})
	selector, err := metav1.LabelSelectorAsSelector(namespaces.Selector)
	// The server gives each namespace this label, so one that is yet to be made will have it.
	isSelected := err == nil && selector.Matches(labels.Merge(namespace.Labels, labels.Set{corev1.LabelMetadataName: namespace.Name}))
	isHTTPRoute := func(kind gatewayv1.RouteGroupKind) bool {
		return kind.Kind == "HTTPRoute" && ptr.Deref(kind.Group, gatewayv1.GroupName) == gatewayv1.GroupName
	}
	isServed := func(host gatewayv1.Hostname) bool {
		return covers(*listener.Hostname, host) || covers(host, *listener.Hostname)
	}

	switch from := ptr.Deref(namespaces.From, gatewayv1.NamespacesFromSame); {
	case listener.Protocol != gatewayv1.HTTPProtocolType && listener.Protocol != gatewayv1.HTTPSProtocolType:
		return "is for " + string(listener.Protocol)
	case len(allowed.Kinds) > 0 && !slices.ContainsFunc(allowed.Kinds, isHTTPRoute):
		return "does not allow the kind HTTPRoute"
	case from == gatewayv1.NamespacesFromSame && namespace.Name != home:
		return "allows only its own namespace"
	case from == gatewayv1.NamespacesFromSelector && !isSelected:
		return "has a selector that does not match it"
	case listener.Hostname != nil && len(hostnames) > 0 && !slices.ContainsFunc(hostnames, isServed):
		return fmt.Sprintf("is for %s, which none of the route's host names matches", *listener.Hostname)
	}
	return ""
}

func covers(pattern, host gatewayv1.Hostname) bool {
	suffix, isWildcard := strings.CutPrefix(string(pattern), "*")
	return pattern == host || (isWildcard && strings.HasSuffix(string(host), suffix))
}
