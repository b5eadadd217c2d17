// Package cli is the souk command.
package cli

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // As in kubectl, for a kubeconfig that has an auth-provider.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/kit/version"
)

// Main runs the command in os.Args, and returns its exit code.
func Main() int {
	log.SetLogger(logr.Discard())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	root := &cobra.Command{
		Use:           "souk",
		Short:         "The marketplace for kcp platforms",
		Version:       version.String(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	switch name := filepath.Base(os.Args[0]); {
	case strings.HasPrefix(name, "kubectl_complete-"):
		// kubectl runs a binary of this name to complete a plugin's arguments.
		root.SetArgs(append([]string{cobra.ShellCompRequestCmd}, os.Args[1:]...))
	case strings.HasPrefix(name, "kubectl-"):
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl souk"}
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.AddCommand(newUp(), newCheck(), newInstall(), newUninstall(), newBackup(), newRestore(), newModules(), newDoctor(), newMigrate(), newLogin(), newMarketplace(), newProvider(), newPlatform(), newValidate(), newTerminal(), newPlugins())

	if err := root.ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", paragraphs(err.Error()))
		return 1
	}
	return 0
}

var errNoKubeconfig = fmt.Errorf("found no kubeconfig; pass --kubeconfig, or set %s (after `souk up`: source .souk/env)", clientcmd.RecommendedConfigPathEnvVar)

// kubeconfig holds kubectl's flags for reaching a server.
type kubeconfig struct {
	*genericclioptions.ConfigFlags
}

func addKubeconfigFlags(cmd *cobra.Command) kubeconfig {
	k := kubeconfig{genericclioptions.NewConfigFlags(true)}
	// Every kind here is cluster-scoped, and nothing is cached.
	k.Namespace, k.CacheDir = nil, nil
	k.AddFlags(cmd.PersistentFlags())
	_ = cmd.RegisterFlagCompletionFunc("context", func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
		config, _ := k.ToRawKubeConfigLoader().RawConfig()
		return slices.Collect(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
	})
	return k
}

func (k kubeconfig) load() (*rest.Config, error) {
	config, err := k.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	// Without a kubeconfig, kubectl's loader falls back to a plain HTTP address.
	if config.Host == clientcmd.ClusterDefaults.Server {
		return nil, errNoKubeconfig
	}
	config.QPS = -1
	config.UserAgent = "souk/" + version.String()
	config.WarningHandler = rest.NewWarningWriter(os.Stderr, rest.WarningWriterOptions{Deduplicate: true})
	kcpclient.DetourToShard(config)
	return config, nil
}

// withTimeout applies a --timeout flag, whose zero means no limit.
func withTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout <= 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, timeout, fmt.Errorf("the --timeout of %s has passed", timeout))
}

// group returns a command that only holds others. Without a run function, cobra would answer a mistyped subcommand with help and success.
func group(use, short, long string) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Long: long, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
}

// oneArg demands one argument, and says which if there is another number.
func oneArg(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("give one %s; see `%s --help`", what, cmd.CommandPath())
		}
		return nil
	}
}

// completing offers the words that list finds within a few seconds, with their descriptions.
func completing(list func(ctx context.Context, args []string, offer func(word, description string))) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) (offers []cobra.Completion, directive cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), 5*time.Second)
		defer cancel()
		list(ctx, args, func(word, description string) {
			if strings.HasPrefix(word, prefix) {
				offers = append(offers, strings.TrimSuffix(cobra.CompletionWithDesc(word, clip(line(description), titleWidth)), "\t"))
			}
			if strings.HasSuffix(word, "=") {
				directive = cobra.ShellCompDirectiveNoSpace
			}
		})
		slices.Sort(offers)
		return slices.Compact(offers), directive | cobra.ShellCompDirectiveNoFileComp
	}
}
