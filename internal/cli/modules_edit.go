package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/souk-project/souk/internal/core/moduleclient"
)

func (o *operator) newEnable() *cobra.Command {
	return o.editing(&cobra.Command{
		Use:               "enable MODULE",
		Short:             "Switch a module on",
		Example:           "  souk modules enable terminal",
		Args:              oneModule,
		ValidArgsFunction: o.complete(false),
	}, func([]string) moduleclient.Change { return moduleclient.Switch(new(true)) })
}

func (o *operator) newDisable() *cobra.Command {
	return o.editing(&cobra.Command{
		Use:   "disable MODULE",
		Short: "Switch a module off",
		Long: `This command removes the module's workload and offerings, and ends what it was running for tenants.
Its settings, its exports and tenants' stored objects stay.`,
		Args:              oneModule,
		ValidArgsFunction: o.complete(false),
	}, func([]string) moduleclient.Change { return moduleclient.Switch(new(false)) })
}

func (o *operator) newSet() *cobra.Command {
	var unset []string
	cmd := o.editing(&cobra.Command{
		Use:   "set MODULE KEY=VALUE...",
		Short: "Change a module's settings",
		Long: `This command changes the named settings, all or none, and leaves the others. "souk modules explain" lists the keys.
A list is its items between commas, or JSON. An object is JSON.`,
		Example: `  souk modules set terminal allowOnline=true limits.perUser=3
  souk modules set terminal --unset allowOnline`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || len(args)+len(unset) < 2 {
				return fmt.Errorf("give a MODULE, and KEY=VALUE or --unset KEY; see `%s --help`", cmd.CommandPath())
			}
			return nil
		},
		ValidArgsFunction: o.complete(true),
	}, func(pairs []string) moduleclient.Change { return moduleclient.Set(pairs, unset) })
	cmd.Flags().StringSliceVar(&unset, "unset", nil, "Keys to reset to their defaults.")
	return cmd
}

// editing makes a command change the settings of the module in its first argument, and wait for the result.
func (o *operator) editing(cmd *cobra.Command, change func(rest []string) moduleclient.Change) *cobra.Command {
	var (
		wait    bool
		timeout time.Duration
	)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		store, err := o.connect()
		if err != nil {
			return err
		}
		ctx, cancel := withTimeout(cmd.Context(), timeout)
		defer cancel()
		settings, err := store.Edit(ctx, args[0], change(args[1:]))
		if err != nil {
			return err
		}
		if !wait {
			say(cmd.OutOrStdout(), "%s: stored. `souk modules list` shows when it is in force.", settings.Name)
			return nil
		}
		message, err := store.AwaitReady(ctx, settings, func(message string) { say(cmd.ErrOrStderr(), "%s: %s", settings.Name, message) })
		if err == nil {
			say(cmd.OutOrStdout(), "%s: %s", settings.Name, message)
		}
		return err
	}
	cmd.Flags().BoolVar(&wait, "wait", true, "Wait until the change is in force.")
	cmd.Flags().DurationVar(&timeout, "timeout", 5*time.Minute, "How long to wait, or 0 for no limit.")
	return cmd
}
