// Package app is the flags and the wiring of lookup-service.
package app

import (
	"context"
	"errors"

	"github.com/spf13/pflag"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	controller "github.com/souk-project/souk/controllers/lookup"
	"github.com/souk-project/souk/internal/kit/service"
	"github.com/souk-project/souk/internal/lookup"
	"github.com/souk-project/souk/internal/lookup/directory"
	"github.com/souk-project/souk/internal/platformmesh/unsplit"
)

type options struct {
	coreKubeconfig string
	local          unsplit.CatalogOptions
	api            lookup.Options
}

func (o *options) AddFlags(flags *pflag.FlagSet) {
	service.AddCoreKubeconfigFlag(flags, &o.coreKubeconfig)
}

func (o *options) setup(ctx context.Context, mgr manager.Manager) error {
	core, err := service.LoadCoreConfig(o.coreKubeconfig)
	if err != nil {
		return err
	}
	local, err := o.local.FeedConfig(ctx, core)
	if err != nil {
		return err
	}
	d, err := directory.New(local, mgr.GetConfig())
	if err != nil {
		return err
	}
	return errors.Join(mgr.Add(service.InEveryReplica(d.Start)), controller.Add(mgr, d), lookup.Add(ctx, mgr, &o.api, d))
}

// Main runs the command in os.Args.
func Main() {
	var opts options
	service.Service{
		Name:    "lookup-service",
		Short:   "Lets outside portals log in, look up a tenant's offerings across kcp installations, and install them as the end user.",
		Elects:  true,
		Options: []service.Options{&opts, &opts.local, &opts.api},
		Setup:   opts.setup,
	}.Main()
}
