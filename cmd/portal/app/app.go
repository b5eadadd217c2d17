// Package app is the flags and the wiring of portal.
package app

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/souk-project/souk/internal/kit/service"
	"github.com/souk-project/souk/internal/portal"
	"github.com/souk-project/souk/web"
)

// Main runs the command in os.Args.
func Main() {
	var opts portal.Options
	service.Service{
		Name:    "portal",
		Short:   "Serves the marketplace, providers' pages, members and terminals to browsers, with each user's own token.",
		Options: []service.Options{&opts},
		Setup: func(ctx context.Context, mgr manager.Manager) error {
			files, err := web.Portal()
			if err != nil {
				return err
			}
			return portal.Add(ctx, mgr, &opts, files)
		},
	}.Main()
}
