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
)

const pageSize = 500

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
func (c *Client) count(ctx context.Context, resource schema.GroupResource) (int, error) {
	for count, next := 0, ""; ; {
		page, err := c.list(ctx, resource, pageSize, next)
		if err != nil {
			return 0, err
		}
		count, next = count+len(page.Items), page.Continue
		if next == "" {
			return count, nil
		}
	}
}

// list finds a resource by discovery, as any client would, and reads one page of it.
func (c *Client) list(ctx context.Context, resource schema.GroupResource, limit int64, next string) (*metav1.PartialObjectMetadataList, error) {
	version, err := c.servedVersion(resource)
	if err != nil {
		return nil, err
	}
	objects, err := metadata.NewForConfig(c.config)
	if err != nil {
		return nil, err
	}
	return objects.Resource(resource.WithVersion(version)).List(ctx, metav1.ListOptions{Limit: limit, Continue: next})
}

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
	return "", errors.New("discovery does not list it")
}
