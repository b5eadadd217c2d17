package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/souk-project/souk/config"
	"github.com/souk-project/souk/internal/plugins/pluginclient"
)

// pluginCommands hold what all plugins commands share.
type pluginCommands struct {
	kubeconfig kubeconfig
	namespace  string
}

func newPlugins() *cobra.Command {
	cmd := group("plugins", "Find, install and uninstall Helm charts, on the platform or on your own clusters",
		`These commands work in the workspace that your kubeconfig points at, with your own credentials.

The platform's definitions run on the platform, and your own on your Clusters. Where
two objects share a NAME, put the kind before it, as in plugindefinition/alerts.`)
	p := &pluginCommands{kubeconfig: addKubeconfigFlags(cmd)}
	cmd.PersistentFlags().StringVarP(&p.namespace, "namespace", "n", "", "Namespace of your own definitions, Clusters, Plugins and Secrets. Defaults to the context's.")
	roles := &cobra.Command{
		Use:     "roles",
		Short:   "Print the ClusterRoles souk:plugins:editor and souk:plugins:admin",
		Example: "  souk plugins roles | kubectl apply -f -",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			text, err := config.Files.ReadFile("kcp/plugins/roles.yaml")
			if err == nil {
				_, err = cmd.OutOrStdout().Write(text)
			}
			return err
		},
	}
	cmd.AddCommand(p.newList(), p.newShow(), p.newInstall(), p.newUninstall(), roles)
	return cmd
}

func (p *pluginCommands) read(ctx context.Context) (*pluginclient.Inventory, error) {
	server, err := p.kubeconfig.load()
	if err != nil {
		return nil, err
	}
	namespace, _, err := p.kubeconfig.ToRawKubeConfigLoader().Namespace()
	if err != nil {
		return nil, err
	}
	return pluginclient.Read(ctx, server, cmp.Or(p.namespace, namespace))
}

// complete offers the names of definitions, of instances, or of both.
func (p *pluginCommands) complete(definitions, instances bool) cobra.CompletionFunc {
	return completing(func(ctx context.Context, args []string, offer func(word, description string)) {
		inventory, err := p.read(ctx)
		if err != nil || len(args) > 0 {
			return
		}
		for i := 0; definitions && i < len(inventory.Definitions); i++ {
			offer(inventory.Definitions[i].GetName(), "")
		}
		for i := 0; instances && i < len(inventory.Instances); i++ {
			offer(inventory.Instances[i].GetName(), "")
		}
	})
}
