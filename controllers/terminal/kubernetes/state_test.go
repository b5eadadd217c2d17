package kubernetes

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/yaml"
)

func TestState(t *testing.T) {
	const (
		ready    = "{phase: Running, conditions: [{type: Ready, status: 'True'}]}"
		ours     = "parentRef: {namespace: ns, name: gw}"
		accepted = ours + ", conditions: [{type: Accepted, status: 'True', observedGeneration: 2}]"
		refused  = ours + ", conditions: [{type: Accepted, status: 'False', reason: NotAllowedByListeners}]"
	)
	unschedulable := func(since string) string {
		return "{conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable, lastTransitionTime: '2026-01-01T" + since + "Z'}]}"
	}
	exited := func(at string) string {
		return "{phase: Running, containerStatuses: [{state: {terminated: {exitCode: 0, finishedAt: '2026-01-01T" + at + "Z'}}}]}"
	}
	for _, tc := range []struct{ pod, route, want string }{
		{ready, accepted, "Ready Complete"},
		{ready, ours + ", conditions: [{type: Accepted, status: 'True'}, {type: ResolvedRefs, status: 'False', reason: BackendNotFound}]", "Creating Starting"},
		{"{phase: Running, reason: Evicted, containerStatuses: [{state: {terminated: {exitCode: 0}}}]}", accepted, "Failed Evicted"},
		{"{}", accepted, "Creating Starting"},
		{ready, "", "Creating Starting"},
		{ready, strings.Replace(accepted, "gw", "other", 1), "Creating Starting"},
		{ready, strings.Replace(accepted, "2", "1", 1), "Creating Starting"},
		{ready, refused, "Failed NotAllowedByListeners"},
		{"{}", refused, "Failed NotAllowedByListeners"},
		{"{containerStatuses: [{state: {waiting: {reason: ContainerCreating}}}]}", accepted, "Creating Starting"},
		{"{containerStatuses: [{state: {waiting: {reason: ImagePullBackOff}}}]}", accepted, "Failed ImagePullBackOff"},
		{"{phase: Failed, containerStatuses: [{state: {terminated: {exitCode: 137, reason: OOMKilled}}}]}", accepted, "Failed OOMKilled"},
		{"{phase: Failed, reason: Evicted, containerStatuses: [{state: {terminated: {exitCode: 0}}}]}", accepted, "Failed Evicted"},
		{"{phase: Failed, reason: Out of example.com/gpu}", accepted, "Failed Crashed"},
		{unschedulable("12:00:30"), accepted, "Creating Starting"},
		{unschedulable("12:00:00"), accepted, "Failed Unschedulable"},
		{exited("12:00:30"), accepted, "undecided until 12:01:30"},
		{exited("12:00:00"), accepted, "ended"},
		{"{phase: Succeeded}", refused, "ended"},
	} {
		pod, route := &corev1.Pod{}, &gatewayv1.HTTPRoute{}
		route.Generation = 2
		for text, into := range map[string]any{tc.pod: &pod.Status, "parents: [{" + tc.route + "}]": &route.Status} {
			if err := yaml.UnmarshalStrict([]byte(text), into); err != nil {
				t.Fatal(err)
			}
		}
		state := stateOf(pod, route, (&Options{GatewayNamespace: "ns", GatewayName: "gw"}).gateway(), time.Date(2026, 1, 1, 12, 1, 0, 0, time.UTC))
		got := fmt.Sprint(state.Phase, " ", state.Reason)
		if state.Ended {
			got = "ended"
		} else if state.Phase == "" {
			got = "undecided until " + state.Recheck.UTC().Format(time.TimeOnly)
		}
		if got != tc.want {
			t.Errorf("%s, %s: got %s, want %s", tc.pod, tc.route, got, tc.want)
		}
	}
}

func TestEgressToKCP(t *testing.T) {
	for _, tc := range []struct {
		url  string
		opts Options
		want string
	}{
		{"https://192.0.2.1:6443", Options{}, "cidr: 192.0.2.1/32"},
		{"https://kcp.example.com", Options{HostAliasIP: []byte{192, 0, 2, 2}, HostAliasNames: []string{"kcp.example.com"}}, "port: 443"},
		{"https://kcp.ns.svc", Options{KCPEgress: []string{"ns/app=proxy"}, KCPEgressPort: 8443}, "kubernetes.io/metadata.name: ns"},
		{"https://kcp.ns.svc", Options{}, "--kcp-egress: set it"},
		{"https://kcp.ns.svc", Options{KCPEgress: []string{"ns"}}, `--kcp-egress: "ns" is neither`},
	} {
		// Every case leaves DNS out, which must then not open port 53 to everywhere.
		rules, err := tc.opts.egress(t.Context(), tc.url)
		text, _ := yaml.Marshal(rules)
		if got := fmt.Sprint(string(text), err); !strings.Contains(got, tc.want) || strings.Contains(got, "port: 53") {
			t.Errorf("%s, %v: got\n%s", tc.url, tc.opts.KCPEgress, got)
		}
	}
}
