package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/souk-project/souk/internal/localstack"
	"github.com/souk-project/souk/web"
)

const tryThese = `
Souk is ready. In another terminal:

  source %[1]s
  %[2]s --context provider provider publish -f %[5]s --open
  %[2]s --context acme marketplace list
  %[2]s --context acme marketplace explain storage.example.com bucket.spec
  %[2]s --context acme marketplace install storage.example.com
  kubectl --context acme apply -f %[6]s
  kubectl --context acme wait --for=condition=Ready bucket/photos
  %[2]s modules list
%[4]s
The contexts are admin, acme, acme-web, globex and provider.
Logs are in %[3]s. Ctrl-C stops everything, and keeps the data.
`

const tryTerminal = `  %[1]s --context acme marketplace install terminal.platform-mesh.io
  %[1]s --context acme terminal
`

func newUp() *cobra.Command {
	opts := localstack.Options{FrontProxy: &localstack.FrontProxyOptions{}}
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Run kcp, Souk and samples on this machine",
		Long: `This command runs a real kcp and Souk's binaries on loopback, with sample providers and tenants, until Ctrl-C.

Once all is ready, DIR/env holds the kubeconfig, URLs and tokens, for a shell to source.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			opts.Progress = progress(cmd)
			stack, err := localstack.Start(ctx, opts)
			if ctx.Err() != nil && err != nil {
				return nil
			} else if err != nil {
				return err
			}
			defer stack.Stop()
			souk, more := localstack.ShellQuote(self()), ""
			if stack.Process(localstack.TerminalController) != nil {
				more = fmt.Sprintf(tryTerminal, souk)
			}
			fmt.Fprintf(cmd.OutOrStdout(), tryThese, localstack.ShellQuote(stack.EnvPath()), souk, stack.Path("logs"), more,
				localstack.ShellQuote(stack.Path("storage")), localstack.ShellQuote(stack.Path("bucket.yaml")))
			if !opts.APIOnly {
				printPortal(cmd, stack)
			}
			<-ctx.Done()
			opts.Progress("Stopping")
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&opts.Dir, "dir", ".souk", "Directory for all state, which survives a restart.")
	flags.StringVar(&opts.KCPBinary, "kcp-binary", "", "kcp to run. Defaults to $SOUK_KCP, then one beside souk or in PATH, then one built into your cache. From v0.32, a kcp-front-proxy beside it is run too.")
	flags.BoolVar(&opts.APIOnly, "api-only", false, "Switch the modules ui, portal and terminal off, even if an earlier run left them on.")
	flags.StringSliceVar(&opts.Enable, "enable", nil, "Modules to switch on, such as terminal. They stay on, as after \"souk modules enable\".")
	flags.StringVar(&opts.RuntimeKubeconfig, "runtime-kubeconfig", "", "Kubeconfig of the cluster that gets modules' charts and ConfigMaps. The modules that come with Souk run on this machine regardless.")
	_ = cmd.MarkFlagDirname("dir")
	return cmd
}

func printPortal(cmd *cobra.Command, stack *localstack.Stack) {
	out := cmd.OutOrStdout()
	_, missing := web.Portal()
	links, err := stack.SignInLinks(cmd.Context())
	switch {
	case missing != nil:
		fmt.Fprintf(out, "\nEverything else runs, but %v.\n", missing)
	case err != nil:
		fmt.Fprintf(out, "\nThe portal is at %s. There are no links to sign in with: %v\n", stack.PortalURL(), err)
	case len(links) > 0:
		fmt.Fprint(out, "\nOr open the portal. Each link signs you in, once:\n\n")
		for _, link := range links {
			fmt.Fprintf(out, "  %-15s %s\n", link.User, link.URL)
		}
	}
}

// self returns how to run this binary from any directory.
func self() string {
	path, err := os.Executable()
	if err != nil {
		return os.Args[0]
	}
	if found, _ := exec.LookPath(filepath.Base(path)); found == path {
		return filepath.Base(path)
	}
	return path
}

func progress(cmd *cobra.Command) func(message string) {
	return func(message string) { say(cmd.ErrOrStderr(), "%s", message) }
}
