package cli

import (
	"cmp"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/spf13/cobra"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/tenant"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

func (m *marketplaceCommands) newWhy() *cobra.Command {
	var o catalogOptions
	cmd := &cobra.Command{
		Use:   "why NAME",
		Short: "Tell an operator why a workspace does or does not see an entry",
		Long: `This command reads the whole catalog and the TenantConfigs, as the marketplace's own services do, and explains their verdict.
It needs the credentials of kcp's admin, and must reach the shards, directly or through the front-proxy.`,
		Example: "  souk marketplace why databases.example.com --workspace root:orgs:acme",
		Args:    oneName,
	}
	asked := cmd.Flags().String("workspace", "", "Path of the workspace to ask about. Defaults to the kubeconfig's.")
	o.addFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		admin, err := m.kubeconfig.load()
		if err != nil {
			return err
		}
		_, current := kcpclient.SplitHost(admin.Host)
		workspace := logicalcluster.NewPath(cmp.Or(*asked, current.String()))
		ctx, cancel := withTimeout(cmd.Context(), o.timeout)
		defer cancel()
		cluster, err := findWorkspace(ctx, admin, "--workspace", workspace.String())
		if err != nil {
			return err
		}
		c, err := o.readCatalog(ctx, admin)
		if err != nil {
			return err
		}
		listing, err := findListing(c, args[0])
		if err != nil {
			return err
		}
		sees, reasons := c.Explain(cluster, workspace, listing)
		say(cmd.OutOrStdout(), "%s %s %s, from %s.", workspace, map[bool]string{true: "sees", false: "does not see"}[sees], listing.Name,
			tenant.PathOf(&marketplace.MarketplaceEntry{Spec: listing.Spec}))
		for _, reason := range reasons {
			say(cmd.OutOrStdout(), "  %s", reason)
		}
		return nil
	}
	return cmd
}
