package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/cli/deploy"
	"github.com/souk-project/souk/internal/cli/doctor"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/core/route"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// deployFlags say how the core runs on a cluster.
type deployFlags struct {
	deploy.Options
	set                             *pflag.FlagSet
	runtime, proxyCA, proxyCASecret string
	files, pairs                    []string
}

func addDeployFlags(cmd *cobra.Command) *deployFlags {
	d := &deployFlags{set: pflag.NewFlagSet("", pflag.ContinueOnError)}
	d.set.StringVar(&d.runtime, "runtime-kubeconfig", "", "Kubeconfig of the Kubernetes cluster that is to run Souk's pods.")
	addCoreReleaseFlags(d.set, &d.Release)
	d.set.StringVar(&d.Image, "image", "", "Souk's image, as REPOSITORY or REPOSITORY:TAG. The tag defaults to this command's version.")
	d.set.StringVar(&d.proxyCA, "front-proxy-ca", "", "File with the CA of the client certificate that kcp's front-proxy shows to its backends.")
	d.set.StringVar(&d.proxyCASecret, "front-proxy-ca-secret", "", "NAMESPACE/NAME of a Secret on the cluster that has the CA of the front-proxy's client certificate under the key tls.crt.")
	d.set.StringArrayVarP(&d.files, "values", "f", nil, "File with values for the chart souk-core, of up to 1 MiB. Repeat it for several.")
	d.set.StringArrayVar(&d.pairs, "set", nil, "KEY=VALUE for the chart souk-core, as Helm takes it.")
	d.set.StringSliceVar(&d.Unset, "unset", nil, "Keys of earlier values to reset to the chart's defaults.")
	d.set.BoolVar(&d.ResetValues, "reset-values", false, "Start from the chart's defaults, and not from the values of the last run.")
	cmd.Flags().AddFlagSet(d.set)
	cmd.MarkFlagsMutuallyExclusive("front-proxy-ca", "front-proxy-ca-secret")
	return d
}

func addCoreReleaseFlags(flags *pflag.FlagSet, release *types.NamespacedName) {
	flags.StringVar(&release.Name, "release", "souk-core", "Name of the core's Helm release on the cluster.")
	flags.StringVar(&release.Namespace, "release-namespace", modules.DefaultNamespace, "Namespace of the core's Helm release.")
}

func loadRuntimeConfig(path string) (*rest.Config, error) {
	// Unlike BuildConfigFromFlags, this never falls back to the cluster that the process runs in.
	file, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: path}).Load()
	var config *rest.Config
	if err == nil {
		config, err = clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig()
	}
	if err != nil {
		return nil, fmt.Errorf("--runtime-kubeconfig: %w", err)
	}
	config.QPS = -1
	return config, nil
}

func (d *deployFlags) isSet() bool { return d.runtime != "" || d.ExportDir != "" }

// validate refuses flags that would have no effect on the core or the module.
func (d *deployFlags) validate(name string) (err error) {
	if name != core && d.isSet() {
		return fmt.Errorf("--runtime-kubeconfig and --export: these are for the core; to run a module on the cluster, use `souk modules enable %s`", name)
	}
	d.set.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && !d.isSet() {
			err = fmt.Errorf("--%s: also pass --runtime-kubeconfig or --export", flag.Name)
		}
	})
	return err
}

func (d *deployFlags) plan(ctx context.Context, kcp *rest.Config, opts install.Options) (_ *deploy.Plan, err error) {
	d.KCP, d.Options.Options = kcp, opts
	if len(validation.IsDNS1123Label(d.Release.Name)) > 0 || len(validation.IsDNS1123Label(d.Release.Namespace)) > 0 {
		return nil, errors.New("--release and --release-namespace: each must be a name of lower-case letters, digits and dashes")
	}
	if d.runtime != "" {
		if d.Cluster, err = loadRuntimeConfig(d.runtime); err != nil {
			return nil, err
		}
	}
	if d.proxyCA != "" {
		if d.FrontProxyCA, err = deploy.ReadFile(d.proxyCA); err != nil {
			return nil, fmt.Errorf("--front-proxy-ca: %w", err)
		}
	}
	if d.proxyCASecret != "" {
		secret := &d.FrontProxyCASecret
		if secret.Namespace, secret.Name, _ = strings.Cut(d.proxyCASecret, "/"); secret.Namespace == "" || secret.Name == "" {
			return nil, errors.New("--front-proxy-ca-secret: write it as NAMESPACE/NAME")
		}
	}
	if d.Values, err = deploy.ReadValues(d.files, d.pairs); err != nil {
		return nil, err
	}
	return deploy.NewPlan(ctx, d.Options)
}

