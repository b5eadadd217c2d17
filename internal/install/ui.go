package install

import (
	"context"

	"k8s.io/client-go/rest"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/kcpapi"
	"github.com/souk-project/souk/internal/navigation"
)

// The UI module's binaries, each of which has a service account of its name.
const (
	ContentController       = "content-configuration-controller-manager"
	ContentVirtualWorkspace = "content-configuration-virtual-workspace"
)

// UI installs or upgrades the UI module, with an admin's credentials. It touches no tenant's workspace.
func UI(ctx context.Context, admin *rest.Config, opts Options) error {
	m, err := beginModule(ctx, admin, opts, "ui")
	if err != nil {
		return err
	}
	if err := m.publish(ctx, ui.ExportName); err != nil {
		return err
	}
	if err := bindPlatform(ctx, m.home, opts); err != nil {
		return err
	}
	return m.writeKubeconfigs(ctx, tenantReader{Account: ContentVirtualWorkspace, ReviewsAccess: true}, ContentController)
}

// bindPlatform lets the platform workspace hold the content that is for everyone, and records which cluster it is.
func bindPlatform(ctx context.Context, home *Workspace, opts Options) error {
	opts.Progress("Binding %s in %s", ui.ExportName, opts.Platform)
	export, err := home.Export(ctx, ui.ExportName)
	if err != nil {
		return err
	}
	platform, err := home.At(opts.Platform)
	if err != nil {
		return err
	}
	if err := platform.Bind(ctx, home.Path, export); err != nil {
		return err
	}
	cluster, err := kcpapi.Route(ctx, home.Config, opts.Platform)
	if err != nil {
		return err
	}
	return home.createIfMissing(ctx, navigation.PlatformConfigMap(cluster))
}
