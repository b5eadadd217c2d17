package cli

import (
	"context"
	"fmt"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/spf13/cobra"

	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/core/module"
	"github.com/souk-project/souk/internal/core/moduleclient"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// operator holds what all module commands share.
type operator struct {
	kubeconfig kubeconfig
	platform   string
}

func newModules() *cobra.Command {
	cmd := group("modules", "Switch the platform's modules on and off, and configure them",
		`These commands work on the ModuleSettings in the platform workspace, with your own credentials,
whichever workspace your kubeconfig points at. Applying those objects with kubectl does the same.`)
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

func (o *operator) read(ctx context.Context) (module.Platform, error) {
	store, err := o.connect()
	if err != nil {
		return module.Platform{}, err
	}
	return store.Read(ctx)
}

func oneModule(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("give one MODULE; see `%s list`", cmd.Parent().CommandPath())
	}
	return nil
}

// complete offers modules, and after the first argument that module's settings.
func (o *operator) complete(withKeys bool) cobra.CompletionFunc {
	return completing(func(ctx context.Context, args []string, offer func(word, description string)) {
		switch p, err := o.read(ctx); {
		case err != nil:
		case len(args) == 0:
			for name, d := range p.Definitions {
				offer(name, d.Spec.Description)
			}
		case withKeys:
			if d, err := moduleclient.Find(ctx, p.Definitions, args[0]); err == nil {
				for _, setting := range d.Settings() {
					offer(setting.Key+"=", setting.Schema.Description)
				}
			}
		}
	})
}
