package cli

import "github.com/spf13/cobra"

// platformCommands holds what all of the operator's commands share.
type platformCommands struct {
	kubeconfig kubeconfig
}

func newPlatform() *cobra.Command {
	cmd := group("platform", "Make organizations and providers, suspend a provider, and see who uses what", "These commands need the credentials of kcp's admin.")
	p := &platformCommands{addKubeconfigFlags(cmd)}
	create := group("create", "Make an organization or a provider's workspace, with its admins", "")
	create.AddCommand(p.newCreate(organizations), p.newCreate(providers))
	cmd.AddCommand(create, p.newSuspend(), p.newResume(), p.newUsage())
	return cmd
}
