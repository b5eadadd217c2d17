package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/spf13/cobra"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/core/paths"
)

// workspaceSort is what tells the two create commands apart.
type workspaceSort struct {
	command, short, workspaceType string
	parent                        logicalcluster.Path
	// next is for the new admins.
	next string
}

var (
	organizations = workspaceSort{"organization", "Make a tenant's top workspace, which has the marketplace", "tenant", paths.OrgsRoot, "souk marketplace list"}
	providers     = workspaceSort{"provider", "Make a workspace in which its admins can publish APIs", "provider", paths.ProvidersRoot, "souk provider publish -f DIR"}
)

func (p *platformCommands) newCreate(sort workspaceSort) *cobra.Command {
	cmd := &cobra.Command{
		Use:   sort.command + " NAME --admin USER",
		Short: sort.short,
		Long: `This command makes the workspace, gives its admins the role cluster-admin there, and waits until it can be used.
It is safe to run again. It asks before it adds an admin to a workspace that exists, and never removes one.`,
		Example: "  souk platform create " + sort.command + " acme --admin alice@example.com --admin-group acme-admins",
		Args:    oneArg("NAME for the workspace"),
	}
	var platformPath string
	addPlatformFlag(cmd, &platformPath)
	flags := addChangeFlags(cmd)
	parent := cmd.Flags().String("parent", sort.parent.String(), "Workspace to make it in. It must be one of the platform's roots, or below one.")
	users := cmd.Flags().StringArray("admin", nil, "User to make an admin, by the name under which kcp knows them. Can be repeated.")
	groups := cmd.Flags().StringArray("admin-group", nil, "Group whose members to make admins. Can be repeated.")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		admins, err := adminsOf(*users, *groups)
		if err := cmp.Or(checkWorkspaceName(args[0]), install.CheckPath("--parent", logicalcluster.NewPath(*parent)), err); err != nil {
			return err
		}
		admin, err := p.kubeconfig.load()
		if err != nil {
			return err
		}
		platform, err := openPlatform(cmd.Context(), admin, platformPath)
		if err != nil {
			return err
		}
		plan, err := platform.PlanWorkspace(cmd.Context(), logicalcluster.NewPath(*parent).Join(args[0]), sort.workspaceType, admins)
		if err != nil {
			return err
		}
		out, names := cmd.OutOrStdout(), each(plan.NewAdmins, func(s rbacv1.Subject) string { return fmt.Sprintf("%s %q", strings.ToLower(s.Kind), s.Name) })
		if plan.Exists {
			sayList(out, fmt.Sprintf("The workspace %s exists. It gets these further admins:", plan.Path), names)
		} else {
			sayList(out, fmt.Sprintf("Making the workspace %s, of type %s, with these admins:", plan.Path, sort.workspaceType), names)
		}
		// A name that is taken may be another tenant's.
		flags.yes = flags.yes || !plan.Exists || len(names) == 0
		if ok, err := flags.agreed(cmd, "Give them all that is in it?"); !ok {
			return err
		}
		ctx, cancel := withTimeout(cmd.Context(), flags.timeout)
		defer cancel()
		if err := platform.MakeWorkspace(ctx, plan); err != nil {
			return fmt.Errorf("%w; run the command again to go on", err)
		}
		say(out, "%s is ready at %s. Its admins can start with `%s`.", plan.Path, platform.At(plan.Path).Config.Host, sort.next)
		return nil
	}
	return cmd
}

func checkWorkspaceName(name string) error {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf("NAME: %q must have at most 63 lower-case letters, digits and inner dashes, such as acme; --parent says where it goes", name)
	}
	return nil
}

func adminsOf(users, groups []string) (admins []rbacv1.Subject, _ error) {
	for i, name := range slices.Concat(users, groups) {
		subject, flag := rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: name}, "--admin"
		if i >= len(users) {
			subject.Kind, flag = rbacv1.GroupKind, "--admin-group"
		}
		if strings.TrimSpace(name) != name || name == "" || strings.HasPrefix(name, "system:") {
			return nil, fmt.Errorf("%s: %q must be a user or group of your identity provider, without spaces around it, and not one of kcp's own", flag, name)
		}
		if !slices.Contains(admins, subject) {
			admins = append(admins, subject)
		}
	}
	if len(admins) == 0 {
		return nil, errors.New("name at least one --admin or --admin-group, or nobody could enter the workspace")
	}
	return admins, nil
}
