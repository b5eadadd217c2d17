package navigation

import (
	"context"
	"errors"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/kit/fleet"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/platformmesh/unsplit"
)

func init() {
	kcpapi.Register(ui.AddToScheme, ui.GroupVersion, "ContentConfiguration")
}

// Workspace is the child of the platform workspace that holds the module.
const Workspace = "ui"

// Options are the flags on which the controller and the virtual workspace must agree.
type Options struct {
	Slice    string
	Entities Entities
	Unsplit  unsplit.Options
}

// AddFlags binds the options to flags.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Slice, "ui-endpoint-slice", ui.ExportName, "APIExportEndpointSlice of the export that serves ContentConfigurations.")
	flags.StringVar(&o.Entities.Organization, "main-entity-name", DefaultEntities.Organization, "Value of the entity label on content for organizations.")
	flags.StringVar(&o.Entities.Account, "account-entity-name", DefaultEntities.Account, "Value of the entity label on content for all other workspaces.")
	o.Unsplit.AddFlags(flags)
}

// Validate refuses entities that would match content without the label.
func (o *Options) Validate() error {
	if o.Entities.Organization == "" || o.Entities.Account == "" {
		return errors.New("--main-entity-name and --account-entity-name: neither may be empty")
	}
	return nil
}

// Authors says where content comes from.
type Authors struct {
	// Sources has Souk's export, and then that of any unsplit platform. kcp lets a workspace have the kind from only one.
	Sources  []fleet.Source
	Unsplit  *unsplit.Platform
	Platform logicalcluster.Name
}

// Authors takes the service's own credentials.
func (o *Options) Authors(ctx context.Context, own *rest.Config) (a Authors, err error) {
	if a.Unsplit, err = o.Unsplit.Open(own); err != nil {
		return a, err
	}
	a.Sources = a.Unsplit.Behind(fleet.Source{Config: own, Slice: o.Slice}, Workspace)
	a.Platform, err = a.Unsplit.PlatformOf(ctx, own)
	return a, err
}
