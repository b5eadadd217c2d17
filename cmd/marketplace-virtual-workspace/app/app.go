// Package app is the flags and the wiring of marketplace-virtual-workspace.
package app

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/souk-project/souk/internal/kit/service"
	"github.com/souk-project/souk/internal/platformmesh/legacy"
	"github.com/souk-project/souk/internal/platformmesh/unsplit"
	"github.com/souk-project/souk/virtualworkspaces/marketplace"
	"github.com/souk-project/souk/virtualworkspaces/server"
)

// Main runs the command in os.Args.
func Main() {
	opts, sources := server.Options{}, unsplit.CatalogOptions{}
	service.Service{
		Name:        "marketplace-virtual-workspace",
		Short:       "Serves each workspace's MarketplaceEntries, whole, from memory.",
		Predecessor: legacy.VirtualWorkspaces(&sources.Options),
		Options:     []service.Options{&opts, &sources},
		Setup: func(ctx context.Context, mgr manager.Manager) error {
			config, err := sources.FeedConfig(ctx, mgr.GetConfig())
			if err != nil {
				return err
			}
			return marketplace.Add(mgr, opts, config)
		},
	}.Main()
}
