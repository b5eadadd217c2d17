package provider

import (
	"context"
	"fmt"
	"slices"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var (
	roleKind        = rbacv1.SchemeGroupVersion.WithKind("ClusterRole")
	roleBindingKind = rbacv1.SchemeGroupVersion.WithKind("ClusterRoleBinding")

	readVerbs  = []string{"get", "list", "watch"}
	writeVerbs = []string{"get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"}
)

// BindRole names the ClusterRole whose subjects may install an export.
func BindRole(export string) string { return "souk:" + export + ":bind" }

func consumerRole(export string) string { return "souk:" + export + ":consumer" }

// consumerRoles makes the role behind a new maximal permission policy, or extends the one that it has made before.
func (p *planner) consumerRoles(ctx context.Context, compared comparison, newPolicy bool) {
	name := consumerRole(compared.Export)
	if !newPolicy && p.read(ctx, roleKind, client.ObjectKey{Name: name}) == nil {
		return
	}
	// All exports of a workspace share their policies' roles.
	for _, other := range compared.exports {
		shared := slices.ContainsFunc(compared.schemas, func(s *apisv1alpha1.APIResourceSchema) bool { return exportedAs(other, s) != nil })
		if shared && other.Spec.MaximalPermissionPolicy != nil && p.read(ctx, roleKind, client.ObjectKey{Name: consumerRole(other.Name)}) == nil {
			p.errs = append(p.errs, fmt.Errorf("the APIExport %s has one of these kinds under its own maximal permission policy, which a second export would widen; "+
				"pass --name=%[1]s, or publish in another workspace", other.Name))
		}
	}
	p.ensure(ctx, roleKind, name, func(obj *object) { obj.set(withConsumerRules(obj, compared.schemas), "rules") })
	switch live := p.read(ctx, roleBindingKind, client.ObjectKey{Name: name}); {
	case live != nil:
		p.add(ctx, "", Step{Action: Keep, Object: live})
	case newPolicy:
		p.roleBinding(ctx, name, name, group(apisv1alpha1.MaximalPermissionPolicyRBACUserGroupPrefix+user.AllAuthenticated))
	}
}

// withConsumerRules adds to a role the most that anyone may do with each kind. A workspace's admin could otherwise forge a
// status, which the provider's controller may trust. No rule goes, as kcp leaves a removed kind in the workspaces that have it.
func withConsumerRules(obj *object, schemas []*apisv1alpha1.APIResourceSchema) []rbacv1.PolicyRule {
	role := as[rbacv1.ClusterRole](obj.Unstructured)
	for _, s := range schemas {
		groups, resource := []string{s.Spec.Group}, s.Spec.Names.Plural
		known := slices.ContainsFunc(role.Rules, func(rule rbacv1.PolicyRule) bool {
			return slices.Equal(rule.APIGroups, groups) && slices.Contains(rule.Resources, resource)
		})
		if !known {
			role.Rules = append(role.Rules,
				rbacv1.PolicyRule{APIGroups: groups, Resources: []string{resource, resource + "/scale"}, Verbs: writeVerbs},
				rbacv1.PolicyRule{APIGroups: groups, Resources: []string{resource + "/status"}, Verbs: readVerbs},
			)
		}
	}
	return role.Rules
}

// bindRoles reports whether everyone may bind the export afterwards. Without open, the binding stays as the provider has left it.
func (p *planner) bindRoles(ctx context.Context, export string, open *bool) bool {
	p.role(ctx, BindRole(export), onExport(export, "apiexports", "bind"))
	name, everyone := "souk:"+export+":open", group(user.AllAuthenticated)
	live := p.read(ctx, roleBindingKind, client.ObjectKey{Name: name})
	switch {
	case ptr.Deref(open, false):
		p.roleBinding(ctx, name, BindRole(export), everyone)
		return true
	case live == nil:
	case open == nil:
		p.add(ctx, "", Step{Action: Keep, Object: live})
		return slices.Contains(as[rbacv1.ClusterRoleBinding](live).Subjects, everyone)
	default:
		p.add(ctx, "", Step{Action: Delete, Object: live})
	}
	return false
}

// as takes an object that kcp has served, or that has no content yet.
func as[T any](obj *unstructured.Unstructured) (typed T) {
	utilruntime.Must(runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &typed))
	return typed
}

func onExport(export, resource string, verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{schemaKind.Group}, Resources: []string{resource}, ResourceNames: []string{export}, Verbs: verbs}
}

func group(name string) rbacv1.Subject {
	return rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: name}
}

func (p *planner) role(ctx context.Context, name string, rules ...rbacv1.PolicyRule) {
	p.ensure(ctx, roleKind, name, func(obj *object) { obj.set(rules, "rules") })
}

func (p *planner) roleBinding(ctx context.Context, name, role string, subject rbacv1.Subject) {
	p.ensure(ctx, roleBindingKind, name, func(obj *object) {
		obj.set(rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: roleKind.Kind, Name: role}, "roleRef")
		obj.set([]rbacv1.Subject{subject}, "subjects")
	})
}
