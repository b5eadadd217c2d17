// Command content-configuration-controller-manager fetches and checks portal content.
package main

import (
	"context"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/souk-project/souk/controllers/contentconfig"
	"github.com/souk-project/souk/internal/kit/service"
	"github.com/souk-project/souk/internal/platformmesh/legacy"
	"github.com/souk-project/souk/internal/ui/validator"
)

func main() {
	var validation validator.Server
	server := service.Command("server", "Serves POST /validate, which checks content for authors. It needs no kcp.", validation.Run)
	validation.AddFlags(server.Flags())

	var opts contentconfig.Options
	service.Service{
		Name:        "content-configuration-controller-manager",
		Short:       "Fetches and checks each ContentConfiguration's content, and keeps the result in its status.",
		Elects:      true,
		Flags:       opts.AddFlags,
		Setup:       func(ctx context.Context, mgr manager.Manager) error { return contentconfig.Add(ctx, mgr, &opts) },
		Commands:    []*cobra.Command{server},
		Predecessor: legacy.ExtensionManager(&opts.Navigation.Unsplit, server),
	}.Main()
}
