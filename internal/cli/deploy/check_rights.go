package deploy

import (
	"context"
	"maps"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/souk-project/souk/internal/cli/doctor"
)

// right is a verb on a resource. Without a namespace, it is for the whole cluster.
type right struct {
	namespace string
	schema.GroupResource
	verb string
}

var everything = right{GroupResource: schema.GroupResource{Group: "*", Resource: "*"}, verb: "*"}

func may(ctx context.Context, c client.Client, r right) (bool, error) {
	resource, subresource, _ := strings.Cut(r.Resource, "/")
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
		ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: r.namespace, Group: r.Group, Resource: resource, Subresource: subresource, Verb: r.verb},
	}}
	err := c.Create(ctx, review)
	return review.Status.Allowed, err
}

func (c *check) checkRights(ctx context.Context, objects []*unstructured.Unstructured) {
	if allowed, _ := may(ctx, c.cluster, everything); allowed {
		c.OK("you are an admin of the cluster")
		return
	}
	lacking := map[string][]string{}
	for r := range c.neededRights(ctx, objects) {
		allowed, err := may(ctx, c.cluster, r)
		if err != nil {
			c.Found(doctor.Failure, "check --runtime-kubeconfig", "your rights on the cluster cannot be read: %v", err)
			return
		}
		what := r.String()
		if r.namespace != "" {
			what += " in the namespace " + r.namespace
		}
		if !allowed {
			lacking[what] = append(lacking[what], r.verb)
		}
	}
	for _, what := range slices.Sorted(maps.Keys(lacking)) {
		c.Found(doctor.Failure, "get that right, or use an admin's --runtime-kubeconfig", "you may not %s %s", strings.Join(slices.Sorted(slices.Values(lacking[what])), ", "), what)
	}
	if len(lacking) == 0 {
		c.OK("you have the rights on the cluster that installing takes")
	}
}

func (c *check) neededRights(ctx context.Context, objects []*unstructured.Unstructured) sets.Set[right] {
	needed := sets.New[right]()
	need := func(namespace string, resource schema.GroupResource, verbs ...string) {
		for _, verb := range verbs {
			needed.Insert(right{namespace, resource, verb})
		}
	}
	// Helm keeps its records in Secrets.
	need(c.Release.Namespace, schema.GroupResource{Resource: "secrets"}, "get", "list", "create", "update", "delete")
	namespaces := sets.New(c.Release.Namespace)
	for _, obj := range objects {
		kind := obj.GroupVersionKind()
		if kind.Kind == "Namespace" {
			namespaces.Insert(obj.GetName())
		} else if mapping, err := c.cluster.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version); err == nil {
			need(obj.GetNamespace(), mapping.Resource.GroupResource(), "get", "create", "patch")
		}
		if kind.Group == rbacv1.GroupName {
			needed = needed.Union(c.granted(ctx, obj))
		}
	}
	for name := range namespaces {
		need(name, schema.GroupResource{Resource: "namespaces"}, "get")
		if live, err := c.namespace(ctx, name); err == nil && live.UID == "" {
			need("", schema.GroupResource{Resource: "namespaces"}, "create")
		}
	}
	return needed
}

// granted returns the rights that a role or a binding hands out. Kubernetes demands them of its author, unless that may escalate and bind.
func (c *check) granted(ctx context.Context, obj *unstructured.Unstructured) sets.Set[right] {
	roles := rbacv1.Resource(strings.TrimSuffix(strings.ToLower(obj.GetKind()), "binding") + "s")
	mayEscalate, _ := may(ctx, c.cluster, right{obj.GetNamespace(), roles, "escalate"})
	mayBind, _ := may(ctx, c.cluster, right{obj.GetNamespace(), roles, "bind"})
	rights := sets.New[right]()
	if mayEscalate && mayBind {
		return rights
	}
	if role, _, _ := unstructured.NestedString(obj.Object, "roleRef", "name"); role == "cluster-admin" {
		rights.Insert(everything)
	}
	var role rbacv1.Role
	// The chart's schema has passed the rules, and a binding has none.
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &role)
	for _, rule := range role.Rules {
		for _, group := range rule.APIGroups {
			for _, resource := range rule.Resources {
				for _, verb := range rule.Verbs {
					rights.Insert(right{obj.GetNamespace(), schema.GroupResource{Group: group, Resource: resource}, verb})
				}
			}
		}
	}
	return rights
}
