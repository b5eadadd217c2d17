package cli

import (
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/souk-project/souk/internal/core/access"
	"github.com/souk-project/souk/internal/core/catalog"
)

func (p *providerCommands) newConsumers() *cobra.Command {
	return &cobra.Command{
		Use:   "consumers NAME",
		Short: "List the workspaces that have installed an API",
		Long: `Lists each APIBinding to the export, with its phase and the permission claims that it has not accepted.

A workspace is named by its logical cluster, which is how your controller sees it, and which its admin cannot change.`,
		Example:           "  souk provider consumers queues.example.com",
		Args:              oneExport,
		ValidArgsFunction: p.completeExports(),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := p.connect()
			if err != nil {
				return err
			}
			export, err := c.Find(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			bindings, err := c.Consumers(cmd.Context(), export)
			if err != nil {
				return err
			}
			if len(bindings) == 0 {
				say(cmd.ErrOrStderr(), "No workspace has installed %s.", export.Name)
				return nil
			}
			terms, err := c.Terms(cmd.Context(), export.Name)
			if err != nil {
				return err
			}
			rows := [][]string{{"CLUSTER", "BINDING", "PHASE", "REASON", "NOT ACCEPTED", "AGE"}}
			for _, binding := range bindings {
				status, open := catalog.StatusOfBinding(binding), access.Unaccepted(export.Spec.PermissionClaims, binding, terms...)
				rows = append(rows, []string{
					binding.Cluster.String(), binding.Name, string(status.Phase), status.Reason,
					strings.ReplaceAll(access.Names(open), " ", ""), duration.HumanDuration(time.Since(binding.Created)),
				})
			}
			return printRows(cmd.OutOrStdout(), rows)
		},
	}
}
