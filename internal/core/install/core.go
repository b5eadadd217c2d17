// Package install applies the core to a kcp, and applies and withdraws what a
// ModuleDefinition says. Every step is safe to repeat.
package install

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	"github.com/kcp-dev/sdk/apis/tenancy"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/core/feed"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/core/viewer"
	"github.com/souk-project/souk/internal/kit/budget"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/kit/service"
)

// Defaults of a first installation.
const (
	DefaultPlatform      = paths.DefaultPlatform
	DefaultProviderGroup = "souk:providers"
)

// The core's binaries, each of which has a service account of its name.
const (
	MarketplaceController       = "marketplace-controller-manager"
	MarketplaceVirtualWorkspace = "marketplace-virtual-workspace"
)

// CatalogReader is the account, and the kubeconfig, with which another installation reads this one's catalog.
const CatalogReader = "catalog-reader"

// Options say where and how to install.
type Options struct {
	// Platform is the operator's workspace. Each module goes into a child of it.
	Platform logicalcluster.Path
	// Roots are added to the workspaces below which paths are confirmed.
	Roots []logicalcluster.Path
	// ProviderGroups may publish. If empty, those of an earlier run stay.
	ProviderGroups []string
	// Budget holds for each provider's workspace. For a zero count or size, that of an earlier run stays.
	Budget budget.Limit
	// KubeconfigDir, if set, gets a file <binary>.kubeconfig for each binary.
	KubeconfigDir string
	// KCPURL replaces the installer's own address of kcp in those files.
	KCPURL string
	// WebhookURL is where kcp reaches a module's admission webhooks. It replaces the definition's, also in later runs.
	WebhookURL string
	// Adjust, if set, may change each built-in definition before it is applied.
	Adjust func(*modules.ModuleDefinition)
	// KeepDefinitions leaves each built-in definition that exists as it is.
	KeepDefinitions bool
	// Progress is told of each step as it begins.
	Progress func(message string)
}

// Validate names each option that is wrong.
func (o Options) Validate() error {
	errs := []error{CheckPath("--platform-workspace", o.Platform), CheckURL("--kcp-url", o.KCPURL), CheckURL("--webhook-url", o.WebhookURL)}
	for _, root := range o.Roots {
		errs = append(errs, CheckPath("--root", root))
	}
	for _, group := range o.ProviderGroups {
		if strings.TrimSpace(group) == "" {
			errs = append(errs, errors.New("--provider-group: must not be empty"))
		}
	}
	return errors.Join(errs...)
}

// CheckPath refuses a flag's value that is not a workspace's full path.
func CheckPath(flag string, path logicalcluster.Path) error {
	if !path.IsValid() || !strings.HasPrefix(path.String()+":", "root:") {
		return fmt.Errorf("%s: %q is not a workspace's full path, such as root:orgs", flag, path)
	}
	return nil
}

// coreFiles go into the core workspace. Earlier schemas stay, as bindings refer to them until kcp has moved each on.
var coreFiles = []string{"schemas/*.yaml", "accounts.yaml", "consumers.yaml", "exports.yaml"}

// coreValues are what the core's manifests can refer to.
type coreValues struct {
	Platform, Core logicalcluster.Path
	// Cluster is the platform workspace's.
	Cluster         logicalcluster.Name
	TenancyIdentity string
	ProviderGroups  []string
}

