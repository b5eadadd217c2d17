package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/duration"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/provider"
)

const reasonWidth = 60

func (p *providerCommands) newRequests() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "requests [NAME]",
		Short: "List tenants' requests for access, and your answers",
		Long: `NAME is an APIExport's or an Offering's. Without it, the requests for all of them are listed.

The platform confirms a request's workspace. The tenant writes the subject and the reason, and nobody checks them.`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: p.completeExports(),
	}
	output := addOutputFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		printer, err := output.printer()
		if err != nil {
			return err
		}
		c, err := p.connect()
		if err != nil {
			return err
		}
		requests, err := c.Requests(cmd.Context())
		if err != nil {
			return err
		}
		if len(args) > 0 {
			export, err := c.Find(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			requests = slices.DeleteFunc(requests, func(r provider.Request) bool { return r.Spec.APIExportName != export.Name })
		}
		switch {
		case printer != nil:
			return printList(cmd.OutOrStdout(), printer, each(requests, func(r provider.Request) runtime.Object { return &r.ConsumerRequest }))
		case len(requests) == 0:
			say(cmd.ErrOrStderr(), "No requests found in %s.", c.Path)
			return nil
		}
		rows := [][]string{{"NAME", "EXPORT", "WORKSPACE", "FOR", "STATE", "AGE", "REASON"}}
		for _, r := range requests {
			rows = append(rows, []string{
				r.Name, r.Spec.APIExportName, r.Spec.Workspace, strings.ToLower(r.Spec.Subject.Kind) + "/" + r.Spec.Subject.Name, stateOf(r),
				duration.HumanDuration(time.Since(r.CreationTimestamp.Time)), clip(line(r.Spec.Reason), reasonWidth),
			})
		}
		return printRows(cmd.OutOrStdout(), rows)
	}
	return cmd
}

func stateOf(r provider.Request) string {
	return strings.TrimSuffix(string(cmp.Or(r.Status.Decision, marketplace.RequestPending))+","+r.Mismatch(), ",")
}

func (p *providerCommands) newApprove() *cobra.Command {
	return p.newAnswer(marketplace.RequestApproved, &cobra.Command{
		Use:   "approve REQUEST",
		Short: "Let a request's user or group install the API",
		Long: `This command makes a ClusterRoleBinding with your own credentials, and tells the tenant.

The right to bind belongs to a user or a group, and not to a workspace. So the subject can then install the API in
every workspace in which they may create APIBindings.`,
	})
}

func (p *providerCommands) newDeny() *cobra.Command {
	return p.newAnswer(marketplace.RequestDenied, &cobra.Command{
		Use:   "deny REQUEST",
		Short: "Deny a request for access",
		Long:  "A denial also answers the same request if the tenant repeats it within a day. You can still approve it later.",
	})
}

func (p *providerCommands) newRevoke() *cobra.Command {
	return p.newAnswer(marketplace.RequestRevoked, &cobra.Command{
		Use:   "revoke REQUEST",
		Short: "Revoke an approval",
		Long:  "This command deletes the approval's ClusterRoleBinding, and tells the tenant. Workspaces that have installed the API keep it.",
	})
}

func (p *providerCommands) newAnswer(decision marketplace.RequestPhase, cmd *cobra.Command) *cobra.Command {
	cmd.Args = oneArg("REQUEST, as `souk provider requests` names it")
	cmd.ValidArgsFunction = completing(func(ctx context.Context, args []string, offer func(word, description string)) {
		if c, err := p.connect(); err == nil && len(args) == 0 {
			requests, _ := c.Requests(ctx)
			for _, r := range requests {
				offer(r.Name, r.Spec.Workspace)
			}
		}
	})
	flags := addChangeFlags(cmd)
	message := cmd.Flags().StringP("message", "m", "", "A message for the tenant.")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := p.connect()
		if err != nil {
			return err
		}
		r, err := c.Request(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		if err := c.CheckAnswer(cmd.Context(), r, decision, *message); err != nil {
			return err
		}
		explainAnswer(cmd.OutOrStdout(), r, decision)
		if ok, err := flags.agreed(cmd, strings.ToUpper(cmd.Name()[:1])+cmd.Name()[1:]+" it?"); !ok {
			return err
		}
		ctx, cancel := withTimeout(cmd.Context(), flags.timeout)
		defer cancel()
		err = c.Answer(ctx, r, decision, *message)
		if err == nil {
			say(cmd.OutOrStdout(), "%s %s.", decision, r.Name)
		}
		return err
	}
	return cmd
}

func explainAnswer(out io.Writer, r *provider.Request, decision marketplace.RequestPhase) {
	subject := describeSubject(r.Spec.Subject)
	say(out, "The workspace %s asks that %s may install %s.", r.Spec.Workspace, subject, r.Spec.APIExportName)
	say(out, "Its reason: %s", r.Spec.Reason)
	if decision == marketplace.RequestApproved {
		say(out, "The ClusterRoleBinding %s lets %s install it in every workspace in which they may create APIBindings, and not only in that one.", r.GrantName(), subject)
		say(out, "The workspace's path is confirmed. That the %s belongs to it is the tenant's own word.", strings.ToLower(r.Spec.Subject.Kind))
		return
	}
	if decision == marketplace.RequestRevoked {
		say(out, "Revoking stops new installations. Workspaces that have installed it keep it; `souk provider consumers %s` lists them.", r.Spec.APIExportName)
	}
	sayList(out, "These ClusterRoleBindings go on letting them install it:", r.AlsoBy)
}

func describeSubject(subject marketplace.Subject) string {
	if subject.Kind == rbacv1.GroupKind {
		return fmt.Sprintf("every member of the group %q", subject.Name)
	}
	return fmt.Sprintf("the user %q", subject.Name)
}
