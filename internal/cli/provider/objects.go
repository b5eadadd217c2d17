package provider

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	apisv1alpha2 "github.com/kcp-dev/sdk/apis/apis/v1alpha2"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/compat"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

var (
	schemaKind      = apisv1alpha1.SchemeGroupVersion.WithKind("APIResourceSchema")
	sliceKind       = apisv1alpha1.SchemeGroupVersion.WithKind("APIExportEndpointSlice")
	roleKind        = rbacv1.SchemeGroupVersion.WithKind("ClusterRole")
	roleBindingKind = rbacv1.SchemeGroupVersion.WithKind("ClusterRoleBinding")

	readVerbs  = []string{"get", "list", "watch"}
	writeVerbs = []string{"get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"}
)

// BindRole names the ClusterRole whose subjects may install an export.
func BindRole(export string) string { return "souk:" + export + ":bind" }

func (p *planner) schema(ctx context.Context, s *apisv1alpha1.APIResourceSchema) {
	step := p.stepFor(ctx, schemaKind, client.ObjectKey{Name: s.Name}, func(obj *object) {
		if obj.isNew() {
			obj.SetAnnotations(s.Annotations)
			obj.set(s.Spec, "spec")
		}
	})
	p.add(ctx, p.release.files[compat.ResourceOf(s).String()], step)
}

// export also adds the steps for the export's endpoint slice and its maximal permission policy.
func (p *planner) export(ctx context.Context, compared comparison) {
	name, given := compared.Export, p.release.export
	hasPolicy := compared.live != nil && compared.live.Spec.MaximalPermissionPolicy != nil
	// An export that has tenants gets no policy unasked, and one with the provider's own roles does not get Souk's.
	gainsPolicy := compared.live == nil || (!hasPolicy && given != nil && given.Spec.MaximalPermissionPolicy != nil)
	if role := "souk:" + name + ":consumer"; gainsPolicy || p.read(ctx, roleKind, client.ObjectKey{Name: role}) != nil {
		p.ensure(ctx, roleKind, role, func(obj *object) { obj.set(withConsumerRules(obj, compared.schemas), "rules") })
		p.roleBinding(ctx, role, role, group(apisv1alpha1.MaximalPermissionPolicyRBACUserGroupPrefix+user.AllAuthenticated))
	}

	kind := schema.GroupVersionKind{Group: schemaKind.Group, Version: string(p.Version), Kind: exportKind}
	p.ensure(ctx, kind, name, func(obj *object) {
		obj.mergeMetadata(p.release.given[exportKind])
		if gainsPolicy {
			obj.set(map[string]any{}, "spec", "maximalPermissionPolicy", "local")
		}
		// With another identity, tenants' objects would be out of reach.
		if given != nil && given.Spec.Identity != nil && obj.isNew() {
			obj.set(given.Spec.Identity, "spec", "identity")
		}
		live := cmp.Or(compared.live, &marketplace.APIExport{})
		if !reflect.DeepEqual(live.Spec.PermissionClaims, compared.claims) {
			obj.set(claimsFor(p.Version, compared.claims), "spec", "permissionClaims")
		}
		setSchemas(obj, p.Version, live, compared.schemas)
	})

	// kcp refuses a slice until it knows the export, so this step cannot be tried.
	p.steps = append(p.steps, p.stepFor(ctx, sliceKind, client.ObjectKey{Name: name}, func(obj *object) {
		if obj.isNew() {
			obj.set(apisv1alpha1.ExportBindingReference{Path: p.Path.String(), Name: name}, "spec", "export")
		}
	}))
}

// setSchemas leaves an export alone that has the same schemas in another order.
func setSchemas(export *object, version kcpapi.Version, live *marketplace.APIExport, schemas []*apisv1alpha1.APIResourceSchema) {
	var (
		names     []string
		resources []apisv1alpha2.ResourceSchema
	)
	for _, s := range schemas {
		names = append(names, s.Name)
		resources = append(resources, apisv1alpha2.ResourceSchema{
			Group: s.Spec.Group, Name: s.Spec.Names.Plural, Schema: s.Name, Storage: apisv1alpha2.ResourceSchemaStorage{CRD: &apisv1alpha2.ResourceSchemaStorageCRD{}},
		})
	}
	switch {
	case sets.New(names...).Equal(sets.New(live.Spec.LatestResourceSchemas...)):
	case version == kcpapi.V1alpha2:
		export.set(resources, "spec", "resources")
	default:
		export.set(names, "spec", "latestResourceSchemas")
	}
}

// asStored returns claims as a kcp of that version enforces them. Without v1alpha2, it knows neither verbs nor labels.
func asStored(version kcpapi.Version, claims []marketplace.PermissionClaim) []marketplace.PermissionClaim {
	export := &object{&unstructured.Unstructured{Object: map[string]any{}}}
	export.set(claimsFor(version, claims), "spec", "permissionClaims")
	typed := version.NewExport()
	utilruntime.Must(runtime.DefaultUnstructuredConverter.FromUnstructured(export.Object, typed))
	return kcpapi.ExportOf(typed).Spec.PermissionClaims
}

// claimsFor returns claims as an APIExport of that version spells them.
func claimsFor(version kcpapi.Version, claims []marketplace.PermissionClaim) []any {
	all := []any{}
	for _, claim := range claims {
		if version == kcpapi.V1alpha1 {
			old := apisv1alpha1.PermissionClaim{
				GroupResource: apisv1alpha1.GroupResource{Group: claim.Group, Resource: claim.Resource}, IdentityHash: claim.IdentityHash, All: len(claim.ResourceSelector) == 0,
			}
			for _, selector := range claim.ResourceSelector {
				old.ResourceSelector = append(old.ResourceSelector, apisv1alpha1.ResourceSelector(selector))
			}
			all = append(all, old)
			continue
		}
		next := apisv1alpha2.PermissionClaim{GroupResource: apisv1alpha2.GroupResource{Group: claim.Group, Resource: claim.Resource}, IdentityHash: claim.IdentityHash, Verbs: claim.Verbs}
		if labels := claim.Labels(); labels != nil {
			next.DefaultSelector = &apisv1alpha2.PermissionClaimSelector{LabelSelector: *labels}
		}
		all = append(all, next)
	}
	return all
}

// withConsumerRules adds to a role the most that anyone may do with each kind. A workspace's admin could otherwise forge a
// status, which the provider's controller may trust. No rule goes, as kcp leaves a removed kind in the workspaces that have it.
func withConsumerRules(obj *object, schemas []*apisv1alpha1.APIResourceSchema) []rbacv1.PolicyRule {
	var role rbacv1.ClusterRole
	utilruntime.Must(runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &role))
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

// bindRoles reports whether everyone may bind the export afterwards.
func (p *planner) bindRoles(ctx context.Context, export string, open *bool) bool {
	p.role(ctx, BindRole(export), onExport(export, "apiexports", "bind"))
	name := "souk:" + export + ":open"
	live := p.read(ctx, roleBindingKind, client.ObjectKey{Name: name})
	switch {
	case ptr.Deref(open, live != nil):
		p.roleBinding(ctx, name, BindRole(export), group(user.AllAuthenticated))
		return true
	case live != nil:
		p.add(ctx, "", Step{Action: Delete, Object: live})
	}
	return false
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
