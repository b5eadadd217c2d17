// Command marketplace-controller-manager keeps providers' status and tenants' stored entries.
package main

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/souk-project/souk/controllers/marketplace"
	"github.com/souk-project/souk/internal/kit/service"
)

func main() {
	var opts marketplace.Options
	service.Service{
		Name:   "marketplace-controller-manager",
		Short:  "Keeps the status of providers' objects and of TenantConfigs, and the entries stored in tenants' workspaces.",
		Elects: true,
		Flags:  opts.AddFlags,
		Setup:  func(ctx context.Context, mgr manager.Manager) error { return marketplace.Add(ctx, mgr, opts) },
	}.Main()
}
