// Package plugins keeps a Helm release for each AdminPlugin and Plugin.
//
// A pass over a workspace works from the cache, and calls only kcp. Whatever
// waits for a cluster or a chart is a task, whose end brings another pass.
//
// Tenants get copies of AdminPluginDefinitions, so that plain kubectl lists them on every kcp version.
//
// A check for drift runs in this process. So it only compares versions, bounds each answer of a tenant's cluster, and leaves any doubt to a Helm job.
package plugins

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/pflag"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/core/feed"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/fleet"
	"github.com/souk-project/souk/internal/kit/service"
	"github.com/souk-project/souk/internal/kit/settings"
	"github.com/souk-project/souk/internal/kit/webhook"
	"github.com/souk-project/souk/internal/plugins/plugin"
	"github.com/souk-project/souk/internal/plugins/sandbox"
)

// Options configure the controller.
type Options struct {
	CoreKubeconfig, RuntimeKubeconfig string
	Slice, TenantSlice                string
	Organizations                     string
	WebhookAddress                    string
	Settings                          settings.Live[Settings, *Settings]
	Workers, Jobs                     int
}

// AddFlags binds the options to flags.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	service.AddCoreKubeconfigFlag(flags, &o.CoreKubeconfig)
	feed.AddTenantSliceFlag(flags, &o.TenantSlice)
	flags.StringVar(&o.Slice, "plugins-endpoint-slice", plugins.ExportName, "APIExportEndpointSlice of the export that serves plugins.")
	flags.StringVar(&o.RuntimeKubeconfig, "runtime-kubeconfig", "", "Kubeconfig of the cluster that runs AdminPlugins. Without it, they are only validated.")
	flags.StringVar(&o.Organizations, "organizations-workspace", paths.OrgsRoot.String(), "Workspace whose children are organizations.")
	webhook.AddAddressFlag(flags, &o.WebhookAddress)
	o.Settings.AddFlags(flags, moduleName)
	flags.IntVar(&o.Workers, "max-concurrent-reconciles", 10, "Workspaces that are worked on at once.")
	flags.IntVar(&o.Jobs, "max-concurrent-jobs", 16, "Helm processes that run at once. An organization gets a quarter of them, and a cluster two.")
}

// Add runs the controller and its webhooks in a manager whose config points at the plugins workspace.
func Add(ctx context.Context, mgr manager.Manager, opts *Options, runner *sandbox.Runner) (err error) {
	if opts.Jobs < 1 {
		return fmt.Errorf("--max-concurrent-jobs: must be at least 1, not %d", opts.Jobs)
	}
	metrics.Registry.MustRegister(repairs)
	r := &reconciler{settings: opts.Settings.Get, runner: runner, maxJobs: opts.Jobs, slots: newSlots()}
	controller := &fleet.Controller{Name: "plugins", Workers: opts.Workers}
	everyone := func() { controller.EnqueueAll(r.members.Members) }
	r.queue = controller
	r.jobs, r.probes = newTasks[releaseState](r.slots, controller), newTasks[connection](r.slots, controller)

	platform, err := service.ReadPlatform(ctx, mgr.GetConfig())
	if err != nil {
		return err
	}
	core, err := service.LoadCoreConfig(opts.CoreKubeconfig)
	if err != nil {
		return err
	}
	tenants, err := feed.New(mgr, feed.Config{Core: core, TenantSlice: opts.TenantSlice})
	if err != nil {
		return err
	}
	if r.organizations, err = newOrganizations(tenants.Catalog, opts.Organizations, platform); err != nil {
		return err
	}
	if r.central, err = newCentral(opts.RuntimeKubeconfig, platform, everyone); err != nil {
		return err
	}
	pages, err := newPages(mgr.GetConfig())
	if err != nil {
		return err
	}
	sweeper := newSweeper(r)
	pages.reconciler, r.platform = r, platform
	r.singletons = singletons{find: r.findAdminPlugins, reserved: map[slot]*plugins.AdminPlugin{}}
	members := fleet.New(fleet.Source{Config: mgr.GetConfig(), Slice: opts.Slice}, fleet.Options{
		Version: tenants.Version, Scheme: plugin.Scheme, OnMember: r.setMember, UntilUnbound: true,
		Kinds: r.kinds(everyone, pages, sweeper),
		// Without the platform's definitions, every copy would be deleted.
		Anchor: platform,
	})
	r.members, r.mgr = members, members.Manager(mgr)
	if err := indexAdminPlugins(ctx, r.mgr.GetFieldIndexer()); err != nil {
		return err
	}
	// An AdminPlugin's organization depends on its workspace's path.
	tenants.Catalog.Subscribe(func(change catalog.Change) { controller.Enqueue(change.Tenants...) })

	synced := []<-chan struct{}{tenants.Synced(), members.Synced()}
	if r.central != nil {
		synced = append(synced, r.central.tried)
	}
	onceSynced := func(run func(context.Context)) error {
		return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
			if await.Closed(ctx, synced...) {
				run(ctx)
			}
			return nil
		}))
	}
	return errors.Join(
		opts.Settings.Add(ctx, mgr, everyone),
		service.AddWatch(mgr, "plugins", members), mgr.Add(service.InEveryReplica(r.central.follow)), onceSynced(pages.run), onceSynced(sweeper.run),
		addWebhooks(mgr, opts.WebhookAddress, r),
		controller.Complete(r.mgr, r, synced...),
	)
}
