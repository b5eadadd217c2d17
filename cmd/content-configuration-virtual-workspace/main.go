// Command content-configuration-virtual-workspace serves each workspace's navigation.
package main

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/souk-project/souk/internal/kit/service"
	"github.com/souk-project/souk/internal/platformmesh/legacy"
	"github.com/souk-project/souk/virtualworkspaces/contentconfig"
)

func main() {
	var opts contentconfig.Options
	service.Service{
		Name:        "content-configuration-virtual-workspace",
		Short:       "Serves the ContentConfigurations that each workspace gets, from memory.",
		Flags:       opts.AddFlags,
		Setup:       func(ctx context.Context, mgr manager.Manager) error { return contentconfig.Add(ctx, mgr, opts) },
		Predecessor: legacy.VirtualWorkspaces(&opts.Navigation.Unsplit),
	}.Main()
}
