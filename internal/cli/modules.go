package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/spf13/cobra"

	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/core/moduleclient"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// operator holds what all module commands share.
type operator struct {
	kubeconfig kubeconfig
	platform   string
}

func newModules() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "modules",
		Short: "Switch the platform's modules on and off, and configure them",
		Long: `Works on the ModuleSettings in the platform workspace, with your own credentials,
whichever workspace your kubeconfig points at. Applying those objects with kubectl does the same.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	o := &operator{kubeconfig: addKubeconfigFlags(cmd)}
	cmd.PersistentFlags().StringVar(&o.platform, "platform-workspace", install.DefaultPlatform, "The operator's workspace.")
	cmd.AddCommand(o.newList(), o.newEnable(), o.newDisable(), o.newSet(), o.newExplain(), o.newMigrate())
	return cmd
}

func (o *operator) connect() (moduleclient.Client, error) {
	platform := logicalcluster.NewPath(o.platform)
	if err := install.CheckPath("--platform-workspace", platform); err != nil {
		return moduleclient.Client{}, err
	}
	config, err := o.kubeconfig.load()
	if err != nil {
		return moduleclient.Client{}, err
	}
	c, err := kcpclient.New(kcpclient.InWorkspace(config, platform))
	return moduleclient.Client{Client: c}, err
}

func oneModule(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("give one MODULE; see `%s list`", cmd.Parent().CommandPath())
	}
	return nil
}

// complete offers modules, and after the first argument that module's settings.
func (o *operator) complete(withKeys bool) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) (offers []cobra.Completion, _ cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), 5*time.Second)
		defer cancel()
		offer := func(word, description string) {
			if strings.HasPrefix(word, prefix) {
				offers = append(offers, cobra.CompletionWithDesc(word, clip(line(description), titleWidth)))
			}
		}
		switch store, err := o.connect(); {
		case err != nil:
		case len(args) == 0:
			p, _ := store.Read(ctx)
			for name, d := range p.Definitions {
				offer(name, d.Spec.Description)
			}
		case withKeys:
			if d, err := store.Definition(ctx, args[0]); err == nil {
				for _, setting := range d.Settings() {
					offer(setting.Key+"=", setting.Schema.Description)
				}
			}
			return offers, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
		}
		return offers, cobra.ShellCompDirectiveNoFileComp
	}
}
