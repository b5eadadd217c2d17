package plugins

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
)

// confinementName is that of the three objects.
const confinementName = "souk"

// Confinement is what keeps an organization's namespace from disturbing the others.
type Confinement struct {
	Quota, DefaultRequests, DefaultLimits Quantities
	// Open leaves out the NetworkPolicy.
	Open bool
}

// confine keeps a namespace's ResourceQuota, LimitRange and NetworkPolicy as the settings have them.
func (c *central) confine(ctx context.Context, namespace string, wanted Confinement) error {
	named := metav1.ObjectMeta{Namespace: namespace, Name: confinementName}
	quota, limits, policy := &corev1.ResourceQuota{ObjectMeta: named}, &corev1.LimitRange{ObjectMeta: named}, &networkingv1.NetworkPolicy{ObjectMeta: named}
	keep := func(obj client.Object, on bool, fill func()) error {
		if on {
			return c.ensure(ctx, obj, fill)
		}
		return client.IgnoreNotFound(c.client.Delete(ctx, obj))
	}
	return errors.Join(
		keep(quota, len(wanted.Quota) > 0, func() { quota.Spec = corev1.ResourceQuotaSpec{Hard: wanted.Quota.list()} }),
		keep(limits, len(wanted.DefaultRequests)+len(wanted.DefaultLimits) > 0, func() {
			// The server would add these requests too, and each check would then be a write.
			requests := wanted.DefaultLimits.list()
			maps.Copy(requests, wanted.DefaultRequests)
			limits.Spec.Limits = []corev1.LimitRangeItem{{Type: corev1.LimitTypeContainer, DefaultRequest: requests, Default: wanted.DefaultLimits.list()}}
		}),
		keep(policy, !wanted.Open, func() {
			platform := &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: plugins.OrganizationLabel, Operator: metav1.LabelSelectorOpDoesNotExist}}}
			policy.Spec = networkingv1.NetworkPolicySpec{
				PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
				Ingress:     []networkingv1.NetworkPolicyIngressRule{{From: []networkingv1.NetworkPolicyPeer{{PodSelector: &metav1.LabelSelector{}}, {NamespaceSelector: platform}}}},
			}
		}),
	)
}

// Quantities are a flag's value, such as cpu=100m,memory=128Mi.
type Quantities corev1.ResourceList

const noQuantities = "none"

func (q Quantities) list() corev1.ResourceList {
	list := corev1.ResourceList{}
	maps.Copy(list, q)
	return list
}

// Set replaces them all.
func (q *Quantities) Set(text string) error {
	*q = Quantities{}
	if text == noQuantities {
		return nil
	}
	for pair := range strings.SplitSeq(text, ",") {
		name, amount, _ := strings.Cut(strings.TrimSpace(pair), "=")
		quantity, err := resource.ParseQuantity(amount)
		if err != nil || name == "" || quantity.Sign() < 0 {
			return fmt.Errorf("%q is not of the form RESOURCE=QUANTITY, such as memory=128Mi; for none, write %s", pair, noQuantities)
		}
		(*q)[corev1.ResourceName(name)] = quantity
	}
	return nil
}

func (q *Quantities) String() string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(*q)) {
		pairs = append(pairs, fmt.Sprintf("%s=%s", name, new((*q)[name])))
	}
	return cmp.Or(strings.Join(pairs, ","), noQuantities)
}

// Type names the value in a flag's help.
func (*Quantities) Type() string { return "quantities" }
