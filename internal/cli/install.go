package cli

import (
	"fmt"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/spf13/cobra"

	"github.com/souk-project/souk/internal/install"
)

func newInstall() *cobra.Command {
	var (
		opts     install.Options
		platform string
		roots    []string
		timeout  time.Duration
	)
	cmd := &cobra.Command{
		Use:   "install [core]",
		Short: "Install or upgrade Souk's core in a kcp",
		Long: `Applies the core's APIs, roles and workspace types, and writes a kubeconfig for each binary.

It takes the credentials of kcp's admin. It is safe to run again, which is also how to upgrade.
To install an API from the marketplace, use "souk marketplace install".`,
		Example: "  souk install --kubeconfig admin.kubeconfig --provider-group platform-providers",
		Args:    cobra.MaximumNArgs(1),
	}
	kubeconfig := addKubeconfigFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 && args[0] != "core" {
			return fmt.Errorf("there is no module %q; to install an API from the marketplace, use `souk marketplace install`", args[0])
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
		if err := install.Core(ctx, config, opts); err != nil {
			return err
		}
		say(cmd.OutOrStdout(), "The core is installed. Run %s and %s, each with its kubeconfig from %s.",
			install.MarketplaceController, install.MarketplaceVirtualWorkspace, opts.KubeconfigDir)
		return nil
	}
	flags := cmd.Flags()
	flags.StringVar(&platform, "platform-workspace", install.DefaultPlatform, "The operator's workspace. The core goes into its child \"core\".")
	flags.StringSliceVar(&roots, "root", nil,
		fmt.Sprintf("Workspaces below which tenants and providers live; made if missing, and added to earlier ones. A first run defaults to %s and %s.", install.OrgsRoot, install.ProvidersRoot))
	flags.StringArrayVar(&opts.ProviderGroups, "provider-group", nil,
		"Group that may publish; repeat it for several. Replaces earlier ones. A first run defaults to "+install.DefaultProviderGroup+".")
	flags.StringVar(&opts.KubeconfigDir, "kubeconfig-dir", "souk-kubeconfigs", "Directory for the binaries' kubeconfigs.")
	flags.StringVar(&opts.KCPURL, "kcp-url", "", "kcp's URL in those kubeconfigs, if the binaries reach it by another than you do.")
	flags.DurationVar(&timeout, "timeout", 5*time.Minute, "How long to wait for kcp, or 0 for no limit.")
	_ = cmd.MarkFlagDirname("kubeconfig-dir")
	return cmd
}
