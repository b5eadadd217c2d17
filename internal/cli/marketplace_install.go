package cli

import (
	"io"
	"time"

	"github.com/spf13/cobra"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/tenant"
)

// change holds the flags of the commands that change a workspace.
type change struct {
	yes, dryRun bool
	timeout     time.Duration
}

func addChangeFlags(cmd *cobra.Command) *change {
	c := &change{}
	cmd.Flags().BoolVarP(&c.yes, "yes", "y", false, "Do not ask.")
	cmd.Flags().BoolVar(&c.dryRun, "dry-run", false, "Check and say what would happen, and change nothing.")
	cmd.Flags().DurationVar(&c.timeout, "timeout", 2*time.Minute, "How long to wait for kcp to finish, or 0 for no limit.")
	return c
}

// agreed reports whether to go ahead. A refusal is an error; a dry run is none.
func (c *change) agreed(cmd *cobra.Command, question string) (bool, error) {
	if c.dryRun {
		say(cmd.OutOrStdout(), "This was a dry run; nothing was changed.")
		return false, nil
	}
	if c.yes {
		return true, nil
	}
	err := confirm(cmd, question)
	return err == nil, err
}

func (m *marketplaceCommands) newInstall() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "install NAME",
		Short: "Bind an entry's API in this workspace",
		Long: `Checks that you may bind the entry, shows the access that its provider claims, and asks.
It then creates an APIBinding that accepts exactly those claims, and waits until the API is usable.

For an entry that is installed, it shows what the provider asks for beyond the grant, and offers to accept that.`,
		Example:           "  souk marketplace install databases.example.com",
		Args:              oneName,
		ValidArgsFunction: m.completeNames(anyEntry),
	}
	flags := addChangeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, entry, err := m.find(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		plan, err := c.PlanInstall(cmd.Context(), entry)
		if err != nil {
			return err
		}
		out, changes := cmd.OutOrStdout(), plan.Creates() || len(plan.Claims) > 0
		if changes {
			explainPlan(out, cmd.ErrOrStderr(), plan)
			if ok, err := flags.agreed(cmd, "Install it in "+line(c.Workspace.String())+"?"); !ok {
				return err
			}
		}
		if flags.dryRun {
			say(out, "%s is already installed in %s, as APIBinding %s.", entry.Name, c.Workspace, plan.BindingName)
			return nil
		}
		ctx, cancel := withTimeout(cmd.Context(), flags.timeout)
		defer cancel()
		status, err := c.Install(ctx, plan)
		if err != nil {
			return err
		}
		if changes {
			say(out, "Installed %s in %s, as APIBinding %s.", entry.Name, c.Workspace, plan.BindingName)
		} else {
			say(out, "%s is already installed in %s, as APIBinding %s.", entry.Name, c.Workspace, plan.BindingName)
		}
		if status.Message != "" {
			say(cmd.ErrOrStderr(), "Warning: %s", status.Message)
		}
		for _, note := range claimNotes(status.Claims) {
			say(cmd.ErrOrStderr(), "Warning: %s", note)
		}
		return nil
	}
	return cmd
}

func explainPlan(out, warnings io.Writer, plan *tenant.Plan) {
	spec := plan.Entry.Spec
	say(out, "%s, by %s (APIExport %s in %s)", spec.DisplayName, spec.ProviderMetadata.Spec.DisplayName, spec.APIExport.Name, tenant.PathOf(plan.Entry))
	if plan.Rebinds() {
		say(out, "APIBinding %s refers to a workspace that is gone. It will be replaced, and its objects stay as they are.", plan.BindingName)
	}
	if plan.Creates() {
		sayList(out, "It adds these kinds, whose objects the provider can read and change:", each(spec.Kinds, describeKind))
	} else {
		say(out, "It is bound by APIBinding %s, which has not accepted all of its claims. Accepting them leaves your objects as they are.", plan.BindingName)
	}
	if plan.Rebinds() {
		say(out, "The workspace's answers to the provider's claims stay as they are.")
	} else if len(plan.Access) == 0 {
		say(out, "The provider claims no access to other objects.")
	}
	sayList(out, "The workspace grants this access now:", granted(plan.Access))
	sayList(out, "The provider claims this access to the workspace's other objects:", requested(plan.Access))
	sayList(out, "The two differ as follows:", claimNotes(plan.Access))
	if spec.Lifecycle == marketplace.LifecycleDeprecated {
		say(warnings, "Warning: the provider has deprecated this offering.")
	}
}
