package service

import (
	"context"
	"log/slog"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// Predecessor is a service that a binary can stand in for.
type Predecessor struct {
	// Adapt adds subcommands that run the root's RunE.
	Adapt func(root *cobra.Command)
	// Lease is its leader's, in its pod's namespace.
	Lease string
}

// elect takes the predecessor's own lease, so that the two never work at once while a Deployment rolls over.
func (p Predecessor) elect(opts *manager.Options) {
	if !opts.LeaderElection {
		return
	}
	config, err := rest.InClusterConfig()
	if err != nil {
		slog.Warn("No leader is elected outside a pod, so run only one replica", "lease", p.Lease)
	}
	opts.LeaderElection, opts.LeaderElectionConfig, opts.LeaderElectionID, opts.LeaderElectionNamespace = err == nil, config, p.Lease, ""
}

type onStartKey struct{}

// OnStart has a command that is about to run call f, once its logs are set up.
func OnStart(cmd *cobra.Command, f func()) {
	cmd.SetContext(context.WithValue(cmd.Context(), onStartKey{}, f))
}
