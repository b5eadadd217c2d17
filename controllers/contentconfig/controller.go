// Package contentconfig turns each ContentConfiguration's content into its status.
//
// A reconcile never waits for a content's server. Each remote object has a
// poller of its own, which enqueues the workspace when it has news.
package contentconfig

import (
	"context"
	"errors"
	"net/http"

	"github.com/spf13/pflag"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/souk-project/souk/internal/kit/fleet"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/kit/settings"
	"github.com/souk-project/souk/internal/ui/navigation"
)

// Options configure the controller.
type Options struct {
	Navigation navigation.Options
	Settings   settings.Live[Settings, *Settings]
	Workers    int
}

// AddFlags binds the options to flags.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	o.Navigation.AddFlags(flags)
	o.Settings.AddFlags(flags, "ui")
	flags.IntVar(&o.Workers, "max-concurrent-reconciles", 10, "Workspaces that are worked on at once. Fetches do not count.")
}

// Add runs the controller in a manager whose config points at the UI workspace.
func Add(ctx context.Context, mgr manager.Manager, opts *Options) error {
	fetcher := &fetcher{}
	if err := opts.Settings.Add(ctx, mgr, func() { fetcher.tune(opts.Settings.Get()) }); err != nil {
		return err
	}
	fetcher.tune(opts.Settings.Get())
	if err := opts.Navigation.Validate(); err != nil {
		return err
	}
	version, err := kcpapi.Detect(mgr.GetConfig())
	if err != nil {
		return err
	}
	from, err := opts.Navigation.Authors(ctx, mgr.GetConfig())
	if err != nil {
		return err
	}

	controller := &fleet.Controller{Name: "content", Workers: opts.Workers}
	known := newFacts(from.Platform, opts.Navigation.Entities, controller.Enqueue)
	members := known.follow(version, from.Sources)
	if from.Unsplit.IsInPlace() {
		// Its credentials are for that export alone.
		members = members[1:]
	} else {
		fetcher.authenticating = members[:1]
	}
	fetcher.notify = controller.Enqueue
	controller.Reconcile = (&reconciler{facts: known, fetcher: fetcher}).reconcile
	return errors.Join(
		members.AddTo(mgr),
		mgr.AddReadyzCheck("content", func(*http.Request) error { return members.Ready() }),
		controller.Add(mgr, members, members.Synced()...),
	)
}
