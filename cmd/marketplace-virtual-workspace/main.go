// Command marketplace-virtual-workspace serves each workspace's marketplace entries.
package main

import (
	"context"

	"github.com/spf13/pflag"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/souk-project/souk/internal/core/feed"
	"github.com/souk-project/souk/internal/kit/service"
	"github.com/souk-project/souk/internal/platformmesh/legacy"
	"github.com/souk-project/souk/internal/platformmesh/unsplit"
	"github.com/souk-project/souk/virtualworkspaces/marketplace"
	"github.com/souk-project/souk/virtualworkspaces/server"
)

type options struct {
	server  server.Options
	feed    feed.Options
	unsplit unsplit.Options
}

func (o *options) addFlags(flags *pflag.FlagSet) {
	o.server.AddFlags(flags)
	o.feed.AddFlags(flags)
	o.unsplit.AddFlags(flags)
}

func (o *options) setup(ctx context.Context, mgr manager.Manager) error {
	config, err := o.unsplit.FeedConfig(ctx, mgr.GetConfig(), o.feed)
	if err != nil {
		return err
	}
	return marketplace.Add(mgr, o.server, config)
}

func main() {
	var opts options
	service.Service{
		Name:        "marketplace-virtual-workspace",
		Short:       "Serves each workspace's MarketplaceEntries, whole, from memory.",
		Flags:       opts.addFlags,
		Setup:       opts.setup,
		Predecessor: legacy.VirtualWorkspaces(&opts.unsplit),
	}.Main()
}
