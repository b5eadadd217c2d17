package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/spf13/cobra"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/access"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/kit/spelling"
	"github.com/souk-project/souk/internal/kit/status"
)

// usage is one workspace's binding to one provider's export. A workspace whose path is not confirmed is named by its logical cluster.
type usage struct {
	Workspace string `json:"workspace"`
	Export    string `json:"export"`
	Provider  string `json:"provider"`
	// Entry is empty for an export that is not offered.
	Entry      string                       `json:"entry,omitempty"`
	Lifecycle  string                       `json:"lifecycle,omitempty"`
	Binding    string                       `json:"apiBindingName"`
	Phase      marketplace.Phase            `json:"phase"`
	Granted    []marketplace.ClaimStatus    `json:"grantedClaims,omitempty"`
	Unaccepted []marketplace.ClaimReference `json:"unacceptedClaims,omitempty"`

	providerCluster logicalcluster.Name
}

// usagesIn also returns the workspaces that do not show their bindings.
func usagesIn(c *catalog.Catalog) (all []usage, unknown []string) {
	all = []usage{}
	for _, cluster := range c.Tenants() {
		workspace := c.PathOf(cluster).String()
		uses, err := c.Uses(cluster)
		if err != nil {
			unknown = append(unknown, workspace)
		}
		for _, use := range uses {
			b := use.Binding
			u := usage{
				Workspace: workspace, Export: b.ExportName, Provider: c.PathOf(b.ExportCluster).String(), providerCluster: b.ExportCluster,
				Binding: b.Name, Phase: catalog.StatusOfBinding(b).Phase, Granted: access.Grants(b), Unaccepted: use.Open,
			}
			if use.Listing != nil {
				u.Entry, u.Lifecycle = use.Listing.Name, lifecycleOf(&marketplace.MarketplaceEntry{Spec: use.Listing.Spec})
			}
			all = append(all, u)
		}
	}
	slices.SortFunc(all, func(a, b usage) int {
		return cmp.Or(cmp.Compare(a.Workspace, b.Workspace), cmp.Compare(a.Export, b.Export), cmp.Compare(a.Provider, b.Provider))
	})
	slices.Sort(unknown)
	return all, unknown
}

func warnOfUnknown(cmd *cobra.Command, unknown []string) {
	if len(unknown) > 0 {
		say(cmd.ErrOrStderr(), "Warning: this leaves out %s whose APIBindings the marketplace cannot see: %s.", spelling.Plural(len(unknown), "workspace"), status.Some(unknown))
	}
}

func (p *platformCommands) newUsage() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "usage [NAME]",
		Short: "List which workspace uses which offering",
		Long: `This command lists each binding to a provider's export, in the workspaces that bind the marketplace. NAME is an entry's or an export's.
It reads the whole catalog, and so must reach the shards, directly or through the front-proxy.`,
		Example: "  souk platform usage --provider root:providers:databases",
		Args:    cobra.MaximumNArgs(1),
	}
	var o catalogOptions
	o.addFlags(cmd)
	workspace := cmd.Flags().String("workspace", "", "List only this workspace, and those below it.")
	provider := cmd.Flags().String("provider", "", "List only the exports of this workspace, and of those below it.")
	format := cmd.Flags().StringP("output", "o", "", "\"json\" also gives the access that each workspace grants.")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *format != "" && *format != "json" {
			return fmt.Errorf("--output: must be json, not %q", *format)
		}
		admin, err := p.kubeconfig.load()
		if err != nil {
			return err
		}
		ctx, cancel := withTimeout(cmd.Context(), o.timeout)
		defer cancel()
		for flag, path := range map[string]string{"--workspace": *workspace, "--provider": *provider} {
			if _, err := findWorkspace(ctx, admin, flag, cmp.Or(path, "root")); err != nil {
				return err
			}
		}
		c, err := o.readCatalog(ctx, admin)
		if err != nil {
			return err
		}
		all, unknown := usagesIn(c)
		all = slices.DeleteFunc(all, func(u usage) bool {
			return !isWithin(u.Workspace, *workspace) || !isWithin(u.Provider, *provider) || (len(args) > 0 && args[0] != u.Entry && args[0] != u.Export)
		})
		warnOfUnknown(cmd, slices.DeleteFunc(unknown, func(path string) bool { return !isWithin(path, *workspace) }))
		if len(all) == 0 && len(args) > 0 {
			if _, err := findListing(c, args[0]); err != nil {
				return err
			}
		}
		return printUsages(cmd, all, *format)
	}
	return cmd
}

func printUsages(cmd *cobra.Command, all []usage, format string) error {
	if format != "" {
		encoder := json.NewEncoder(cmd.OutOrStdout())
		encoder.SetIndent("", "  ")
		return encoder.Encode(map[string][]usage{"items": all})
	}
	if len(all) == 0 {
		say(cmd.ErrOrStderr(), "No installations found.")
		return nil
	}
	rows := [][]string{{"WORKSPACE", "EXPORT", "PROVIDER", "LIFECYCLE", "PHASE", "NOT ACCEPTED"}}
	for _, u := range all {
		rows = append(rows, []string{u.Workspace, u.Export, u.Provider, cmp.Or(u.Lifecycle, "NotOffered"), string(u.Phase), strings.ReplaceAll(access.Names(u.Unaccepted), " ", "")})
	}
	return printRows(cmd.OutOrStdout(), rows)
}

// isWithin takes the empty path for everywhere.
func isWithin(path, top string) bool { return top == "" || paths.IsWithin(path, top) }
