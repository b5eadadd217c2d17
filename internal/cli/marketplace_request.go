package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	rbacv1 "k8s.io/api/rbac/v1"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/tenant"
)

func (m *marketplaceCommands) newRequest() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "request NAME --reason TEXT",
		Short: "Ask a provider for the right to install an entry",
		Long: `This command makes an AccessRequest in this workspace. The provider sees it with the workspace's path, and "show" gives the answer.

The right is for you, or for the user or group that you name, in every workspace in which they may create APIBindings.
To withdraw a request, delete the AccessRequest.`,
		Example:           "  souk marketplace request databases.example.com --reason 'For the web shop' --for-group acme-admins",
		Args:              oneName,
		ValidArgsFunction: m.completeNames(anyEntry),
	}
	reason := cmd.Flags().String("reason", "", "What you need the API for. Required.")
	forUser := cmd.Flags().String("for-user", "", "Ask for this user, and not for yourself.")
	forGroup := cmd.Flags().String("for-group", "", "Ask for all members of this group, and not for yourself.")
	timeout := cmd.Flags().Duration("timeout", 2*time.Minute, "How long to wait for the request to reach the provider, or 0 for no limit.")
	cmd.MarkFlagsMutuallyExclusive("for-user", "for-group")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if strings.TrimSpace(*reason) == "" {
			return errors.New("--reason: tell the provider what you need the API for")
		}
		ctx, cancel := withTimeout(cmd.Context(), *timeout)
		defer cancel()
		c, entry, err := m.find(ctx, args[0])
		if err != nil {
			return err
		}
		out, subject := cmd.OutOrStdout(), marketplace.Subject{Kind: rbacv1.UserKind, Name: *forUser}
		switch {
		case *forGroup != "":
			subject = marketplace.Subject{Kind: rbacv1.GroupKind, Name: *forGroup}
		case *forUser == "":
			if plan, err := c.PlanInstall(ctx, entry, tenant.Choices{}); err == nil && plan.Creates() {
				say(out, "You may install %s already, so no request was made. Run `souk marketplace install %[1]s`.", entry.Name)
				return nil
			}
			if subject, err = c.Self(ctx); err != nil {
				return err
			}
		}
		request, err := c.Request(ctx, entry, subject, *reason)
		if err != nil {
			return err
		}
		say(out, "AccessRequest %s asks %s that %s may install %s.", request.Name, tenant.PathOf(entry), describeSubject(subject), entry.Spec.APIExport.Name)
		if request.Phase != marketplace.RequestPending && request.Phase != marketplace.RequestApproved {
			return fmt.Errorf("it is %s. %s", request.Phase, line(request.Message))
		}
		say(out, "It is %s. %s", request.Phase, request.Message)
		if request.Phase == marketplace.RequestPending {
			say(out, "`souk marketplace show %s` gives the answer once there is one.", args[0])
		}
		return nil
	}
	return cmd
}
