package tenant

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/route"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// ErrOnlyStored says that kcp itself has answered for an entry, and so has none of what only the virtual workspace serves.
var ErrOnlyStored = errors.New("the copy that is stored in the workspace has no schemas or examples; pass --marketplace-url")

// Schema returns that of one of an entry's kinds, whether or not it is installed.
func (c *Client) Schema(ctx context.Context, entry *marketplace.MarketplaceEntry, kind marketplace.ExportedKind) (*apisv1alpha1.APIResourceSchema, error) {
	found, resource := &apisv1alpha1.APIResourceSchema{}, schema.GroupResource{Group: kind.Group, Resource: kind.Resource}
	return found, c.getSubresource(ctx, found, entry.Name, marketplace.SchemasSubresource, resource.String())
}

// Examples returns an entry's.
func (c *Client) Examples(ctx context.Context, entry *marketplace.MarketplaceEntry) ([]marketplace.Example, error) {
	var list marketplace.ExampleList
	err := c.getSubresource(ctx, &list, entry.Name, marketplace.ExamplesSubresource)
	return list.Items, err
}

func (c *Client) getSubresource(ctx context.Context, into any, entry string, path ...string) error {
	server, err := discovery.NewDiscoveryClientForConfig(c.service)
	if err != nil {
		return err
	}
	result := server.RESTClient().Get().AbsPath(append([]string{route.EntriesPath, entry}, path...)...).Do(ctx)
	switch err := result.Error(); {
	case c.Stored && kcpclient.IsAbsent(err):
		return fmt.Errorf("%s: %w", entry, ErrOnlyStored)
	case apierrors.IsNotFound(err):
		return fmt.Errorf("%s has just changed, or the marketplace is older than this command: %w", entry, err)
	case err != nil:
		return fmt.Errorf("read the %s of %s: %w", path[0], entry, err)
	}
	body, _ := result.Raw()
	return json.Unmarshal(body, into)
}
