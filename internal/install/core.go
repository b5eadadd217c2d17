// Package install applies Souk's built-in manifests to a kcp. Every step is
// safe to repeat, and none deletes anything.
package install

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	"github.com/kcp-dev/sdk/apis/tenancy"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/config"
)

// Defaults of a first installation.
const (
	DefaultPlatform      = "root:platform-mesh-system"
	DefaultProviderGroup = "souk:providers"
)

// coreWorkspace is the child of the platform workspace that holds the core.
const coreWorkspace = "core"

// The core's binaries, each of which has a service account of its name.
const (
	MarketplaceController       = "marketplace-controller-manager"
	MarketplaceVirtualWorkspace = "marketplace-virtual-workspace"
)

// Options say where and how to install.
type Options struct {
	// Platform is the operator's workspace. Each module goes into a child of it.
	Platform logicalcluster.Path
	// Roots are added to the workspaces below which paths are confirmed.
	Roots []logicalcluster.Path
	// ProviderGroups may publish. If empty, those of an earlier run stay.
	ProviderGroups []string
	// KubeconfigDir gets a file <binary>.kubeconfig for each binary.
	KubeconfigDir string
	// KCPURL replaces the installer's own address of kcp in those files.
	KCPURL string
	// WebhookURL is where kcp reaches a module's admission webhooks. If empty, that of an earlier run stays.
	WebhookURL string
	// Progress is told of each step as it begins.
	Progress func(format string, args ...any)
}

func (o Options) validate() error {
	errs := []error{checkPath("--platform-workspace", o.Platform), checkURL("--kcp-url", o.KCPURL), checkURL("--webhook-url", o.WebhookURL)}
	for _, root := range o.Roots {
		errs = append(errs, checkPath("--root", root))
	}
	for _, group := range o.ProviderGroups {
		if strings.TrimSpace(group) == "" {
			errs = append(errs, errors.New("--provider-group: must not be empty"))
		}
	}
	return errors.Join(errs...)
}

func checkPath(flag string, path logicalcluster.Path) error {
	if !path.IsValid() || !strings.HasPrefix(path.String()+":", "root:") {
		return fmt.Errorf("%s: %q is not a workspace's full path, such as root:orgs", flag, path)
	}
	return nil
}

// coreValues are what the core's manifests can refer to.
type coreValues struct {
	Platform, Core  logicalcluster.Path
	TenancyIdentity string
	ProviderGroups  []string
}

// Core installs or upgrades the core, with an admin's credentials.
func Core(ctx context.Context, admin *rest.Config, opts Options) error {
	if err := opts.validate(); err != nil {
		return err
	}
	root, err := Root(admin)
	if err != nil {
		return err
	}
	tenancyExport, err := root.Export(ctx, tenancy.GroupName)
	if err != nil {
		return fmt.Errorf("installing takes the credentials of kcp's admin: %w", err)
	}
	values := coreValues{Platform: opts.Platform, Core: opts.Platform.Join(coreWorkspace), TenancyIdentity: tenancyExport.Status.IdentityHash}

	opts.Progress("Applying the APIs, roles and accounts in %s", values.Core)
	core, err := root.Ensure(ctx, values.Core, Universal)
	if err != nil {
		return err
	}
	if values.ProviderGroups, err = providerGroups(ctx, core, opts.ProviderGroups); err != nil {
		return err
	}
	if err := core.applySchemas(ctx, "core"); err != nil {
		return err
	}
	if err := core.applyFiles(ctx, "core", values, "accounts.yaml", "consumers.yaml", "exports.yaml"); err != nil {
		return err
	}
	if err := core.ensureSlices(ctx, marketplace.TenantExportName, marketplace.ProviderExportName); err != nil {
		return err
	}

	opts.Progress("Applying the workspace types tenant and provider in %s; providers are in group %s", values.Platform, strings.Join(values.ProviderGroups, ", "))
	platform, err := root.At(values.Platform)
	if err != nil {
		return err
	}
	if err := platform.applyFiles(ctx, "core", values, "platform.yaml"); err != nil {
		return err
	}
	if err := bindRoots(ctx, core, opts); err != nil {
		return err
	}
	for _, binary := range []string{MarketplaceController, MarketplaceVirtualWorkspace} {
		if err := core.writeKubeconfig(ctx, opts, binary, binary); err != nil {
			return err
		}
	}
	return nil
}

// providerGroups returns the wanted groups, or else those already in force.
func providerGroups(ctx context.Context, core *Workspace, wanted []string) ([]string, error) {
	if len(wanted) > 0 {
		return wanted, nil
	}
	var binding rbacv1.ClusterRoleBinding
	if err := core.Get(ctx, client.ObjectKey{Name: "souk:provider"}, &binding); err != nil {
		return []string{DefaultProviderGroup}, client.IgnoreNotFound(err)
	}
	var groups []string
	for _, subject := range binding.Subjects {
		if subject.Kind == rbacv1.GroupKind {
			groups = append(groups, subject.Name)
		}
	}
	return groups, nil
}

// applySchemas creates a module's current schemas. Earlier ones stay, as
// bindings refer to them until kcp has moved each on.
func (w *Workspace) applySchemas(ctx context.Context, module string) error {
	schemas, err := config.Schemas(module)
	if err != nil {
		return err
	}
	for _, schema := range schemas {
		if err := w.createIfMissing(ctx, schema); err != nil {
			return err
		}
	}
	return nil
}

func (w *Workspace) applyFiles(ctx context.Context, module string, values any, files ...string) error {
	for _, file := range files {
		objects, err := render(module, file, values)
		if err != nil {
			return fmt.Errorf("read the manifest %s: %w", file, err)
		}
		if err := w.ApplyAll(ctx, objects...); err != nil {
			return err
		}
	}
	return nil
}

// ensureSlices gives each export an endpoint slice of its name. Only newer kcp versions do so themselves.
func (w *Workspace) ensureSlices(ctx context.Context, exports ...string) error {
	for _, name := range exports {
		if _, err := w.Export(ctx, name); err != nil {
			return err
		}
		err := w.createIfMissing(ctx, &apisv1alpha1.APIExportEndpointSlice{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:       apisv1alpha1.APIExportEndpointSliceSpec{APIExport: apisv1alpha1.ExportBindingReference{Name: name}},
		})
		if err != nil {
			return err
		}
	}
	return nil
}
