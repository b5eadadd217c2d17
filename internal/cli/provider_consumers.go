package cli

import (
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/souk-project/souk/internal/core/access"
)

func (p *providerCommands) newConsumers() *cobra.Command {
	return &cobra.Command{
		Use:   "consumers NAME",
		Short: "List the workspaces that have installed an API",
		Long: `This command lists each APIBinding to the export, with its phase and the permission claims that it has not accepted.

A workspace is named by its logical cluster, which is how your controller sees it, and which its admin cannot change.
Its path is confirmed if it has asked for access. Otherwise the workspace has declared the path itself, which then starts with "unconfirmed:".`,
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
			shards, err := c.Shards(cmd.Context())
			if err != nil {
				return err
			}
			consumers, err := c.Consumers(cmd.Context(), export, shards)
			if err != nil {
				return err
			}
			if len(consumers) == 0 {
				say(cmd.ErrOrStderr(), "No workspace has installed %s.", export.Name)
				return nil
			}
			rows := [][]string{{"CLUSTER", "BINDING", "PHASE", "REASON", "NOT ACCEPTED", "AGE", "WORKSPACE"}}
			for _, b := range consumers {
				if !b.Confirmed && b.Workspace != "" {
					b.Workspace = "unconfirmed:" + clip(b.Workspace, 2*reasonWidth)
				}
				rows = append(rows, []string{
					b.Cluster.String(), b.Binding, string(b.Phase), b.Reason,
					strings.ReplaceAll(access.Names(b.Unaccepted), " ", ""), duration.HumanDuration(time.Since(b.Created)), b.Workspace,
				})
			}
			return printRows(cmd.OutOrStdout(), rows)
		},
	}
}
