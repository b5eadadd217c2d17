package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/spf13/cobra"

	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/core/moduleclient"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/kit/budget"
)

const core = "core"

var errNoKubeconfigDir = errors.New("--kubeconfig-dir: must not be empty, because the binaries need the new kubeconfigs")

func newInstall() *cobra.Command {
	var (
		opts     install.Options
		platform string
		roots    []string
		timeout  time.Duration
	)
	cmd := &cobra.Command{
		Use:   "install [MODULE]",
		Short: "Install or upgrade Souk in a kcp, and on a cluster",
		Long: `This command applies the core's APIs and roles to kcp, and needs the credentials of kcp's admin. To upgrade, run it from the new version.

With --runtime-kubeconfig, it also runs the core on that cluster. It checks the prerequisites, makes the namespace and the Secrets,
installs the chart souk-core, waits for its pods, and prints the mappings for kcp's front-proxy. A later run keeps the earlier values.
With --export, it writes the cluster's manifests to a folder instead. With neither, it writes a kubeconfig for each binary.

Given a module, it switches that module on, applies its kcp objects and writes its kubeconfigs, for a platform without the module controller.
To install an API from the marketplace, use "souk marketplace install".`,
		Example: `  souk install --kubeconfig admin.kubeconfig --runtime-kubeconfig cluster.kubeconfig \
    --image registry.example.com/souk --front-proxy-ca-secret kcp/root-requestheader-client-ca`,
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: append(install.BuiltIn(), core),
	}
	kubeconfig, target := addKubeconfigFlags(cmd), addDeployFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name := append(args, core)[0]
		if name != core && (len(roots)+len(opts.ProviderGroups) > 0 || opts.Budget != budget.Limit{}) {
			return errors.New("--max-offerings, --max-offerings-size, --root and --provider-group: these are for `souk install core`")
		}
		if name == core && opts.WebhookURL != "" {
			return errors.New("--webhook-url: this is for a module; module-controller-manager has a flag of its own")
		}
		if err := target.validate(name); err != nil {
			return err
		}
		config, err := kubeconfig.load()
		if err != nil {
			return err
		}
		opts.Platform, opts.Progress = logicalcluster.NewPath(platform), progress(cmd)
		for _, root := range roots {
			opts.Roots = append(opts.Roots, logicalcluster.NewPath(root))
		}
		ctx, cancel := withTimeout(cmd.Context(), timeout)
		defer cancel()
		if target.isSet() {
			return target.install(ctx, cmd, config, opts)
		} else if opts.KubeconfigDir == "" {
			return errNoKubeconfigDir
		}
		title := "The core"
		if name == core {
			err = install.Core(ctx, config, opts)
		} else {
			title, err = "The module "+name, install.Module(ctx, config, opts, name)
		}
		if errors.Is(err, moduleclient.ErrNoModule) {
			return fmt.Errorf("%w; to install an API from the marketplace, use `souk marketplace install`", err)
		} else if err != nil {
			return err
		}
		say(cmd.OutOrStdout(), "%s is installed. Run its binaries with the kubeconfigs in %s.", title, opts.KubeconfigDir)
		return nil
	}
	flags := cmd.Flags()
	flags.StringVar(&platform, "platform-workspace", install.DefaultPlatform, "The operator's workspace. Each module goes into a child of it.")
	flags.StringSliceVar(&roots, "root", nil,
		fmt.Sprintf("Workspaces below which tenants and providers live; made if missing, and added to earlier ones. A first run defaults to %s and %s.", paths.OrgsRoot, paths.ProvidersRoot))
	flags.StringArrayVar(&opts.ProviderGroups, "provider-group", nil,
		"Group that may publish; repeat it for several. Replaces earlier ones. A first run defaults to "+install.DefaultProviderGroup+".")
	flags.Var(&opts.Budget.Count, "max-offerings", fmt.Sprintf("Offerings that one workspace may have listed. Later runs keep the value. A first run defaults to %s.", catalog.DefaultBudget.Count))
	flags.Var(&opts.Budget.Size, "max-offerings-size", fmt.Sprintf("Size that one workspace's entries may have together. Later runs keep the value. A first run defaults to %s.", catalog.DefaultBudget.Size))
	flags.StringVar(&opts.KubeconfigDir, "kubeconfig-dir", "souk-kubeconfigs", "Directory for the binaries' kubeconfigs. With a cluster or an export, they are written there only if you pass this flag.")
	flags.StringVar(&target.ExportDir, "export", "", "Folder in which to write the cluster's manifests, in place of applying them. The core is still installed in kcp.")
	cmd.MarkFlagsMutuallyExclusive("export", "runtime-kubeconfig")
	flags.StringVar(&opts.KCPURL, "kcp-url", "", "kcp's URL in the binaries' kubeconfigs, if the binaries reach kcp at another URL than you do.")
	flags.StringVar(&opts.WebhookURL, "webhook-url", "", "Where kcp reaches the module's admission webhooks. It replaces the URL in its definition from now on.")
	flags.DurationVar(&timeout, "timeout", 5*time.Minute, "How long to wait for kcp and the cluster, or 0 for no limit.")
	_ = cmd.MarkFlagDirname("kubeconfig-dir")
	return cmd
}
