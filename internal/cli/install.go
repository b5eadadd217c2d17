package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/souk-project/souk/internal/install"
)

var installers = map[string]struct {
	title    string
	install  func(context.Context, *rest.Config, install.Options) error
	binaries []string
}{
	"core":     {"The core", install.Core, []string{install.MarketplaceController, install.MarketplaceVirtualWorkspace}},
	"ui":       {"The UI module", install.UI, []string{install.ContentController, install.ContentVirtualWorkspace}},
	"terminal": {"The terminal module", install.Terminal, []string{install.TerminalController}},
}

func newInstall() *cobra.Command {
	var (
		opts     install.Options
		platform string
		roots    []string
		timeout  time.Duration
	)
	cmd := &cobra.Command{
		Use:   "install [core|ui|terminal]",
		Short: "Install or upgrade Souk's core, or a module, in a kcp",
		Long: `Applies a module's APIs and roles, and writes a kubeconfig for each of its binaries.
The default is the core, which comes first. On a running platform, "ui" adds portal navigation, and "terminal" shells.

It takes the credentials of kcp's admin. It is safe to run again, which is also how to upgrade.
To install an API from the marketplace, use "souk marketplace install".`,
		Example:   "  souk install --kubeconfig admin.kubeconfig --provider-group platform-providers",
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: slices.Sorted(maps.Keys(installers)),
	}
	kubeconfig := addKubeconfigFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name := append(args, "core")[0]
		module, ok := installers[name]
		if !ok {
			return fmt.Errorf("there is no module %q, only %s; to install an API from the marketplace, use `souk marketplace install`", name, strings.Join(cmd.ValidArgs, ", "))
		}
		if name != "core" && len(roots)+len(opts.ProviderGroups) > 0 {
			return errors.New("--root and --provider-group: these are for `souk install core`")
		}
		if name != "terminal" && opts.WebhookURL != "" {
			return errors.New("--webhook-url: this is for `souk install terminal`")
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
		if err := module.install(ctx, config, opts); err != nil {
			return err
		}
		say(cmd.OutOrStdout(), "%s is installed. Run %s with the kubeconfigs in %s.", module.title, strings.Join(module.binaries, " and "), opts.KubeconfigDir)
		return nil
	}
	flags := cmd.Flags()
	flags.StringVar(&platform, "platform-workspace", install.DefaultPlatform, "The operator's workspace. Each module goes into a child of it.")
	flags.StringSliceVar(&roots, "root", nil,
		fmt.Sprintf("Workspaces below which tenants and providers live; made if missing, and added to earlier ones. A first run defaults to %s and %s.", install.OrgsRoot, install.ProvidersRoot))
	flags.StringArrayVar(&opts.ProviderGroups, "provider-group", nil,
		"Group that may publish; repeat it for several. Replaces earlier ones. A first run defaults to "+install.DefaultProviderGroup+".")
	flags.StringVar(&opts.KubeconfigDir, "kubeconfig-dir", "souk-kubeconfigs", "Directory for the binaries' kubeconfigs.")
	flags.StringVar(&opts.KCPURL, "kcp-url", "", "kcp's URL in those kubeconfigs, if the binaries reach it by another than you do.")
	flags.StringVar(&opts.WebhookURL, "webhook-url", "", "Where kcp reaches terminal-controller-manager. A first run defaults to "+install.DefaultWebhookURL+".")
	flags.DurationVar(&timeout, "timeout", 5*time.Minute, "How long to wait for kcp, or 0 for no limit.")
	_ = cmd.MarkFlagDirname("kubeconfig-dir")
	return cmd
}
