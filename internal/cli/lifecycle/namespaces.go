package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	"github.com/souk-project/souk/internal/core/install"
)

// derivedKinds only reflect other objects.
var derivedKinds = []string{"Event", "Endpoints", "EndpointSlice", "PodMetrics"}

// furniture matches the kind and name of what Kubernetes puts into every namespace, and the plugin controller into an organization's.
var furniture = regexp.MustCompile(`^(ServiceAccount (default|souk-installer)|ConfigMap kube-root-ca\.crt|RoleBinding souk-installer:.*|(ResourceQuota|LimitRange|NetworkPolicy) souk)$`)

// removeNamespaces deletes each that Souk has made, unless someone else's object would go with it.
func (c *Cluster) removeNamespaces(ctx context.Context, objects client.Client, p *install.Platform, progress func(string)) error {
	var own, organizations corev1.NamespaceList
	err := errors.Join(
		objects.List(ctx, &own, client.MatchingLabels(install.PartOfSouk)),
		objects.List(ctx, &organizations, client.MatchingLabels{modules.PlatformLabel: p.Cluster.String()}, client.HasLabels{plugins.OrganizationLabel}))
	if err != nil {
		return fmt.Errorf("list the cluster's namespaces: %w", err)
	}
	kinds := sync.OnceValues(c.namespacedKinds)
	for _, namespace := range append(own.Items, organizations.Items...) {
		switch other, err := findOther(ctx, objects, kinds, namespace.Name); {
		case err != nil:
			progress(fmt.Sprintf("Leaving the namespace %s, whose objects cannot all be listed: %v", namespace.Name, err))
		case other != "":
			progress(fmt.Sprintf("Leaving the namespace %s, which holds the %s", namespace.Name, other))
		default:
			progress("Deleting the namespace " + namespace.Name)
			if err := objects.Delete(ctx, &namespace); client.IgnoreNotFound(err) != nil {
				return fmt.Errorf("delete the namespace %s: %w", namespace.Name, err)
			}
		}
	}
	return nil
}

// namespacedKinds returns those whose objects would go with a namespace.
func (c *Cluster) namespacedKinds() (kinds []metav1.TypeMeta, err error) {
	server, err := discovery.NewDiscoveryClientForConfig(c.Config)
	if err != nil {
		return nil, err
	}
	groups, err := server.ServerPreferredNamespacedResources()
	for _, group := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "delete"}}, groups) {
		for _, resource := range group.APIResources {
			if !slices.Contains(derivedKinds, resource.Kind) {
				kinds = append(kinds, metav1.TypeMeta{APIVersion: group.GroupVersion, Kind: resource.Kind})
			}
		}
	}
	return kinds, err
}

// findOther names an object in a namespace that is neither furniture nor about to go.
func findOther(ctx context.Context, objects client.Client, kinds func() ([]metav1.TypeMeta, error), namespace string) (string, error) {
	all, err := kinds()
	if err != nil {
		return "", err
	}
	for _, kind := range all {
		list := metav1.PartialObjectMetadataList{TypeMeta: kind}
		if err := objects.List(ctx, &list, client.InNamespace(namespace)); err != nil {
			return "", err
		}
		for _, obj := range list.Items {
			name := kind.Kind + " " + obj.Name
			// The garbage collector has yet to find what belonged to the releases' objects.
			isOrphan := len(obj.OwnerReferences) > 0 && labels.SelectorFromSet(install.PartOfSouk).Matches(labels.Set(obj.Labels))
			if obj.DeletionTimestamp == nil && !isOrphan && !furniture.MatchString(name) {
				return name, nil
			}
		}
	}
	return "", nil
}
