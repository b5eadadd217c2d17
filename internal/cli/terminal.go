package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/souk-project/souk/internal/terminal/console"
)

func newTerminal() *cobra.Command {
	var (
		url     string
		timeout time.Duration
	)
	cmd := &cobra.Command{
		Use:   "terminal",
		Short: "Open a shell in which kubectl acts as you, in your workspace",
		Long: `This command creates a Terminal, connects to it, and deletes it on exit. A dropped connection resumes the same shell.

The workspace must have installed terminal.platform-mesh.io, and your credentials must be a token.`,
		Args: cobra.NoArgs,
	}
	kubeconfig := addKubeconfigFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		config, err := kubeconfig.load()
		if err != nil {
			return err
		}
		c, err := console.New(config, cmp.Or(url, os.Getenv("TERMINAL_URL")))
		if err != nil {
			return err
		}
		defer func() {
			// This also runs after a signal.
			ctx, cancel := context.WithTimeout(context.WithoutCancel(cmd.Context()), 10*time.Second)
			defer cancel()
			err = errors.Join(err, c.Delete(ctx))
		}()
		ctx, cancel := withTimeout(cmd.Context(), timeout)
		defer cancel()
		if err := c.Create(ctx); err != nil {
			return err
		}
		reason, err := c.Attach(cmd.Context(), os.Stdin, os.Stdout)
		// The shell's last line may be a prompt.
		fmt.Fprintln(cmd.ErrOrStderr())
		if err == nil {
			fmt.Fprintln(cmd.ErrOrStderr(), "Closed:", line(reason))
		}
		return err
	}
	cmd.Flags().StringVar(&url, "terminal-url", "", "The platform's URL before /terminals/, which is given your token. Defaults to $TERMINAL_URL.")
	cmd.Flags().DurationVar(&timeout, "timeout", 2*time.Minute, "How long to wait for the terminal to start, or 0 for no limit.")
	return cmd
}
