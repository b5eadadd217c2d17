package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/tenant"
)

// marketplaceCommands holds what all marketplace commands share.
type marketplaceCommands struct {
	kubeconfig kubeconfig
	url        string
}

func newMarketplace() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "marketplace",
		Short: "Find, install and uninstall APIs in your workspace",
		Long: `Works in the workspace that your kubeconfig points at, with your own credentials.

NAME is an entry's name, or an export's if only one entry has it.`,
		// Without a run function, cobra would answer a mistyped subcommand with help and success.
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	m := &marketplaceCommands{kubeconfig: addKubeconfigFlags(cmd)}
	cmd.PersistentFlags().StringVar(&m.url, "marketplace-url", "",
		"URL of the marketplace's virtual workspace. Defaults to $MARKETPLACE_URL, then /services/marketplace on kcp's host, then the entries stored in the workspace.")
	cmd.AddCommand(m.newList(), m.newSearch(), m.newShow(), m.newInstall(), m.newUninstall(), m.newWhy())
	return cmd
}

func (m *marketplaceCommands) connect(ctx context.Context) (*tenant.Client, error) {
	config, err := m.kubeconfig.load()
	if err != nil {
		return nil, err
	}
	return tenant.Connect(ctx, config, cmp.Or(m.url, os.Getenv("MARKETPLACE_URL")))
}

func (m *marketplaceCommands) find(ctx context.Context, name string) (*tenant.Client, *marketplace.MarketplaceEntry, error) {
	c, err := m.connect(ctx)
	if err != nil {
		return nil, nil, err
	}
	entries, err := c.Entries(ctx)
	if err != nil {
		return nil, nil, err
	}
	entry, err := tenant.Find(entries, name)
	return c, entry, err
}

func oneName(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("give one NAME, of an entry or an export; see `%s --help`", cmd.CommandPath())
	}
	return nil
}

// completeNames offers the names of the entries that keep accepts, and of their exports.
func (m *marketplaceCommands) completeNames(keep func(*marketplace.MarketplaceEntry) bool) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), 5*time.Second)
		defer cancel()
		c, err := m.connect(ctx)
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		entries, _ := c.Entries(ctx)
		var names []cobra.Completion
		for _, entry := range entries {
			for _, name := range []string{entry.Name, entry.Spec.APIExport.Name} {
				if keep(&entry) && strings.HasPrefix(name, prefix) {
					names = append(names, cobra.CompletionWithDesc(name, clip(line(entry.Spec.DisplayName), titleWidth)))
				}
			}
		}
		slices.Sort(names)
		return slices.Compact(names), cobra.ShellCompDirectiveNoFileComp
	}
}

func anyEntry(*marketplace.MarketplaceEntry) bool { return true }

func installed(entry *marketplace.MarketplaceEntry) bool { return entry.Spec.APIBindingName != "" }