// install stops before it changes anything if the core lacks a prerequisite. What only a module lacks does not hold up the core.
func (d *deployFlags) install(ctx context.Context, cmd *cobra.Command, kcp *rest.Config, opts install.Options) error {
	if !cmd.Flags().Changed("kubeconfig-dir") {
		opts.KubeconfigDir = ""
	}
	plan, err := d.plan(ctx, kcp, opts)
	if err != nil {
		return err
	}
	findings := newFindings(cmd.ErrOrStderr())
	plan.Check(ctx, nil, func(f doctor.Finding) {
		if f.Level == doctor.Failure && slices.Contains(install.BuiltIn(), f.Subject) {
			f.Level = doctor.Warning
		}
		findings.print(f)
	})
	if err := findings.conclude(); err != nil {
		return fmt.Errorf("nothing was changed, as the check has found %w", err)
	}
	proxy, err := plan.Run(ctx)
	if err != nil {
		return err
	}

	switch out := cmd.OutOrStdout(); {
	case d.ExportDir != "":
		say(out, "The core is installed in kcp, and the cluster's manifests are in %s.", d.ExportDir)
		say(out, "The files secret-*.yaml hold credentials, including those of kcp's admin. Encrypt them before you commit them.")
		say(out, "Apply the folder with Kustomize, give kcp's front-proxy the mappings in front-proxy/, and run `souk doctor`.")
	case !proxy.NewSigner && route.Probe(ctx, kcpclient.InWorkspace(kcp, opts.Platform.Join(paths.CoreWorkspace))) == nil:
		say(out, "The core is installed and running, and kcp's front-proxy routes to it. Run `souk doctor` to check the platform.")
	default:
		say(out, "The core is installed and running. Now make one of these two changes to kcp's front-proxy, and then run `souk doctor`.")
		printFrontProxy(out, proxy)
	}
	return nil
}

func printFrontProxy(out io.Writer, proxy *deploy.FrontProxy) {
	fmt.Fprintf(out, "\nWith kcp-operator, add these fields to the FrontProxy:\n\n%s", proxy.OperatorSpec())
	fmt.Fprintf(out, "\nOtherwise, add these lines to the proxy's --mapping-file, and restart it. The files that they name are in its pod.\n\n%s", proxy.Mappings())
	if proxy.CA != nil {
		fmt.Fprintf(out, "\nThe file %s must hold this certificate:\n\n%s", deploy.CAFile, proxy.CA)
	}
}

func newCheck() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [MODULE...]",
		Short: "Check that a kcp and a cluster have what Souk needs",
		Long: `This command names each prerequisite that "souk install" would lack with the same flags: versions, rights, kinds and Secrets.
It also checks the modules that you name, and those that moduleController.chartValues configures. For terminals and the portal,
that includes the Gateway API, and a Gateway that admits their routes.

It changes nothing, and exits with 1 if a check fails. To check a platform that is running, use "souk doctor".`,
		Example: `  souk check terminal --kubeconfig admin.kubeconfig --runtime-kubeconfig cluster.kubeconfig \
    --image registry.example.com/souk --front-proxy-ca requestheader-ca.crt --values values.yaml`,
		Args:      cobra.OnlyValidArgs,
		ValidArgs: install.BuiltIn(),
	}
	kubeconfig, target, flags := addKubeconfigFlags(cmd), addDeployFlags(cmd), cmd.Flags()
	platform := flags.String("platform-workspace", install.DefaultPlatform, "The operator's workspace.")
	kcpURL := flags.String("kcp-url", "", "kcp's URL for Souk's pods, if they reach kcp at another URL than you do.")
	cmd.RunE = func(cmd *cobra.Command, named []string) error {
		if target.runtime == "" {
			return errors.New("--runtime-kubeconfig: name the cluster that is to run Souk's pods")
		}
		config, err := kubeconfig.load()
		if err != nil {
			return err
		}
		plan, err := target.plan(cmd.Context(), config, install.Options{Platform: logicalcluster.NewPath(*platform), KCPURL: *kcpURL})
		if err != nil {
			return err
		}
		findings := newFindings(cmd.OutOrStdout())
		plan.Check(cmd.Context(), named, findings.print)
		return findings.conclude()
	}
	return cmd
}
