package viewer

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/component-helpers/auth/rbac/validation"
)

func TestAViewerReadsNoSecretsWhateverIsInstalled(t *testing.T) {
	own := read("example.org", "notes")
	installed := []schema.GroupResource{
		{Group: "example.com", Resource: "widgets"}, {Group: "tenancy.kcp.io", Resource: "workspaces"}, {Resource: "pods"},
		{Resource: "secrets"}, {Resource: "*"}, {Group: "*", Resource: "secrets"}, {Group: "apis.kcp.io", Resource: "things"}, {Group: "apis.kcp.io", Resource: "apiexports/content"},
	}
	rules := updated([]rbacv1.PolicyRule{read("*", "*"), own}, installed)
	for resource, want := range map[schema.GroupResource]bool{
		{Resource: "secrets"}: false,
		{Group: "apis.kcp.io", Resource: "apiexports/content"}: false,
		{Group: "example.net", Resource: "strangers"}:          false,
		{Resource: "configmaps"}:                               true,
		{Resource: "pods"}:                                     true,
		{Group: "example.com", Resource: "gadgets"}:            true,
		{Group: "example.org", Resource: "notes"}:              true,
		{Group: "tenancy.kcp.io", Resource: "workspaces"}:      true,
	} {
		if got, _ := validation.Covers(rules, []rbacv1.PolicyRule{read(resource.Group, resource.Resource)}); got != want {
			t.Errorf("reads %s: %t", resource, got)
		}
	}
	if diff := cmp.Diff(rules, updated(rules, installed)); diff != "" {
		t.Errorf("a second pass would write again:\n%s", diff)
	}
}

func TestARoleOfTheWorkspacesOwnIsLeftAlone(t *testing.T) {
	role := func(autoupdate string, rule rbacv1.PolicyRule) *rbacv1.ClusterRole {
		r := &rbacv1.ClusterRole{Rules: []rbacv1.PolicyRule{rule}}
		if autoupdate != "" {
			metav1.SetMetaDataAnnotation(&r.ObjectMeta, rbacv1.AutoUpdateAnnotationKey, autoupdate)
		}
		return r
	}
	for r, want := range map[*rbacv1.ClusterRole]bool{
		role("", read("*", "*")): true, role("true", read("", "events")): true, role("false", read("*", "*")): false, role("", read("", "events")): false,
	} {
		if isKept(r) != want {
			t.Errorf("%v, %v: want %t", r.Annotations, r.Rules, want)
		}
	}
}
