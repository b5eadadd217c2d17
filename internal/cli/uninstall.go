package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	"github.com/souk-project/souk/internal/cli/lifecycle"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/kit/spelling"
)

func newUninstall() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Remove Souk from a kcp, and leave every tenant's workspace working",
		Long: `This command shows its plan and asks, saves a backup for "souk restore", switches the modules off, and deletes Souk's APIs with their objects.
Tenants keep their workspaces, their bindings to providers' APIs, and those APIs' objects.
It needs the credentials of kcp's admin. After an interruption, run the same command again.
To uninstall one API from a workspace, use "souk marketplace uninstall".`,
		Example: "  souk uninstall --kubeconfig admin.kubeconfig --runtime-kubeconfig cluster.kubeconfig",
		Args:    cobra.NoArgs,
	}
	var (
		cluster lifecycle.Cluster
		agree   change
	)
	open, flags := addPlatformFlags(cmd), cmd.Flags()
	file := flags.String("save", "souk-backup.json", "File for the backup. It must be new, or from an earlier try at this uninstallation.")
	runtime := flags.String("runtime-kubeconfig", "", "Kubeconfig of an admin of the cluster that runs Souk's charts, to remove those too.")
	addCoreReleaseFlags(flags, &cluster.Core)
	flags.BoolVarP(&agree.yes, "yes", "y", false, "Do not ask.")
	flags.BoolVar(&agree.dryRun, "dry-run", false, "Show the plan, and change nothing.")
	flags.DurationVar(&agree.timeout, "timeout", time.Hour, "How long to wait for kcp and the cluster, or 0 for no limit.")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		var given *lifecycle.Cluster
		if *runtime != "" {
			if cluster.Config, err = loadRuntimeConfig(*runtime); err != nil {
				return err
			}
			given = &cluster
		}
		p, err := open(cmd.Context())
		if kcpclient.IsAbsent(err) {
			return errors.New("there is no Souk to uninstall, as far as you may see; check --platform-workspace, and that you are kcp's admin")
		} else if err != nil {
			return err
		}
		plan, err := lifecycle.PlanUninstall(cmd.Context(), p, given, *file)
		if err != nil {
			return err
		}
		out := cmd.OutOrStdout()
		printUninstallation(out, plan, *file)
		if ok, err := agree.agreed(cmd, "Uninstall Souk from "+line(p.Path.String())+"?"); !ok {
			return err
		}
		ctx, cancel := withTimeout(cmd.Context(), agree.timeout)
		defer cancel()
		if err := plan.Run(ctx, progress(cmd)); err != nil {
			return fmt.Errorf("%w\nRun the same command again to finish", err)
		}
		say(out, "Souk is uninstalled. `souk restore %s` brings it back.", *file)
		printRemains(out, plan)
		return nil
	}
	return cmd
}

func printUninstallation(out io.Writer, plan *lifecycle.Uninstallation, file string) {
	say(out, "This will:")
	if len(plan.Modules) > 0 {
		say(out, "  switch off the modules %s, which ends open terminals and the portal's logins", strings.Join(plan.Modules, ", "))
	}
	if plan.Cluster != nil {
		for _, release := range plan.Cluster.Releases {
			say(out, "  uninstall the Helm release %s", release)
		}
		say(out, "  delete the Secrets that Souk has made on the cluster, and the namespaces that it has made, unless those hold anything else")
	}
	say(out, "  save in %s, and then delete, %s", file, describeBackup(plan.Backup))
	if plan.Earlier > 0 {
		say(out, "  keep in that file %s that only an earlier try has saved; if you had given that try up, pass a new file to --save", spelling.Plural(plan.Earlier, "object"))
	}
	say(out, "  delete the workspaces %s, and the built-in modules' accounts", strings.Join(plan.Workspaces(), ", "))
	printRemains(out, plan)
}

func printRemains(out io.Writer, plan *lifecycle.Uninstallation) {
	say(out, "What stays:")
	say(out, "  every other workspace, with its bindings to providers' APIs, their objects, and its RBAC")
	say(out, "  %s, with your Secrets and the workspace types that kcp needs for tenants' new workspaces", plan.Path)
	if plan.Backup.Identities[plugins.ExportName] != "" {
		say(out, "  the releases of plugins, which run on unmanaged, and their namespaces, each with the account souk-installer and its rights there")
	}
	switch cluster := plan.Cluster; {
	case cluster == nil:
		say(out, "  Souk's binaries and any Helm releases with their rights, as you have not passed --runtime-kubeconfig; stop or uninstall those yourself")
		return
	case !slices.Contains(cluster.Releases, cluster.Core):
		say(out, "  the core's Helm release with its rights, unless that is gone already: there is none named %s; name another with --release", cluster.Core)
	}
	say(out, "  any release of souk-ui, souk-lookup or souk-plugins that you have installed yourself, with its rights")
	say(out, "  any Secrets that you made for the chart; if one has the kubeconfig of kcp's admin, delete it")
	say(out, "  Souk's mappings in kcp's front-proxy; remove those yourself")
}
