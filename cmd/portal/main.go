// Command portal serves Souk's web pages.
package main

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/souk-project/souk/internal/kit/service"
	"github.com/souk-project/souk/internal/portal"
	"github.com/souk-project/souk/web"
)

func main() {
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
