// Package app is the flags and the wiring of plugin-controller-manager.
package app

import (
	"context"
	"os"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/souk-project/souk/controllers/plugins"
	"github.com/souk-project/souk/internal/kit/service"
	"github.com/souk-project/souk/internal/plugins/sandbox"
)

// Main runs the command in os.Args.
func Main() {
	job := &cobra.Command{
		Use: "job", Short: "Do the Helm job on standard input. The controller runs this.", Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return sandbox.Serve(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
	var opts plugins.Options
	service.Service{
		Name:    "plugin-controller-manager",
		Short:   "Keeps a Helm release for each AdminPlugin on the runtime cluster, and for each Plugin on its tenant's cluster.",
		Elects:  true,
		Options: []service.Options{&opts},
		Setup: func(ctx context.Context, mgr manager.Manager) error {
			self, err := os.Executable()
			if err != nil {
				return err
			}
			return plugins.Add(ctx, mgr, &opts, sandbox.NewRunner(self, job.Name()))
		},
		Commands: []*cobra.Command{job},
	}.Main()
}
