// Package app is the flags and the wiring of terminal-controller-manager.
package app

import (
	"context"
	"fmt"

	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/souk-project/souk/controllers/terminal"
	"github.com/souk-project/souk/controllers/terminal/kubernetes"
	"github.com/souk-project/souk/controllers/terminal/local"
	"github.com/souk-project/souk/internal/core/feed"
	"github.com/souk-project/souk/internal/kit/service"
	"github.com/souk-project/souk/internal/platformmesh/legacy"
	"github.com/souk-project/souk/internal/platformmesh/unsplit"
)

type options struct {
	runtime    string
	controller terminal.Options
	kubernetes kubernetes.Options
	local      local.Options
	// unsplit counts only in place. Its slice is that of Platform Mesh's own terminals.
	unsplit unsplit.Options
}

func (o *options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.runtime, "runtime", "kubernetes", `Where shells run: "kubernetes", or "local", which is no sandbox and only for "souk up".`)
}

// origin is Souk's export, or Platform Mesh's for a controller that stands in for its own.
func (o *options) origin(ctx context.Context, own *rest.Config) (terminal.Origin, error) {
	if !o.unsplit.InPlace {
		return o.controller.Origin(ctx, own)
	}
	old, err := o.unsplit.Open(own)
	if err != nil {
		return terminal.Origin{}, err
	}
	// Tenants only lend their paths, so terminals do not wait for them.
	tenants := *old
	tenants.Slice, tenants.Optional, tenants.Dispensable = unsplit.ExportName, true, true
	platform, err := old.Cluster(ctx)
	return terminal.Origin{
		Terminals: old.Source, Tenants: tenants.Extend(feed.Config{TenantSlice: o.controller.TenantSlice}), Platform: platform,
		OwnerAnnotations: []string{"kcp.io/user-info", "kcp.io/creator"},
	}, err
}

func (o *options) setup(ctx context.Context, mgr manager.Manager) error {
	origin, err := o.origin(ctx, mgr.GetConfig())
	if err != nil {
		return err
	}
	return terminal.Add(ctx, mgr, &o.controller, origin, func(host terminal.Host) (terminal.Runtime, error) {
		switch o.runtime {
		case "kubernetes":
			return kubernetes.New(ctx, mgr, o.kubernetes, host)
		case "local":
			if err := local.CheckLoopback("--webhook-bind-address", o.controller.WebhookAddress); err != nil && !host.InPlace {
				return nil, err
			}
			return local.New(ctx, mgr, o.local, host)
		default:
			return nil, fmt.Errorf("--runtime: %q is not one of kubernetes and local", o.runtime)
		}
	})
}

// Main runs the command in os.Args.
func Main() {
	var opts options
	service.Service{
		Name:        "terminal-controller-manager",
		Short:       "Runs a shell for each Terminal, records who created it, and ends it on time.",
		Elects:      true,
		Options:     []service.Options{&opts, &opts.controller, &opts.kubernetes, &opts.local},
		Setup:       opts.setup,
		Predecessor: legacy.Terminals(&opts.unsplit),
	}.Main()
}
