// Package app is the flags and the wiring of content-configuration-virtual-workspace.
package app

import (
	"context"

	"github.com/kcp-dev/logicalcluster/v3"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/feed"
	"github.com/souk-project/souk/internal/kit/fleet"
	"github.com/souk-project/souk/internal/kit/service"
	"github.com/souk-project/souk/internal/platformmesh/legacy"
	"github.com/souk-project/souk/internal/platformmesh/unsplit"
	"github.com/souk-project/souk/internal/ui/authors"
	"github.com/souk-project/souk/virtualworkspaces/contentconfig"
)

type options struct {
	workspace contentconfig.Options
	unsplit   unsplit.Options
}

func (o *options) setup(ctx context.Context, mgr manager.Manager) error {
	own := mgr.GetConfig()
	old, err := o.unsplit.Open(own)
	if err != nil {
		return err
	}
	from := authors.Exports{Sources: old.Behind(fleet.Source{Config: own, Slice: o.workspace.Authors.Slice}, authors.Workspace)}
	if from.Platform, err = old.PlatformOf(ctx, own); err != nil {
		return err
	}
	tenants := feed.Config{TenantSlice: o.workspace.TenantSlice}
	if old.IsInPlace() {
		// It also serves the marketplace, as the front-proxy sends both paths to the one service that it replaces.
		tenants.Platform, tenants.ProviderSlice = from.Platform, marketplace.ProviderExportName
	} else {
		tenants.Core, err = service.LoadCoreConfig(o.workspace.CoreKubeconfig)
		if err != nil {
			return err
		}
	}
	return contentconfig.Add(mgr, o.workspace, from, old.Extend(tenants, logicalcluster.NewPath(o.workspace.Organizations)))
}

// Main runs the command in os.Args.
func Main() {
	var opts options
	service.Service{
		Name:        "content-configuration-virtual-workspace",
		Short:       "Serves the ContentConfigurations that each workspace gets, from memory.",
		Options:     []service.Options{&opts.workspace, &opts.unsplit},
		Setup:       opts.setup,
		Predecessor: legacy.VirtualWorkspaces(&opts.unsplit),
	}.Main()
}
