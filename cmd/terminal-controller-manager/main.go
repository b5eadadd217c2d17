// Command terminal-controller-manager runs a shell for each Terminal.
package main

import (
	"context"
	"fmt"

	"github.com/spf13/pflag"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/souk-project/souk/controllers/terminal"
	"github.com/souk-project/souk/controllers/terminal/kubernetes"
	"github.com/souk-project/souk/controllers/terminal/local"
	"github.com/souk-project/souk/internal/kit/service"
	"github.com/souk-project/souk/internal/platformmesh/legacy"
)

type options struct {
	runtime    string
	controller terminal.Options
	kubernetes kubernetes.Options
	local      local.Options
}

func (o *options) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.runtime, "runtime", "kubernetes", `Where shells run: "kubernetes", or "local", which is no sandbox and only for "souk up".`)
	o.controller.AddFlags(flags)
	o.kubernetes.AddFlags(flags)
	o.local.AddFlags(flags)
}

func (o *options) setup(ctx context.Context, mgr manager.Manager) error {
	return terminal.Add(ctx, mgr, &o.controller, func(host terminal.Host) (terminal.Runtime, error) {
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

func main() {
	var opts options
	service.Service{
		Name:        "terminal-controller-manager",
		Short:       "Runs a shell for each Terminal, records who created it, and ends it on time.",
		Elects:      true,
		Flags:       opts.addFlags,
		Setup:       opts.setup,
		Predecessor: legacy.Terminals(&opts.controller.Unsplit),
	}.Main()
}
