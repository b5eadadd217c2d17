// Package app is the flags and the wiring of module-controller-manager.
package app

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/souk-project/souk/controllers/modules"
	"github.com/souk-project/souk/internal/kit/service"
)

// Main runs the command in os.Args.
func Main() {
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
