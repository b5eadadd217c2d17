// Package terminal runs an agent for each Terminal, and ends it on time.
//
// Terminals have no finalizer, so nothing here can block a deletion. A sweep
// removes the workloads that no Terminal accounts for, whenever they were left.
package terminal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	terminal "github.com/souk-project/souk/apis/terminal/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/core/feed"
	"github.com/souk-project/souk/internal/kit/fleet"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/kit/service"
	"github.com/souk-project/souk/internal/kit/settings"
	"github.com/souk-project/souk/internal/kit/webhook"
	"github.com/souk-project/souk/internal/platformmesh/unsplit"
)

// Options configure the controller.
type Options struct {
	CoreKubeconfig     string
	Slice, TenantSlice string
	KCPURL, KCPCAFile  string
	WebhookAddress     string
	Settings           settings.Live[Settings, *Settings]
	Workers            int
	// Unsplit counts only in place. Its slice is that of Platform Mesh's own terminals.
	Unsplit unsplit.Options
}

// AddFlags binds the options to flags.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	service.AddCoreKubeconfigFlag(flags, &o.CoreKubeconfig)
	feed.AddTenantSliceFlag(flags, &o.TenantSlice)
	flags.StringVar(&o.Slice, "terminal-endpoint-slice", terminal.ExportName, "APIExportEndpointSlice of the export that serves Terminals.")
	flags.StringVar(&o.KCPURL, "kcp-url", "", "kcp's URL for shells, which must reach every workspace. Defaults to the kubeconfig's.")
	flags.StringVar(&o.KCPCAFile, "kcp-ca-file", "", "CA of that URL. Defaults to the kubeconfig's.")
	webhook.AddAddressFlag(flags, &o.WebhookAddress)
	o.Settings.AddFlags(flags, moduleName)
	flags.IntVar(&o.Workers, "max-concurrent-reconciles", 10, "Workspaces that are worked on at once.")
}

// target returns kcp's URL and CA for agents.
func (o *Options) target(own *rest.Config) (url string, ca []byte, err error) {
	if url, _ = kcpapi.SplitHost(cmp.Or(o.KCPURL, own.Host)); !strings.HasPrefix(url, "https://") {
		return "", nil, fmt.Errorf("--kcp-url: %q is not of the form https://HOST[:PORT]", url)
	}
	if file := cmp.Or(o.KCPCAFile, own.CAFile); file != "" {
		if ca, err = os.ReadFile(file); err != nil { //nolint:gosec // The operator names the file.
			return "", nil, fmt.Errorf("--kcp-ca-file: %w", err)
		}
		return url, ca, nil
	}
	return url, own.CAData, nil
}

// Add runs the controller and its webhooks in a manager whose config points at the UI workspace.
func Add(ctx context.Context, mgr manager.Manager, opts *Options, newRuntime func(Host) (Runtime, error)) error {
	r := &reconciler{settings: opts.Settings.Get, registry: newRegistry(func() Limits { return opts.Settings.Get().Limits })}
	controller := &fleet.Controller{Name: "terminals", Workers: opts.Workers, Reconcile: r.reconcile}
	err := opts.Settings.Add(ctx, mgr, func() { controller.EnqueueAll(r.registry.inUse) })
	if err != nil {
		return err
	}
	if r.kcpURL, r.kcpCA, err = opts.target(mgr.GetConfig()); err != nil {
		return err
	}
	open := openSplit
	if r.inPlace = opts.Unsplit.InPlace; r.inPlace {
		open = openInPlace
	}
	from, err := open(ctx, mgr, opts, r.registry)
	if err != nil {
		return err
	}
	tenants, err := feed.New(mgr, from.tenants)
	if err != nil {
		return err
	}

	labels := map[string]string{modules.ModuleLabel: moduleName, modules.PlatformLabel: from.platform.String()}
	sweeper := &sweeper{registry: r.registry, wake: make(chan struct{}, 1)}
	r.paths, r.requeue = tenants.Catalog, controller.EnqueueAt
	r.runtime, err = newRuntime(Host{KCPURL: r.kcpURL, Labels: labels, InPlace: r.inPlace, Changed: func(name string) {
		if cluster, wanted := r.registry.clusterOf(name); wanted {
			controller.Enqueue(cluster)
		} else {
			sweeper.poke()
		}
	}})
	if err != nil {
		return err
	}
	changed := func(cluster logicalcluster.Name, gone bool) {
		if controller.Enqueue(cluster); gone {
			sweeper.poke()
		}
	}
	members := fleet.New(from.terminals, fleet.Options{
		Version: tenants.Version,
		Kinds: []fleet.Kind{fleet.Watch(&terminal.Terminal{}, from.trim, func(cluster logicalcluster.Name, name string, t *terminal.Terminal) {
			changed(cluster, r.registry.set(cluster, name, t))
		})},
		OnMember: func(cluster logicalcluster.Name, membership *kcpapi.Binding) {
			r.registry.setMember(cluster, membership != nil)
			changed(cluster, membership == nil)
		},
	})
	tenants.Catalog.Subscribe(func(change catalog.Change) {
		for _, cluster := range change.Tenants {
			if len(r.registry.in(cluster)) > 0 {
				controller.Enqueue(cluster)
			}
		}
	})

	// A sweep on half of the Terminals would end the shells of the others.
	sweeper.runtime, sweeper.synced = r.runtime, members.Synced()
	return errors.Join(
		mgr.Add(members), mgr.Add(sweeper),
		mgr.AddReadyzCheck("terminals", func(*http.Request) error { return members.Ready() }),
		controller.Add(mgr, fleet.Group{members}, tenants.Synced(), members.Synced()),
	)
}
