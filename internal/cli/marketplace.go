package cli

import (
	"cmp"
	"context"
	"os"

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
	cmd := group("marketplace", "Find, install and uninstall APIs in your workspace",
		`These commands work in the workspace that your kubeconfig points at, with your own credentials.

NAME is an entry's name, or an export's if only one entry has it.`)
	m := &marketplaceCommands{kubeconfig: addKubeconfigFlags(cmd)}
	cmd.PersistentFlags().StringVar(&m.url, "marketplace-url", "",
		"URL of the marketplace's virtual workspace. Defaults to $MARKETPLACE_URL, then /services/marketplace on kcp's host, then the entries stored in the workspace.")
	cmd.AddCommand(m.newList(), m.newSearch(), m.newShow(), m.newExplain(), m.newRequest(), m.newInstall(), m.newRevoke(), m.newUninstall(), m.newWhy())
	return cmd
}

func (m *marketplaceCommands) connect(ctx context.Context) (*tenant.Client, error) {
	config, err := m.kubeconfig.load()
	if err != nil {
		return nil, err
	}
	return tenant.Connect(ctx, config, cmp.Or(m.url, os.Getenv("MARKETPLACE_URL")))
}

// entries returns all that the workspace is shown.
func (m *marketplaceCommands) entries(ctx context.Context) (*tenant.Client, []marketplace.MarketplaceEntry, error) {
	c, err := m.connect(ctx)
	if err != nil {
		return nil, nil, err
	}
	entries, err := c.Entries(ctx)
	return c, entries, err
}

func (m *marketplaceCommands) find(ctx context.Context, name string) (*tenant.Client, *marketplace.MarketplaceEntry, error) {
	c, entries, err := m.entries(ctx)
	if err != nil {
		return nil, nil, err
	}
	entry, err := tenant.Find(entries, name)
	return c, entry, err
}

var oneName = oneArg("NAME, of an entry or an export")

// completeNames offers the names of the entries that keep accepts, and of their exports.
func (m *marketplaceCommands) completeNames(keep func(*marketplace.MarketplaceEntry) bool) cobra.CompletionFunc {
	return completing(func(ctx context.Context, args []string, offer func(word, description string)) {
		if len(args) > 0 {
			return
		}
		_, entries, _ := m.entries(ctx)
		for _, entry := range entries {
			if keep(&entry) {
				offer(entry.Name, entry.Spec.DisplayName)
				offer(entry.Spec.APIExport.Name, entry.Spec.DisplayName)
			}
		}
	})
}

func anyEntry(*marketplace.MarketplaceEntry) bool { return true }

func installed(entry *marketplace.MarketplaceEntry) bool { return entry.Spec.APIBindingName != "" }
