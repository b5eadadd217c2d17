// Command module-controller-manager switches and configures modules.
package main

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/souk-project/souk/controllers/modules"
	"github.com/souk-project/souk/internal/kit/service"
)

func main() {
	var opts modules.Options
	service.Service{
		Name:    "module-controller-manager",
		Short:   "Checks each module's definition and settings, and switches it on or off.",
		Elects:  true,
		Options: []service.Options{&opts},
		Home:    opts.Home,
		Setup:   func(ctx context.Context, mgr manager.Manager) error { return modules.Add(ctx, mgr, opts) },
	}.Main()
}
