package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/access"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

func (m *marketplaceCommands) newRevoke() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "revoke NAME RESOURCE...",
		Short: "Revoke a provider's claims on your other objects, and keep the API",
		Long: `This command rejects the permission claims on the resources, and waits until kcp has applied that. Nothing is deleted.
The provider keeps its access to the objects of its own kinds, which only uninstalling ends.

"install NAME --accept RESOURCE" grants a claim again.`,
		Example:           "  souk marketplace revoke databases.example.com secrets",
		ValidArgsFunction: m.completeNames(installed),
	}
	flags := addChangeFlags(cmd)
	all := cmd.Flags().Bool("all", false, "Take back every claim.")
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) == 0 || *all != (len(args) == 1) {
			return errors.New("give a NAME, and either each RESOURCE to take back or --all; `souk marketplace show NAME` lists what is granted")
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, entries, err := m.entries(cmd.Context())
		if err != nil {
			return err
		}
		in, err := findInstallation(cmd.Context(), c, entries, args[0])
		if err != nil {
			return err
		}
		claims, err := c.PlanRevoke(cmd.Context(), in, args[1:])
		if err != nil {
			return err
		}
		out, grants := cmd.OutOrStdout(), access.Grants(&kcpapi.Binding{Claims: claims})
		if len(grants) > 0 {
			sayList(out, "The provider of "+in.ExportName+" loses this access:", granted(grants))
			if in.Listed != nil && slices.ContainsFunc(grants, func(g marketplace.ClaimStatus) bool { return isRequired(in.Listed, g.ClaimReference) }) {
				say(cmd.ErrOrStderr(), "Warning: the provider has not marked all of that as optional, so its service may stop working.")
			}
			if ok, err := flags.agreed(cmd, "Take it back?"); !ok {
				return err
			}
		}
		if !flags.dryRun {
			ctx, cancel := withTimeout(cmd.Context(), flags.timeout)
			defer cancel()
			if err := c.Revoke(ctx, in, claims); err != nil {
				return err
			}
		}
		if len(grants) == 0 {
			say(out, "APIBinding %s grants none of that.", in.Name)
		} else {
			say(out, "Took it back. APIBinding %s and your objects stay, and so does whatever the provider has read or made.", in.Name)
		}
		return nil
	}
	return cmd
}

func isRequired(entry *marketplace.MarketplaceEntry, ref marketplace.ClaimReference) bool {
	return !access.TermsOf(ref, entry.Spec.Claims).Optional &&
		slices.ContainsFunc(entry.Spec.APIExport.Spec.PermissionClaims, func(claim marketplace.PermissionClaim) bool { return claim.ClaimReference == ref })
}
