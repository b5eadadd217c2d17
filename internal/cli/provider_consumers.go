package cli

import (
	"cmp"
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

A workspace is named by its logical cluster, which is how your controller sees it, and which its admin cannot change.
Its path is confirmed if it has asked for access. Otherwise the path is its own word, and is marked so.`,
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
			terms, termsErr := c.Terms(cmd.Context(), export.Name)
			paths, err := c.ConfirmedPaths(cmd.Context())
			if err := cmp.Or(termsErr, err); err != nil {
				return err
			}
			rows := [][]string{{"CLUSTER", "BINDING", "PHASE", "REASON", "NOT ACCEPTED", "AGE", "WORKSPACE"}}
			for _, b := range bindings {
				status, open, path := catalog.StatusOfBinding(b.Binding), access.Unaccepted(export.Spec.PermissionClaims, b.Binding, terms...), paths[b.Cluster.String()]
				if path == "" && b.PathHint != "" {
					path = "unconfirmed:" + clip(b.PathHint, 2*reasonWidth)
				}
				rows = append(rows, []string{
					b.Cluster.String(), b.Name, string(status.Phase), status.Reason,
					strings.ReplaceAll(access.Names(open), " ", ""), duration.HumanDuration(time.Since(b.Created)), path,
				})
			}
			return printRows(cmd.OutOrStdout(), rows)
		},
	}
}
