package marketplace

import (
	"context"
	"errors"
	"fmt"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/log"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/core/feed"
	"github.com/souk-project/souk/virtualworkspaces/server"
)

// subresources also answer for an entry that has no listing, as it stands in for one that a suspended provider has deleted.
func subresources(f *feed.Feed) map[string]server.Subresource {
	return map[string]server.Subresource{
		marketplace.SchemasSubresource: func(ctx context.Context, name, resource string) (any, error) {
			if listing := f.Catalog.Named(name); listing != nil {
				return schemaOf(ctx, f, listing, resource)
			}
			return nil, apierrors.NewNotFound(apisv1alpha1.Resource("apiresourceschemas"), resource)
		},
		marketplace.ExamplesSubresource: func(_ context.Context, name, _ string) (any, error) {
			list := marketplace.ExampleList{Items: []marketplace.Example{}}
			list.SetGroupVersionKind(marketplace.GroupVersion.WithKind("ExampleList"))
			if listing := f.Catalog.Named(name); listing != nil {
				list.Items = append(list.Items, f.Catalog.Examples(listing)...)
			}
			return list, nil
		},
	}
}

func schemaOf(ctx context.Context, f *feed.Feed, listing *catalog.Listing, resource string) (*apisv1alpha1.APIResourceSchema, error) {
	if resource == "" {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("name one of the entry's spec.kinds, as in %s/RESOURCE.GROUP", marketplace.SchemasSubresource))
	}
	found, err := f.SchemaOf(ctx, listing, schema.ParseGroupResource(resource))
	switch {
	case errors.Is(err, feed.ErrNoSchema):
		return nil, apierrors.NewNotFound(apisv1alpha1.Resource("apiresourceschemas"), resource)
	case err != nil:
		// The cause may name inner addresses.
		log.FromContext(ctx).Error(err, "Cannot read a schema", "entry", listing.Name)
		return nil, server.RetryLater("the schema cannot be read from kcp at the moment")
	}
	return found, nil
}
