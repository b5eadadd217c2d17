// Package app is the flags and the wiring of marketplace-controller-manager.
package app

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/souk-project/souk/controllers/marketplace"
	"github.com/souk-project/souk/internal/kit/service"
	"github.com/souk-project/souk/internal/platformmesh/unsplit"
)

// Main runs the command in os.Args.
func Main() {
	opts, sources := marketplace.Options{}, unsplit.CatalogOptions{}
	service.Service{
		Name:    "marketplace-controller-manager",
		Short:   "Keeps the status of providers' objects and of the operator's, passes on requests for access, and stores entries in tenants' workspaces.",
		Elects:  true,
		Options: []service.Options{&opts, &sources},
		Setup: func(ctx context.Context, mgr manager.Manager) error {
			config, err := sources.FeedConfig(ctx, mgr.GetConfig())
			if err != nil {
				return err
			}
			return marketplace.Add(ctx, mgr, opts, config)
		},
	}.Main()
}
