package navigation

import (
	"errors"

	"github.com/spf13/pflag"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/kcpapi"
)

func init() {
	kcpapi.Register(ui.AddToScheme, ui.GroupVersion, "ContentConfiguration")
}

// Options are the flags on which the controller and the virtual workspace must agree.
type Options struct {
	Slice    string
	Entities Entities
}

// AddFlags binds the options to flags.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Slice, "ui-endpoint-slice", ui.ExportName, "APIExportEndpointSlice of the export that serves ContentConfigurations.")
	flags.StringVar(&o.Entities.Organization, "main-entity-name", DefaultEntities.Organization, "Value of the entity label on content for organizations.")
	flags.StringVar(&o.Entities.Account, "account-entity-name", DefaultEntities.Account, "Value of the entity label on content for all other workspaces.")
}

// Validate refuses entities that would match content without the label.
func (o *Options) Validate() error {
	if o.Entities.Organization == "" || o.Entities.Account == "" {
		return errors.New("--main-entity-name and --account-entity-name: neither may be empty")
	}
	return nil
}
