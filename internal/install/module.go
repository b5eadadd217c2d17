package install

import (
	"context"
	"fmt"

	"k8s.io/client-go/rest"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
)

// UIWorkspace is the child of the platform workspace that holds the modules ui and terminal.
const UIWorkspace = "ui"

// CoreKubeconfig names the second kubeconfig of a binary that also has an account in the core workspace.
func CoreKubeconfig(binary string) string { return binary + "-core" }

// module is an optional module that is being installed into the UI workspace.
type module struct {
	name       string
	opts       Options
	core, home *Workspace
}

// beginModule makes the UI workspace, as a provider like any other.
func beginModule(ctx context.Context, admin *rest.Config, opts Options, name string) (*module, error) {
	if err := opts.validate(); err != nil {
		return nil, err
	}
	root, err := Root(admin)
	if err != nil {
		return nil, err
	}
	m := &module{name: name, opts: opts}
	if m.core, err = root.At(opts.Platform.Join(coreWorkspace)); err != nil {
		return nil, err
	}
	providerExport, err := m.core.Export(ctx, marketplace.ProviderExportName)
	if err != nil {
		return nil, fmt.Errorf("this module needs the core, and the credentials of kcp's admin; run `souk install` first, with the same --platform-workspace: %w", err)
	}
	opts.Progress("Applying the API, roles and accounts in %s", opts.Platform.Join(UIWorkspace))
	if m.home, err = root.Ensure(ctx, opts.Platform.Join(UIWorkspace), Universal); err != nil {
		return nil, err
	}
	if err := m.home.Bind(ctx, m.core.Path, providerExport); err != nil {
		return nil, err
	}
	return m, m.home.applyFiles(ctx, "ui", nil, "workspace.yaml")
}

// publish applies the module's export and accounts, and offers it on the marketplace.
func (m *module) publish(ctx context.Context, export string) error {
	if err := m.home.applySchemas(ctx, m.name); err != nil {
		return err
	}
	if err := m.home.applyFiles(ctx, m.name, nil, "accounts.yaml", "consumers.yaml", "exports.yaml", "offering.yaml"); err != nil {
		return err
	}
	return m.home.ensureSlices(ctx, export)
}

// tenantReader is a binary's account in the core workspace.
type tenantReader struct {
	Account       string
	ReviewsAccess bool
}

// writeKubeconfigs makes the reader's account, and writes both of its kubeconfigs, and one for each other binary.
func (m *module) writeKubeconfigs(ctx context.Context, reader tenantReader, others ...string) error {
	for _, binary := range append(others, reader.Account) {
		if err := m.home.writeKubeconfig(ctx, m.opts, binary, binary); err != nil {
			return err
		}
	}
	if err := m.core.applyFiles(ctx, "ui", reader, "core.yaml"); err != nil {
		return err
	}
	return m.core.writeKubeconfig(ctx, m.opts, CoreKubeconfig(reader.Account), reader.Account)
}
