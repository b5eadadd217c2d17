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

func newInstall() *cobra.Command {
	var (
		opts     install.Options
		platform string
		roots    []string
		timeout  time.Duration
	)
	cmd := &cobra.Command{
		Use:   "install [MODULE]",
		Short: "Install or upgrade Souk's core, or a module, in a kcp",
		Long: `Without an argument, it applies the core's APIs and roles, and the definitions of the modules that come with Souk.
With a module, it switches that on, and applies the kcp objects of its definition, as module-controller-manager does.
Either way, it writes a kubeconfig for each binary.

It takes the credentials of kcp's admin. It is safe to run again, which is also how to upgrade.
To install an API from the marketplace, use "souk marketplace install".`,
		Example:   "  souk install --kubeconfig admin.kubeconfig --provider-group platform-providers",
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: append(install.BuiltIn(), core),
	}
	kubeconfig := addKubeconfigFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name := append(args, core)[0]
		if name != core && (len(roots)+len(opts.ProviderGroups) > 0 || opts.Budget != budget.Limit{}) {
			return errors.New("--max-offerings, --max-offerings-size, --root and --provider-group: these are for `souk install core`")
		}
		if name == core && opts.WebhookURL != "" {
			return errors.New("--webhook-url: this is for a module; module-controller-manager has a flag of its own")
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
	flags.Var(&opts.Budget.Count, "max-offerings", fmt.Sprintf("Offerings that one workspace may have listed. It stays in later runs. A first run defaults to %s.", catalog.DefaultBudget.Count))
	flags.Var(&opts.Budget.Size, "max-offerings-size", fmt.Sprintf("Size that one workspace's entries may have together. It stays in later runs. A first run defaults to %s.", catalog.DefaultBudget.Size))
	flags.StringVar(&opts.KubeconfigDir, "kubeconfig-dir", "souk-kubeconfigs", "Directory for the binaries' kubeconfigs.")
	flags.StringVar(&opts.KCPURL, "kcp-url", "", "kcp's URL in those kubeconfigs, if the binaries reach it by another than you do.")
	flags.StringVar(&opts.WebhookURL, "webhook-url", "", "Where kcp reaches the module's admission webhooks. It replaces the URL in its definition from now on.")
	flags.DurationVar(&timeout, "timeout", 5*time.Minute, "How long to wait for kcp, or 0 for no limit.")
	_ = cmd.MarkFlagDirname("kubeconfig-dir")
	return cmd
}
