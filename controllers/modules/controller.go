// Package modules switches and configures modules. It knows none by name.
//
// The reconciler checks every definition and all settings quickly, and gives each module's target to the workers,
// so a slow chart delays neither a verdict nor another module.
//
// Its webhooks fail open, as the reconciler checks everything again, and a platform must stay repairable while the controller is down.
// While a module is off, the controller answers for that module's own webhooks. Deleting those would let unchecked objects in, and leaving them would block deletions.
package modules

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/spf13/pflag"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/core/moduleclient"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/kit/fleet"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/kit/service"
	"github.com/souk-project/souk/internal/kit/webhook"
)

const webhookSecret = "module-webhook-tls" //nolint:gosec // It is a name.

// Options configure the controller.
type Options struct {
	Platform                   string
	RuntimeKubeconfig          string
	RuntimeInCluster           bool
	RuntimeNamespaces          []string
	CertificateNamespaces      []string
	BuiltInValues              string
	KCPURL                     string
	WebhookAddress, WebhookURL string
	Resync                     time.Duration
}

// AddFlags binds the options to flags.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Platform, "platform-workspace", install.DefaultPlatform, "The operator's workspace, as given to \"souk install\".")
	flags.StringVar(&o.RuntimeKubeconfig, "runtime-kubeconfig", "", "Kubeconfig of the cluster that gets modules' charts and ConfigMaps. Without a cluster, no chart is installed.")
	flags.BoolVar(&o.RuntimeInCluster, "runtime-in-cluster", false, "Use the cluster that this pod runs in as the runtime cluster.")
	flags.StringSliceVar(&o.RuntimeNamespaces, "runtime-namespaces", nil, "The only namespaces of the runtime cluster that the controller looks at, for an account with no rights elsewhere. Defaults to all.")
	flags.StringSliceVar(&o.CertificateNamespaces, "certificate-namespaces", nil,
		"Namespaces of the runtime cluster in which the controller issues and renews a serving certificate for each Service with the label "+install.CertificateLabel+"=true.")
	flags.StringVar(&o.BuiltInValues, "builtin-chart-values", "", "File with values for the charts that come with Souk, such as their image. A definition's own override them.")
	flags.StringVar(&o.KCPURL, "kcp-url", "", "kcp's URL in the kubeconfigs that charts get. Defaults to that of --kubeconfig.")
	webhook.AddAddressFlag(flags, &o.WebhookAddress)
	flags.StringVar(&o.WebhookURL, "webhook-url", "https://module-controller-manager."+modules.DefaultNamespace+".svc:9443", "URL at which kcp reaches the admission webhooks.")
	flags.DurationVar(&o.Resync, "resync-interval", 5*time.Minute, "Time between checks that each module's kcp objects and release are still there.")
}

// Home checks the options, and returns the core workspace.
func (o *Options) Home() (logicalcluster.Path, error) {
	platform := logicalcluster.NewPath(o.Platform)
	errs := []error{install.CheckPath("--platform-workspace", platform), install.CheckURL("--kcp-url", o.KCPURL), install.CheckURL("--webhook-url", o.WebhookURL)}
	if o.WebhookURL == "" {
		errs = append(errs, errors.New("--webhook-url: must not be empty"))
	}
	if o.RuntimeInCluster && o.RuntimeKubeconfig != "" {
		errs = append(errs, errors.New("--runtime-kubeconfig and --runtime-in-cluster: set only one"))
	}
	if len(o.CertificateNamespaces) > 0 && !o.RuntimeInCluster && o.RuntimeKubeconfig == "" {
		errs = append(errs, errors.New("--certificate-namespaces: also set --runtime-kubeconfig or --runtime-in-cluster"))
	}
	if o.Resync < time.Second {
		errs = append(errs, fmt.Errorf("--resync-interval: must be at least 1s, not %s", o.Resync))
	}
	return platform.Join(paths.CoreWorkspace), errors.Join(errs...)
}

// Add runs the controller and its webhooks in a manager that has an admin's credentials for Home.
func Add(ctx context.Context, mgr manager.Manager, opts Options) error {
	cluster, err := connect(opts)
	if err != nil {
		return err
	}
	platform, err := install.OpenPlatform(ctx, mgr.GetConfig(), logicalcluster.NewPath(opts.Platform))
	if err != nil {
		return err
	}
	store := moduleclient.Client{Client: platform}
	if err := webhook.Add(mgr, opts.WebhookAddress, webhookSecret, admitter{store, platform.Cluster, platform.Path}.handlers()); err != nil {
		return err
	}
	endpoint, err := platform.RegisterWebhooks(ctx, modules.WebhookServer{URL: opts.WebhookURL, SecretName: webhookSecret})
	if err != nil {
		return err
	}

	if len(opts.CertificateNamespaces) > 0 {
		if err := mgr.Add(issuer{platform, cluster, opts.CertificateNamespaces}); err != nil {
			return err
		}
	}

	verdicts := &fleet.Controller{Name: "module-verdicts", Workers: 1}
	steps := &steps{platform: platform, runtime: cluster, standIn: endpoint, kcpURL: opts.KCPURL}
	workers := newWorkers(steps.run, opts.Resync, func() { verdicts.Enqueue(platform.Cluster) })
	watch := func(kind client.Object) fleet.Kind {
		return fleet.Watch(kind, fleet.DropLastApplied, func(cluster logicalcluster.Name, _ string, _ client.Object) { verdicts.Enqueue(cluster) })
	}
	members := fleet.New(fleet.Source{Config: mgr.GetConfig(), Slice: modules.ExportName}, fleet.Options{
		Version:  platform.Version,
		Kinds:    []fleet.Kind{watch(&modules.ModuleDefinition{}), watch(&modules.ModuleSettings{})},
		OnMember: func(cluster logicalcluster.Name, _ *kcpapi.Binding) { verdicts.Enqueue(cluster) },
	})
	r := &reconciler{mgr: members.Manager(mgr), platform: platform, store: store, workers: workers}
	return errors.Join(service.AddWatch(mgr, "modules", members), verdicts.Complete(r.mgr, r), workers.add(mgr, steps.watchConfigMaps, steps.watchBindings, steps.watchHealth))
}
