package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/souk-project/souk/internal/core/provider"
)

// providerCommands holds what all provider commands share.
type providerCommands struct {
	kubeconfig kubeconfig
}

func newProvider() *cobra.Command {
	cmd := group("provider", "Publish an API from its CRDs, and release new versions of it safely",
		"These commands work in the provider's workspace that your kubeconfig points at, with your own credentials.")
	p := &providerCommands{addKubeconfigFlags(cmd)}
	cmd.AddCommand(p.newPublish(), p.newDiff(), p.newConsumers(), p.newKubeconfig(), p.newRequests(), p.newApprove(), p.newDeny(), p.newRevoke())
	return cmd
}

func (p *providerCommands) connect() (*provider.Client, error) {
	config, err := p.kubeconfig.load()
	if err != nil {
		return nil, err
	}
	return provider.Connect(config)
}

var oneExport = oneArg("NAME, of an APIExport or an Offering")

func (p *providerCommands) completeExports() cobra.CompletionFunc {
	return completing(func(ctx context.Context, args []string, offer func(word, description string)) {
		c, err := p.connect()
		if err != nil || len(args) > 0 {
			return
		}
		exports, _ := c.Exports(ctx)
		for _, export := range exports {
			offer(export.Name, "")
		}
	})
}
