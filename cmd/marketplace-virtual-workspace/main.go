// Command marketplace-virtual-workspace serves each workspace's marketplace entries.
package main

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/souk-project/souk/internal/kit/service"
	"github.com/souk-project/souk/internal/platformmesh/legacy"
	"github.com/souk-project/souk/virtualworkspaces/marketplace"
)

func main() {
	var opts marketplace.Options
	service.Service{
		Name:        "marketplace-virtual-workspace",
		Short:       "Serves each workspace's MarketplaceEntries, whole, from memory.",
		Flags:       opts.AddFlags,
		Setup:       func(ctx context.Context, mgr manager.Manager) error { return marketplace.Add(ctx, mgr, opts) },
		Predecessor: legacy.VirtualWorkspaces(&opts.Feed.Unsplit),
	}.Main()
}
