// Package contentconfig turns each ContentConfiguration's content into its status.
//
// A reconcile never waits for a content's server. Each remote object has a
// poller of its own, which enqueues the workspace when it has news.
package contentconfig

import (
	"context"
	"errors"
	"net/http"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/spf13/pflag"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/kit/fleet"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/kit/settings"
	"github.com/souk-project/souk/internal/ui/authors"
	"github.com/souk-project/souk/internal/ui/navigation"
)

// Options configure the controller.
type Options struct {
	Authors  authors.Options
	Settings settings.Live[Settings, *Settings]
	Workers  int
}

// AddFlags binds the options to flags.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	o.Authors.AddFlags(flags)
	o.Settings.AddFlags(flags, "ui")
	flags.IntVar(&o.Workers, "max-concurrent-reconciles", 10, "Workspaces that are worked on at once. Fetches do not count.")
}

var controllerNames = []string{"content", "fallback-content"}

// Add runs a controller for each export in a manager.
func Add(ctx context.Context, mgr manager.Manager, opts *Options, from authors.Exports) error {
	metrics.Registry.MustRegister(pollers)
	fetcher := &fetcher{budget: opts.Authors.Budget, quotas: map[logicalcluster.Name]*quota{}}
	if err := opts.Settings.Add(ctx, mgr, func() { fetcher.tune(opts.Settings.Get()) }); err != nil {
		return err
	}
	fetcher.tune(opts.Settings.Get())
	if err := opts.Authors.Validate(); err != nil {
		return err
	}
	version, err := kcpapi.Detect(mgr.GetConfig())
	if err != nil {
		return err
	}

	// The exports' controllers share what they know, as content can use the entity types of content from the other.
	w := &workspaces{version: version, platform: from.Platform, entities: opts.Authors.Entities, index: navigation.NewIndex[entityTypes](from.Platform)}
	fetcher.notify = w.enqueue
	contents, memberships := fleet.Layers(len(from.Sources), w.setContent), fleet.MemberLayers(len(from.Sources), w.setMember)
	changed := func(cluster logicalcluster.Name, _ string, _ client.Object) { w.enqueue(cluster) }
	var (
		errs     []error
		budgeted []*fleet.Budgeted[*ui.ContentConfiguration]
	)
	for i, source := range from.Sources {
		budgeted = append(budgeted, opts.Authors.Contents(contents[i]))
		members := fleet.New(source, fleet.Options{
			Version: version, Scheme: authors.Scheme, ReadsBindings: true,
			Kinds:     []fleet.Kind{budgeted[i].Watch(&ui.ContentConfiguration{}), fleet.Watch(version.NewExport(), fleet.KeepName, changed)},
			OnBinding: func(cluster logicalcluster.Name, _ string, _ *kcpapi.Binding) { w.enqueue(cluster) },
			OnMember: func(cluster logicalcluster.Name, membership *kcpapi.Binding) {
				memberships[i](cluster, membership)
				w.enqueue(cluster)
			},
		})
		w.fleets = append(w.fleets, members)
		w.controllers = append(w.controllers, &fleet.Controller{Name: controllerNames[i], Workers: opts.Workers})
		errs = append(errs, members.IndexField(ctx, version.NewBinding(), exportClusterField, exportClusterOf), mgr.Add(members))
	}
	if from.ClaimsSecrets {
		fetcher.authenticating = w.fleets[0]
	}
	for i, members := range w.fleets {
		r := &reconciler{mgr: members.Manager(mgr), preferred: w.fleets[:i], contents: budgeted[i], budget: opts.Authors.Budget, workspaces: w, fetcher: fetcher}
		errs = append(errs, w.controllers[i].Complete(r.mgr, r, w.fleets[0].Synced(), w.fleets[len(w.fleets)-1].Synced()))
	}
	return errors.Join(append(errs, mgr.AddReadyzCheck("content", func(*http.Request) error { return fleet.Ready(w.fleets...) }))...)
}
