package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/souk-project/souk/internal/plugins/pluginclient"
)

func (p *pluginCommands) newInstall() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "install DEFINITION",
		Short: "Install a plugin, or change the values of one that is installed",
		Long: `This command checks the values, shows what it will do, asks, and waits until the release is deployed and healthy.

One of the platform's definitions becomes an AdminPlugin. One of your own becomes a Plugin with --cluster,
or a PluginPreset with --selector. An instance that exists keeps the values that you do not name.

The value of a secret option goes into a new Secret, which is deleted with the instance, or when it is replaced.`,
		Example: `  souk plugins install alerts --set endpoint=https://alerts.example.com --set-file token=./token
  souk plugins install kube-monitoring --cluster qa --set 'targets=[a, b]'
  souk plugins install kube-monitoring --selector stage=prod`,
		Args:              oneArg("NAME"),
		ValidArgsFunction: p.complete(true, false),
	}
	var (
		request  pluginclient.Request
		selector string
		values   = addValueFlags(cmd)
		flags    = addChangeFlags(cmd)
	)
	cmd.Flags().StringVar(&request.Name, "name", "", "Name of the instance. Defaults to the definition's, and that of any --cluster.")
	// It hides kubectl's flag of this name, which picks a kubeconfig's cluster.
	cmd.Flags().StringVar(&request.Cluster, "cluster", "", "Cluster to install it on.")
	cmd.Flags().StringVarP(&selector, "selector", "l", "", "Labels of the Clusters to install it on, now and later, such as stage=prod. Empty for all.")
	cmd.Flags().StringVar(&request.ReleaseNamespace, "release-namespace", "", `Namespace on your clusters. Defaults to "default".`)
	cmd.MarkFlagsMutuallyExclusive("cluster", "selector")

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		request.Definition = args[0]
		if cmd.Flags().Changed("selector") {
			if request.Selector, err = metav1.ParseToLabelSelector(selector); err != nil {
				return fmt.Errorf("--selector: %w; write it as stage=prod, or as 'stage notin (qa)'", err)
			}
		}
		if err := values.into(&request, cmd.InOrStdin()); err != nil {
			return err
		}
		inventory, err := p.read(cmd.Context())
		if err != nil {
			return err
		}
		plan, err := inventory.Plan(cmd.Context(), request)
		if err != nil {
			return err
		}
		out := cmd.OutOrStdout()
		explainPlugin(out, plan)
		if ok, err := flags.agreed(cmd, "Go ahead in "+line(inventory.Workspace.String())+"?"); !ok {
			return err
		}
		stored, err := inventory.Apply(cmd.Context(), plan)
		if err != nil {
			return err
		}
		ctx, cancel := withTimeout(cmd.Context(), flags.timeout)
		defer cancel()
		if stored, err = inventory.Await(ctx, stored, plan.Secret != nil); err != nil {
			return fmt.Errorf("%w\nIt is stored, and the controller goes on trying; see `souk plugins show %s`", err, pluginclient.Ref(stored))
		}
		if ready := stored.Ready(); ready.Status != metav1.ConditionTrue {
			say(out, "Stored %s, but %s.", pluginclient.Ref(stored), ready.Message)
			return nil
		}
		say(out, "Installed %s. %s", pluginclient.Ref(stored), stored.Ready().Message)
		return nil
	}
	return cmd
}

func explainPlugin(out io.Writer, plan *pluginclient.Plan) {
	verb, chart := "creates", plan.From.Spec.HelmChart
	if plan.Exists {
		verb = "changes"
	}
	say(out, "This %s %s, which runs the chart %s %s on %s.", verb, pluginclient.Ref(plan), chart.Name, chart.Version, plan.Where)
	for _, value := range *plan.Values {
		say(out, "  %s", describeValue(value))
	}
}

func (p *pluginCommands) newUninstall() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "uninstall NAME",
		Short: "Delete an instance, which uninstalls its release",
		Long: `This command asks, deletes the AdminPlugin, Plugin or PluginPreset, and waits until it is gone.
The release's volumes, namespaces and CustomResourceDefinitions stay.`,
		Args:              oneArg("NAME"),
		ValidArgsFunction: p.complete(false, true),
	}
	flags := addChangeFlags(cmd)
	orphan := cmd.Flags().Bool("orphan", false, "Leave the release on your cluster, as when that is gone for good.")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		inventory, err := p.read(cmd.Context())
		if err != nil {
			return err
		}
		instance, err := inventory.FindInstance(args[0])
		if err != nil {
			return err
		}
		if err := inventory.CheckUninstall(cmd.Context(), instance, *orphan); err != nil {
			return err
		}
		out, ref, effect, outcome := cmd.OutOrStdout(), pluginclient.Ref(instance), "uninstalls its release from", "Uninstalled"
		if *orphan || inventory.Orphans(instance) {
			effect, outcome = "leaves its release on", "Deleted"
		}
		say(out, "This deletes %s, and %s %s.", ref, effect, instance.Where)
		if ok, err := flags.agreed(cmd, "Go ahead in "+line(inventory.Workspace.String())+"?"); !ok {
			return err
		}
		ctx, cancel := withTimeout(cmd.Context(), flags.timeout)
		defer cancel()
		if err := inventory.Uninstall(ctx, instance, *orphan); err != nil {
			return err
		}
		say(out, "%s %s.", outcome, ref)
		return nil
	}
	return cmd
}
