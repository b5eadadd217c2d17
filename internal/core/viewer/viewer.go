// Package viewer keeps the ClusterRole of a workspace's Viewers, who read everything but Secrets and other workspaces' objects.
//
// RBAC cannot leave a resource out of "*". So the role names what kcp itself serves, and gains each API that is installed.
//
// Clients extend the role as the user. An aggregated role would need Souk to write RBAC in tenants' workspaces with its own authority.
package viewer

import (
	"context"
	"fmt"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// Role is the ClusterRole's name.
const Role = "souk:viewer"

func read(group string, resources ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{Verbs: []string{"get", "list", "watch"}, APIGroups: []string{group}, Resources: resources}
}

var baseRules = []rbacv1.PolicyRule{
	// kcp lets nobody in without it.
	{Verbs: []string{"access"}, NonResourceURLs: []string{"/"}},
	read("", "configmaps", "events", "limitranges", "namespaces", "resourcequotas", "serviceaccounts"),
	// "*" would include apiexports/content, which is every consumer's objects.
	read("apis.kcp.io", "apibindings", "apiconversions", "apiexportendpointslices", "apiexports", "apiresourceschemas"),
	read("core.kcp.io", "logicalclusters"),
	read("admissionregistration.k8s.io", "*"),
	read("apiextensions.k8s.io", "*"),
	read("certificates.k8s.io", "*"),
	read("coordination.k8s.io", "*"),
	read("events.k8s.io", "*"),
	read(rbacv1.GroupName, "*"),
	// The virtual workspaces ask for these, whatever is bound.
	read("marketplace.platform-mesh.io", "*"),
	read("ui.platform-mesh.io", "*"),
}

// Ensure makes the role if it is missing, and is otherwise Sync.
func Ensure(ctx context.Context, c client.Client, version kcpapi.Version) error {
	err := c.Get(ctx, client.ObjectKey{Name: Role}, &rbacv1.ClusterRole{})
	if apierrors.IsNotFound(err) {
		err = client.IgnoreAlreadyExists(c.Create(ctx, &rbacv1.ClusterRole{
			ObjectMeta: metav1.ObjectMeta{Name: Role, Annotations: map[string]string{rbacv1.AutoUpdateAnnotationKey: "true"}},
			Rules:      baseRules,
		}))
	}
	if err != nil {
		return fmt.Errorf("make the ClusterRole %s: %w", Role, err)
	}
	return Sync(ctx, c, version)
}

// Sync brings the role up to date, if the workspace has one. It adds the APIs that are installed, and those of any resources that are about to be.
func Sync(ctx context.Context, c client.Client, version kcpapi.Version, coming ...schema.GroupResource) error {
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		role := &rbacv1.ClusterRole{}
		err := c.Get(ctx, client.ObjectKey{Name: Role}, role)
		if err != nil || !isKept(role) {
			return client.IgnoreNotFound(err)
		}
		resources, err := installed(ctx, c, version)
		if err != nil {
			return err
		}
		next := role.DeepCopy()
		next.Rules = updated(role.Rules, append(resources, coming...))
		metav1.SetMetaDataAnnotation(&next.ObjectMeta, rbacv1.AutoUpdateAnnotationKey, "true")
		if equality.Semantic.DeepEqual(next, role) {
			return nil
		}
		return c.Update(ctx, next)
	})
	if err != nil {
		return fmt.Errorf("update the ClusterRole %s: %w", Role, err)
	}
	return nil
}

// isKept is false for a role that the workspace has made its own.
func isKept(role *rbacv1.ClusterRole) bool {
	if auto, set := role.Annotations[rbacv1.AutoUpdateAnnotationKey]; set {
		return auto == "true"
	}
	return slices.ContainsFunc(role.Rules, isOnEverything)
}

func isOnEverything(rule rbacv1.PolicyRule) bool {
	return slices.Contains(rule.APIGroups, "*") && slices.Contains(rule.Resources, "*")
}

func installed(ctx context.Context, c client.Client, version kcpapi.Version) (resources []schema.GroupResource, _ error) {
	bindings, err := version.ListBindings(ctx, c)
	if err != nil {
		return nil, err
	}
	for _, binding := range bindings {
		resources = append(resources, binding.Resources...)
	}
	crds := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinitionList"}}
	if err := c.List(ctx, crds); err != nil {
		return nil, err
	}
	for _, crd := range crds.Items {
		resources = append(resources, schema.ParseGroupResource(crd.Name))
	}
	return resources, nil
}

// updated keeps all of a role's rules but those on everything, and adds what it lacks.
func updated(rules []rbacv1.PolicyRule, installed []schema.GroupResource) []rbacv1.PolicyRule {
	wanted := slices.Clone(baseRules)
	for _, r := range installed {
		switch {
		case r.Group == "" && r.Resource == "secrets", strings.ContainsAny(r.Group+r.Resource, "*/"):
		case r.Group == "" || r.Group == "kcp.io" || strings.HasSuffix(r.Group, ".kcp.io"):
			wanted = append(wanted, read(r.Group, r.Resource))
		default:
			// This also covers the kinds that the provider adds later.
			wanted = append(wanted, read(r.Group, "*"))
		}
	}
	rules = slices.DeleteFunc(slices.Clone(rules), isOnEverything)
	for _, rule := range wanted {
		if !slices.ContainsFunc(rules, func(other rbacv1.PolicyRule) bool { return equality.Semantic.DeepEqual(rule, other) }) {
			rules = append(rules, rule)
		}
	}
	return rules
}
