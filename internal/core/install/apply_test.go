package install

import (
	"fmt"
	"testing"
)

func TestHolds(t *testing.T) {
	for _, tc := range []struct {
		live, wanted string
		want         bool
	}{
		{"{a: x, added: z}", "{a: x}", true},
		{"{a: [{b: x, added: z}]}", "{a: [{b: x, c: '', d: false, e: 0, f: {}, g: [], h: null}]}", true},
		{"{kind: Secret, data: {a: eA==}}", "{kind: Secret, stringData: {a: x}}", true},
		{"{kind: Secret, data: {a: eA==}}", "{kind: Secret, stringData: {a: z}}", false},
		{"{a: true}", "{a: false}", false},
		{"{a: [x]}", "{a: [x, z]}", false},
		{"{a: [x]}", "{a: x}", false},
		{"{b: x}", "{a: {b: x}}", false},
	} {
		objects, err := Decode([]byte(tc.live + "\n---\n" + tc.wanted))
		if err != nil || hasFields(objects[0], objects[1]) != tc.want {
			t.Errorf("%s holds %s: want %t; %v", tc.live, tc.wanted, tc.want, err)
		}
	}
}

func TestGrantsMore(t *testing.T) {
	const role, binding, export = "rbac.authorization.k8s.io/v1, kind: ClusterRole", "rbac.authorization.k8s.io/v1, kind: RoleBinding", "apis.kcp.io/v1alpha2, kind: APIExport"
	for _, tc := range []struct {
		kind, live, wanted string
		want               bool
	}{
		{role, "rules: [{verbs: [get]}]", "rules: [{verbs: [get]}]", false},
		{role, "rules: [{verbs: [get]}, {verbs: [list]}]", "rules: [{verbs: [get]}]", true},
		{role, "rules: [{verbs: [get, '*']}]", "rules: [{verbs: [get]}]", true},
		{role, "rules: [{verbs: [get]}]", "rules: []", true},
		{role, "aggregationRule: {}, rules: [{verbs: [get]}]", "aggregationRule: {}, rules: []", false},
		{binding, "subjects: [{name: a, apiGroup: defaulted}]", "subjects: [{name: a}]", false},
		{binding, "subjects: [{name: a}, {name: b}]", "subjects: [{name: a}]", true},
		{binding, "subjects: [{name: a}]", "roleRef: {}", false},
		{export, "spec: {permissionClaims: [{resource: secrets}]}", "spec: {}", true},
		{export, "spec: {permissionClaims: [{verbs: [get, '*']}]}", "spec: {permissionClaims: [{verbs: [get]}]}", true},
		{"v1, kind: ServiceAccount", "secrets: [{name: a}]", "secrets: []", false},
	} {
		objects, err := Decode(fmt.Appendf(nil, "{apiVersion: %s, %s}\n---\n{apiVersion: %[1]s, %[3]s}", tc.kind, tc.live, tc.wanted))
		if err != nil || grantsMore(objects[0], objects[1]) != tc.want {
			t.Errorf("%s grants more than %s: want %t; %v", tc.live, tc.wanted, tc.want, err)
		}
	}
}
