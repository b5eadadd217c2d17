package install

import (
	"context"
	"fmt"

	"k8s.io/client-go/rest"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/kcpapi"
	"github.com/souk-project/souk/internal/navigation"
)

// UIWorkspace is the child of the platform workspace that holds the UI module.
const UIWorkspace = "ui"

// The UI module's binaries, each of which has a service account of its name.
const (
	ContentController       = "content-configuration-controller-manager"
	ContentVirtualWorkspace = "content-configuration-virtual-workspace"
	// ContentCoreKubeconfig names the virtual workspace's second kubeconfig, for its account in the core workspace.
	ContentCoreKubeconfig = ContentVirtualWorkspace + "-core"
)

// UI installs or upgrades the UI module, with an admin's credentials. It touches no tenant's workspace.
func UI(ctx context.Context, admin *rest.Config, opts Options) error {
	if err := opts.validate(); err != nil {
		return err
	}
	root, err := Root(admin)
	if err != nil {
		return err
	}
	core, err := root.At(opts.Platform.Join(coreWorkspace))
	if err != nil {
		return err
	}
	providerExport, err := core.Export(ctx, marketplace.ProviderExportName)
	if err != nil {
		return fmt.Errorf("the UI module needs the core, and the credentials of kcp's admin; run `souk install` first, with the same --platform-workspace: %w", err)
	}

	opts.Progress("Applying the API, roles and accounts in %s", opts.Platform.Join(UIWorkspace))
	home, err := root.Ensure(ctx, opts.Platform.Join(UIWorkspace), Universal)
	if err != nil {
		return err
	}
	for _, step := range []func() error{
		func() error { return home.applySchemas(ctx, "ui") },
		func() error {
			return home.applyFiles(ctx, "ui", nil, "accounts.yaml", "consumers.yaml", "exports.yaml")
		},
		func() error { return home.ensureSlices(ctx, ui.ExportName) },
		func() error { return core.applyFiles(ctx, "ui", nil, "core.yaml") },
		func() error { return bindPlatform(ctx, home, opts) },
		func() error { return home.Bind(ctx, core.Path, providerExport) },
		func() error { return home.applyFiles(ctx, "ui", nil, "offering.yaml") },
		func() error { return home.writeKubeconfig(ctx, opts, ContentController, ContentController) },
		func() error { return home.writeKubeconfig(ctx, opts, ContentVirtualWorkspace, ContentVirtualWorkspace) },
		func() error { return core.writeKubeconfig(ctx, opts, ContentCoreKubeconfig, ContentVirtualWorkspace) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// bindPlatform lets the platform workspace hold the content that is for everyone, and records which cluster it is.
func bindPlatform(ctx context.Context, home *Workspace, opts Options) error {
	opts.Progress("Binding %s in %s, and offering it on the marketplace", ui.ExportName, opts.Platform)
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
