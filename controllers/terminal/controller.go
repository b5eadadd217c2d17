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
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/fleet"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/kit/service"
	"github.com/souk-project/souk/internal/kit/settings"
	"github.com/souk-project/souk/internal/kit/webhook"
	"github.com/souk-project/souk/internal/terminal/protocol"
)

// Options configure the controller.
type Options struct {
	CoreKubeconfig     string
	Slice, TenantSlice string
	KCPURL, KCPCAFile  string
	WebhookAddress     string
	Settings           settings.Live[Settings, *Settings]
	Workers            int
}

// AddFlags binds the options to flags.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	service.AddCoreKubeconfigFlag(flags, &o.CoreKubeconfig)
	feed.AddTenantSliceFlag(flags, &o.TenantSlice)
	flags.StringVar(&o.Slice, "terminal-endpoint-slice", terminal.ExportName, "APIExportEndpointSlice of the export that serves Terminals.")
	flags.StringVar(&o.KCPURL, "kcp-url", "", "kcp's URL for shells, which must reach every workspace. Defaults to the kubeconfig's.")
	flags.StringVar(&o.KCPCAFile, "kcp-ca-file", "", "CA of --kcp-url. Defaults to the kubeconfig's.")
	webhook.AddAddressFlag(flags, &o.WebhookAddress)
	o.Settings.AddFlags(flags, moduleName)
	flags.IntVar(&o.Workers, "max-concurrent-reconciles", 10, "Workspaces that are worked on at once.")
}

// target returns kcp's URL and CA for agents.
func (o *Options) target(own *rest.Config) (url string, ca []byte, err error) {
	url, _ = kcpclient.SplitHost(cmp.Or(o.KCPURL, own.Host))
	if !strings.HasPrefix(url, "https://") {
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

// Add runs the controller and its webhooks in a manager.
func Add(ctx context.Context, mgr manager.Manager, opts *Options, origin Origin, newRuntime func(Host) (Runtime, error)) error {
	admissions := newAdmissions(func() Limits { return opts.Settings.Get().Limits })
	controller := &fleet.Controller{Name: "terminals", Workers: opts.Workers}
	sweeper := &sweeper{admissions: admissions, wake: await.NewSignal()}
	tenants, err := feed.New(mgr, origin.Tenants)
	if err != nil {
		return err
	}
	tenants.Catalog.Subscribe(func(change catalog.Change) { controller.Enqueue(change.Tenants...) })
	changed := func(cluster logicalcluster.Name, gone bool) {
		controller.Enqueue(cluster)
		if gone {
			sweeper.wake.Send()
		}
	}
	members := fleet.New(origin.Terminals, fleet.Options{
		Version: tenants.Version, Scheme: protocol.Scheme,
		Kinds: []fleet.Kind{fleet.WatchChanges(&terminal.Terminal{}, origin.trim, func(cluster logicalcluster.Name, old, current *terminal.Terminal) {
			changed(cluster, admissions.observe(old, current))
		})},
		OnMember: func(cluster logicalcluster.Name, membership *kcpapi.Binding) {
			admissions.setMember(cluster, membership != nil)
			changed(cluster, membership == nil)
		},
	})
	if err := opts.Settings.Add(ctx, mgr, func() { controller.EnqueueAll(members.Members) }); err != nil {
		return err
	}

	r := &reconciler{mgr: members.Manager(mgr), admissions: admissions, paths: tenants.Catalog, settings: opts.Settings.Get, requeue: controller.EnqueueAt, origin: origin}
	if r.kcpURL, r.kcpCA, err = opts.target(mgr.GetConfig()); err != nil {
		return err
	}
	if !origin.InPlace() {
		if err := addWebhooks(mgr, opts.WebhookAddress, admissions); err != nil {
			return err
		}
	}
	labels := map[string]string{modules.ModuleLabel: moduleName, modules.PlatformLabel: origin.Platform.String()}
	r.runtime, err = newRuntime(Host{KCPURL: r.kcpURL, Labels: labels, InPlace: origin.InPlace(), Changed: func(name string) {
		if cluster, wanted := admissions.clusterOf(name); wanted {
			controller.Enqueue(cluster)
		} else {
			sweeper.wake.Send()
		}
	}})
	if err != nil {
		return err
	}

	// A sweep on half of the Terminals would end the shells of the others.
	sweeper.runtime, sweeper.synced = r.runtime, members.Synced()
	return errors.Join(service.AddWatch(mgr, "terminals", members), mgr.Add(sweeper), controller.Complete(r.mgr, r, tenants.Synced()))
}
