package cli

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/core/provider"
)

func (p *providerCommands) newKubeconfig() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "kubeconfig NAME",
		Short: "Make credentials for an API's controller",
		Long: `This command makes a service account for the export, and writes a kubeconfig with its token.

The account can work with the export's objects in tenants' workspaces, and with what tenants have granted. In this
workspace it can only read that export and its endpoint slice, and hold a Lease of the export's name.`,
		Example:           "  souk provider kubeconfig queues.example.com --file controller.kubeconfig",
		Args:              oneExport,
		ValidArgsFunction: p.completeExports(),
	}
	file := cmd.Flags().String("file", "", "New file to write, which only you can read, or - for standard output. Defaults to NAME.kubeconfig.")
	kcpURL := cmd.Flags().String("kcp-url", "", "URL at which the controller reaches kcp. Defaults to the one that this command uses.")
	timeout := cmd.Flags().Duration("timeout", 2*time.Minute, "How long to wait for kcp to finish, or 0 for no limit.")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := install.CheckURL("--kcp-url", *kcpURL); err != nil {
			return err
		}
		c, err := p.connect()
		if err != nil {
			return err
		}
		ctx, cancel := withTimeout(cmd.Context(), *timeout)
		defer cancel()
		export, err := c.Find(ctx, args[0])
		if err != nil {
			return err
		}
		path := cmp.Or(*file, export.Name+".kubeconfig")
		write := func(w io.Writer) error {
			content, err := c.ControllerKubeconfig(ctx, export.Name, *kcpURL)
			if err == nil {
				_, err = w.Write(content)
			}
			return err
		}
		if path == "-" {
			return write(cmd.OutOrStdout())
		}
		// The file comes first, so that no token is made for one that cannot be written.
		if err := writeNewFile(path, write); err != nil {
			return fmt.Errorf("--file: %w", err)
		}
		account := provider.Account(export.Name)
		say(cmd.OutOrStdout(), "Wrote %s. Its token lasts until you delete the Secret %s-token in the namespace %s.", path, account.Name, account.Namespace)
		return nil
	}
	return cmd
}
