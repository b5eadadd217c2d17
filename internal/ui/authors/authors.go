// Package authors says how the UI module's binaries reach the workspaces that hold ContentConfigurations.
package authors

import (
	"errors"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/spf13/pflag"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/kit/budget"
	"github.com/souk-project/souk/internal/kit/fleet"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/ui/navigation"
)

// Kinds are those of the UI API.
var Kinds = kcpclient.Group{Version: ui.GroupVersion, AddToScheme: ui.AddToScheme, ClusterScoped: []string{"ContentConfiguration"}}

// Scheme has those kinds, and the core's.
var Scheme = kcpclient.Core.With(Kinds)

// Workspace is the child of the platform workspace that holds the module.
const Workspace = "ui"

// Options are the flags on which the controller and the virtual workspace must agree.
type Options struct {
	Slice    string
	Entities navigation.Entities
	// Budget holds for each workspace's ContentConfigurations.
	Budget budget.Limit
}

// AddFlags binds the options to flags.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	o.Budget = budget.Limit{Count: 10_000, Size: 16 << 20}
	flags.Var(&o.Budget.Count, "max-contents", "ContentConfigurations that one workspace may have served. Beyond that, the newest are not.")
	flags.Var(&o.Budget.Size, "max-contents-size", "Size that one workspace's ContentConfigurations may have together, with their results.")
	flags.StringVar(&o.Slice, "ui-endpoint-slice", ui.ExportName, "APIExportEndpointSlice of the export that serves ContentConfigurations.")
	flags.StringVar(&o.Entities.Organization, "main-entity-name", navigation.DefaultEntities.Organization, "Value of the entity label on content for organizations.")
	flags.StringVar(&o.Entities.Account, "account-entity-name", navigation.DefaultEntities.Account, "Value of the entity label on content for all other workspaces.")
}

// Validate refuses entities that would match content without the label.
func (o *Options) Validate() error {
	if o.Entities.Organization == "" || o.Entities.Account == "" {
		return errors.New("--main-entity-name and --account-entity-name: neither may be empty")
	}
	return nil
}

// Exports are those that serve ContentConfigurations.
type Exports struct {
	// Sources are one export, or a preferred one and its fallback. kcp lets a workspace have the kind from only one of them.
	Sources []fleet.Source
	// ClaimsSecrets says that the first source shows the Secrets that content may be fetched with.
	ClaimsSecrets bool
	// Platform is the workspace whose content is for everyone.
	Platform logicalcluster.Name
}
