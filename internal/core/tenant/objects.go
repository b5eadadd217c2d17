package tenant

import (
	"context"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/metadata"

	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// Loss is how many objects of one resource an uninstall deletes.
type Loss struct {
	Resource schema.GroupResource
	Count    int
	// Err says why they could not be counted.
	Err error
}

// Losses counts the objects that go with a binding.
func (c *Client) Losses(ctx context.Context, binding *kcpapi.Binding) []Loss {
	losses := make([]Loss, len(binding.Resources))
	for i, resource := range binding.Resources {
		losses[i].Resource = resource
		losses[i].Count, losses[i].Err = c.count(ctx, resource)
	}
	return losses
}

// SameLosses reports whether two counts agree.
func SameLosses(a, b []Loss) bool {
	return slices.EqualFunc(a, b, func(a, b Loss) bool {
		return a.Resource == b.Resource && a.Count == b.Count && (a.Err == nil) == (b.Err == nil)
	})
}

// count returns how many objects of a resource the workspace has, in all namespaces.
func (c *Client) count(ctx context.Context, resource schema.GroupResource) (count int, _ error) {
	version, err := c.servedVersion(resource)
	if err != nil {
		return 0, err
	}
	err = kcpclient.EachMetadata(ctx, c.config, resource.WithVersion(version), func(*metav1.PartialObjectMetadata) { count++ })
	return count, err
}

// tryList lists at most one object of a resource.
func (c *Client) tryList(ctx context.Context, resource schema.GroupResource) error {
	version, err := c.servedVersion(resource)
	if err != nil {
		return err
	}
	objects, err := metadata.NewForConfig(c.config)
	if err == nil {
		_, err = objects.Resource(resource.WithVersion(version)).List(ctx, metav1.ListOptions{Limit: 1})
	}
	return err
}

var errNotServed = errors.New("discovery does not list it")

func (c *Client) servedVersion(resource schema.GroupResource) (string, error) {
	server, err := discovery.NewDiscoveryClientForConfig(c.config)
	if err != nil {
		return "", err
	}
	groups, err := server.ServerGroups()
	if err != nil {
		return "", err
	}
	for _, group := range groups.Groups {
		if group.Name != resource.Group {
			continue
		}
		for _, version := range group.Versions {
			served, err := server.ServerResourcesForGroupVersion(version.GroupVersion)
			if err != nil {
				return "", err
			}
			if slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == resource.Resource }) {
				return version.Version, nil
			}
		}
	}
	return "", errNotServed
}
