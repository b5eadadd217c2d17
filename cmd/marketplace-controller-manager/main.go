// Command marketplace-controller-manager keeps providers' status and tenants' stored entries.
package main

import (
	"context"

	"github.com/spf13/pflag"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/souk-project/souk/controllers/marketplace"
	"github.com/souk-project/souk/internal/core/feed"
	"github.com/souk-project/souk/internal/kit/service"
	"github.com/souk-project/souk/internal/platformmesh/unsplit"
)

type options struct {
	controller marketplace.Options
	feed       feed.Options
	unsplit    unsplit.Options
}

func (o *options) addFlags(flags *pflag.FlagSet) {
	o.controller.AddFlags(flags)
	o.feed.AddFlags(flags)
	o.unsplit.AddFlags(flags)
}

func (o *options) setup(ctx context.Context, mgr manager.Manager) error {
	config, err := o.unsplit.FeedConfig(ctx, mgr.GetConfig(), o.feed)
	if err != nil {
		return err
	}
	return marketplace.Add(mgr, o.controller, config)
}

func main() {
	var opts options
	service.Service{
		Name:   "marketplace-controller-manager",
		Short:  "Keeps the status of providers' objects and of TenantConfigs, and the entries stored in tenants' workspaces.",
		Elects: true,
		Flags:  opts.addFlags,
		Setup:  opts.setup,
	}.Main()
}
