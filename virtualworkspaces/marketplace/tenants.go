package marketplace

import (
	"context"
	"errors"

	"github.com/kcp-dev/logicalcluster/v3"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/core/feed"
	"github.com/souk-project/souk/virtualworkspaces/server"
)

// ForTenants completes a server's config with what a feed knows of tenants, and gives the catalog's errors their HTTP status.
func ForTenants(f *feed.Feed, config server.Config) server.Config {
	objects := config.Objects
	config.KCP, config.Workspaces = f.KCP, f.Catalog
	config.Objects = func(cluster logicalcluster.Name) ([]*server.Object, error) {
		all, err := objects(cluster)
		return all, asServed(err)
	}
	config.Reviewer = func(ctx context.Context, cluster logicalcluster.Name) (client.Client, error) {
		c, err := f.Reviewer(ctx, cluster)
		return c, asServed(err)
	}
	return config
}

func asServed(err error) error {
	claim, withheld := errors.AsType[*catalog.ClaimError](err)
	switch {
	case withheld:
		return server.WithheldError{Cause: claim}
	case errors.Is(err, catalog.ErrNotMember):
		return server.RetryLater("%v; if this lasts, bind the APIExport %s there", err, marketplace.TenantExportName)
	case errors.Is(err, catalog.ErrClaimPending):
		return server.RetryLater("%v", err)
	default:
		return err
	}
}