// Core installs or upgrades the core, with an admin's credentials.
func Core(ctx context.Context, admin *rest.Config, opts Options) error {
	if err := opts.Validate(); err != nil {
		return err
	}
	root, err := Root(admin)
	if err != nil {
		return err
	}
	tenancyExport, err := root.Export(ctx, tenancy.GroupName)
	if err != nil {
		return fmt.Errorf("installing needs the credentials of kcp's admin: %w", err)
	}
	values := coreValues{Platform: opts.Platform, Core: opts.Platform.Join(paths.CoreWorkspace), TenancyIdentity: tenancyExport.Status.IdentityHash}

	opts.Progress(fmt.Sprintf("Applying the APIs, roles and accounts in %s", values.Core))
	core, err := root.Ensure(ctx, values.Core, Universal)
	if err != nil {
		return err
	}
	if values.Cluster, err = kcpclient.Route(ctx, admin, values.Platform); err != nil {
		return err
	}
	if values.ProviderGroups, err = providerGroups(ctx, core, opts.ProviderGroups); err != nil {
		return err
	}
	if err := core.applyFiles(ctx, values, coreFiles...); err != nil {
		return err
	}
	if err := core.recordBudget(ctx, opts.Budget); err != nil {
		return err
	}
	if err := core.ensureSlices(ctx, marketplace.TenantExportName, marketplace.ProviderExportName, modules.ExportName, lookup.ExportName); err != nil {
		return err
	}

	opts.Progress(fmt.Sprintf("Applying the workspace types tenant and provider in %s; providers are in group %s", values.Platform, strings.Join(values.ProviderGroups, ", ")))
	platform := root.At(values.Platform)
	if err := platform.applyFiles(ctx, values, "platform.yaml"); err != nil {
		return err
	}
	if err := bindRoots(ctx, core, opts); err != nil {
		return err
	}
	opts.Progress(fmt.Sprintf("Applying the built-in modules' definitions in %s", values.Platform))
	for _, export := range []string{modules.ExportName, lookup.ExportName} {
		if err := platform.bindAt(ctx, core, export); err != nil {
			return err
		}
	}
	if err := applyBuiltIn(ctx, platform, opts, BuiltIn()...); err != nil {
		return err
	}
	if opts.KubeconfigDir != "" {
		files, err := core.CoreKubeconfigs(ctx, opts.KCPURL)
		if err != nil {
			return err
		}
		if err := files.Write(opts.KubeconfigDir, opts.Progress); err != nil {
			return err
		}
	}
	opts.Progress(fmt.Sprintf("Updating the role %s in each workspace that has it", viewer.Role))
	return syncViewers(ctx, root, opts.Progress)
}

// CoreKubeconfigs returns those of the core's accounts, of which w is the workspace.
func (w *Workspace) CoreKubeconfigs(ctx context.Context, kcpURL string) (files Kubeconfigs, err error) {
	files = Kubeconfigs{}
	for _, binary := range []string{MarketplaceController, MarketplaceVirtualWorkspace, CatalogReader} {
		if files[binary], err = w.Kubeconfig(ctx, kcpURL, binary); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// recordBudget writes keys that the manifest does not have, so that applying it again leaves them.
func (w *Workspace) recordBudget(ctx context.Context, limit budget.Limit) error {
	record := service.PlatformRecord()
	_, err := controllerutil.CreateOrPatch(ctx, w, record, func() error {
		if limit.Count > 0 {
			record.Data[feed.BudgetCountKey] = limit.Count.String()
		}
		if limit.Size > 0 {
			record.Data[feed.BudgetSizeKey] = limit.Size.String()
		}
		return nil
	})
	return err
}

func (w *Workspace) applyFiles(ctx context.Context, values coreValues, patterns ...string) error {
	objects, err := render("core", values, patterns...)
	if err != nil {
		return err
	}
	return w.ApplyAll(ctx, objects...)
}

// ensureSlices gives each export an endpoint slice of its name. Only newer kcp versions do so themselves.
func (w *Workspace) ensureSlices(ctx context.Context, exports ...string) error {
	for _, name := range exports {
		if _, err := w.Export(ctx, name); err != nil {
			return err
		}
		err := w.createIfMissing(ctx, &apisv1alpha1.APIExportEndpointSlice{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			// Without the path, kcp v0.32 does not add a shard when a workspace there binds by path.
			Spec: apisv1alpha1.APIExportEndpointSliceSpec{APIExport: apisv1alpha1.ExportBindingReference{Path: w.Path.String(), Name: name}},
		})
		if err != nil {
			return err
		}
	}
	return nil
}
