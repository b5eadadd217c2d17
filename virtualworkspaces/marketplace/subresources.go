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
	"github.com/souk-project/souk/internal/core/route"
	"github.com/souk-project/souk/virtualworkspaces/server"
)

func subresources(f *feed.Feed) map[string]server.Subresource {
	ofListing := func(get func(context.Context, *catalog.Listing, string) (any, error)) server.Subresource {
		return func(ctx context.Context, name, rest string) (any, error) {
			if listing := f.Catalog.Named(name); listing != nil {
				return get(ctx, listing, rest)
			}
			return nil, apierrors.NewNotFound(route.Entries.GroupResource(), name)
		}
	}
	return map[string]server.Subresource{
		marketplace.SchemasSubresource: ofListing(func(ctx context.Context, listing *catalog.Listing, resource string) (any, error) {
			return schemaOf(ctx, f, listing, resource)
		}),
		marketplace.ExamplesSubresource: ofListing(func(_ context.Context, listing *catalog.Listing, _ string) (any, error) {
			list := marketplace.ExampleList{Items: append([]marketplace.Example{}, f.Catalog.Examples(listing)...)}
			list.SetGroupVersionKind(marketplace.GroupVersion.WithKind("ExampleList"))
			return list, nil
		}),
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
