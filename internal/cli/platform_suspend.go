package cli

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/sets"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/kit/spelling"
)

var oneProvider = oneArg("WORKSPACE, such as root:providers:databases")

func (p *platformCommands) newSuspend() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "suspend WORKSPACE --reason TEXT",
		Short: "Take a provider's offerings off the marketplace, and warn those who have installed them",
		Long: `This command writes a Suspension in the platform workspace, which the provider cannot undo. It also covers the workspaces below WORKSPACE.
It uninstalls nothing and takes no right away, so it says what access remains, and how to end that.`,
		Example: "  souk platform suspend root:providers:databases --reason 'Its credentials have leaked.'",
		Args:    oneProvider,
	}
	var o catalogOptions
	addPlatformFlag(cmd, &o.platform)
	o.unsplit.AddFlags(cmd.Flags())
	flags := addChangeFlags(cmd)
	reason := cmd.Flags().String("reason", "", "The reason, which the provider and its tenants are shown. Required.")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if strings.TrimSpace(*reason) == "" {
			return errors.New("--reason: say why, as the provider and its tenants are shown that")
		}
		admin, err := p.kubeconfig.load()
		if err != nil {
			return err
		}
		reading, stop := withTimeout(cmd.Context(), flags.timeout)
		defer stop()
		platform, err := openPlatform(reading, admin, o.platform)
		if err != nil {
			return err
		}
		cluster, err := findWorkspace(reading, admin, "WORKSPACE", args[0])
		if err != nil {
			return err
		}
		below, err := platform.ClustersBelow(reading, cluster, lookup.MaxSuspendedClusters-1)
		if err != nil {
			return err
		}
		spec := lookup.SuspensionSpec{Workspace: args[0], Clusters: append([]string{cluster.String()}, below...), Reason: *reason}
		if err := platform.CheckSuspend(reading, spec); err != nil {
			return err
		}
		c, err := o.readCatalog(reading, admin)
		if err != nil {
			return err
		}
		providers, entries := c.Covered(catalog.SuspensionOf(spec))
		all, unknown := usagesIn(c)
		// A provider that has left the marketplace still has its tenants.
		uses := slices.DeleteFunc(all, func(u usage) bool {
			return !slices.Contains(providers, u.providerCluster) && !slices.Contains(spec.Clusters, u.providerCluster.String())
		})
		if len(providers)+len(uses) == 0 {
			return fmt.Errorf("WORKSPACE: %s is not a provider's, and has none below it; `souk platform usage` names the providers that are in use", spec.Workspace)
		}
		stop()

		out := cmd.OutOrStdout()
		say(out, "Suspending %s takes %s off the marketplace, and warns those who have installed any.", spec.Workspace, spelling.Plural(entries, "offering"))
		explainRemaining(out, spec.Workspace, uses)
		warnOfUnknown(cmd, unknown)
		if ok, err := flags.agreed(cmd, "Suspend it?"); !ok {
			return err
		}
		ctx, cancel := withTimeout(cmd.Context(), flags.timeout)
		defer cancel()
		if err := platform.Suspend(ctx, spec); err != nil {
			return err
		}
		say(out, "Suspended %s. `souk platform resume %[1]s` ends that.", spec.Workspace)
		return nil
	}
	return cmd
}

func explainRemaining(out io.Writer, provider string, uses []usage) {
	workspaces, claimed := sets.New[string](), map[string]sets.Set[string]{}
	for _, u := range uses {
		workspaces.Insert(u.Workspace)
		for _, claim := range u.Granted {
			resource := claim.GroupResource().String()
			if claimed[resource] == nil {
				claimed[resource] = sets.New[string]()
			}
			claimed[resource].Insert(u.Workspace)
		}
	}
	remains := []string{"Whoever the provider lets bind its exports can still do so with kubectl, and its pages stay in the portal."}
	if workspaces.Len() > 0 {
		remains = append(remains, fmt.Sprintf("It can read and change the objects of its kinds in %s, which `souk platform usage --provider %s` lists.", spelling.Plural(workspaces.Len(), "workspace"), provider))
	}
	for _, resource := range slices.Sorted(maps.Keys(claimed)) {
		remains = append(remains, fmt.Sprintf("It keeps its claim on %s in %s.", resource, spelling.Plural(claimed[resource].Len(), "workspace")))
	}
	sayList(out, "This access remains:", remains)
	sayList(out, "To end it:", []string{
		"In one workspace, `souk marketplace revoke NAME --all` takes the claims back, and `souk marketplace uninstall NAME --save FILE` ends the rest.",
		"For all at once, delete the ClusterRoleBindings in " + provider + " and in each workspace below it. That locks out its admins and its controllers, and tenants' objects stay.",
		"Keep those whose subjects start with apis.kcp.io:binding, as they let tenants use their objects. kcp restores workspace-admin, so whoever made a workspace stays its admin.",
		"Take its members out of the providers' group, or they can publish from another workspace.",
	})
}

func (p *platformCommands) newResume() *cobra.Command {
	cmd := &cobra.Command{Use: "resume WORKSPACE", Short: "End a provider's suspension", Args: oneProvider}
	var platformPath string
	addPlatformFlag(cmd, &platformPath)
	timeout := cmd.Flags().Duration("timeout", 2*time.Minute, "How long to wait for the marketplace, or 0 for no limit.")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		admin, err := p.kubeconfig.load()
		if err != nil {
			return err
		}
		ctx, cancel := withTimeout(cmd.Context(), *timeout)
		defer cancel()
		platform, err := openPlatform(ctx, admin, platformPath)
		if err != nil {
			return err
		}
		above, err := platform.Resume(ctx, logicalcluster.NewPath(args[0]))
		switch {
		case err != nil:
			return err
		case above != "":
			say(cmd.OutOrStdout(), "Ended the suspension of %s, but that of %s still covers it.", args[0], above)
		default:
			say(cmd.OutOrStdout(), "Ended the suspension of %s.", args[0])
		}
		return nil
	}
	return cmd
}
