// Package app is the flags and the wiring of content-configuration-controller-manager.
package app

import (
	"context"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/souk-project/souk/controllers/contentconfig"
	"github.com/souk-project/souk/internal/kit/fleet"
	"github.com/souk-project/souk/internal/kit/service"
	"github.com/souk-project/souk/internal/platformmesh/legacy"
	"github.com/souk-project/souk/internal/platformmesh/unsplit"
	"github.com/souk-project/souk/internal/ui/authors"
	"github.com/souk-project/souk/internal/ui/validator"
)

type options struct {
	controller contentconfig.Options
	unsplit    unsplit.Options
}

func (o *options) setup(ctx context.Context, mgr manager.Manager) error {
	own := mgr.GetConfig()
	old, err := o.unsplit.Open(own)
	if err != nil {
		return err
	}
	from := authors.Exports{Sources: old.Behind(fleet.Source{Config: own, Slice: o.controller.Authors.Slice}, authors.Workspace), ClaimsSecrets: true}
	if from.Platform, err = old.PlatformOf(ctx, own); err != nil {
		return err
	}
	if old.IsInPlace() {
		// Its credentials are for that export alone.
		from.Sources, from.ClaimsSecrets = []fleet.Source{old.Source}, false
	}
	return contentconfig.Add(ctx, mgr, &o.controller, from)
}

// Main runs the command in os.Args.
func Main() {
	var validation validator.Server
	server := service.Command("server", "Serves POST /validate, which checks content for authors. It needs no kcp.", validation.Run)
	validation.AddFlags(server.Flags())

	var opts options
	service.Service{
		Name:        "content-configuration-controller-manager",
		Short:       "Fetches and checks each ContentConfiguration's content, and keeps the result in its status.",
		Elects:      true,
		Options:     []service.Options{&opts.controller, &opts.unsplit},
		Setup:       opts.setup,
		Commands:    []*cobra.Command{server},
		Predecessor: legacy.ExtensionManager(&opts.unsplit, server),
	}.Main()
}
