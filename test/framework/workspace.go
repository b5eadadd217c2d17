package framework

import (
	"context"
	"fmt"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	tenancyv1alpha1 "github.com/kcp-dev/sdk/apis/tenancy/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/localstack"
)

const CorePath = install.DefaultPlatform + ":core"

// Workspace is one user's access to one workspace.
type Workspace struct {
	*install.Workspace
	Platform *Platform
	Cluster  logicalcluster.Name
}

func Unique(prefix string) string { return prefix + "-" + rand.String(6) }

func NewTenant() *Workspace {
	GinkgoHelper()
	return Shared.NewWorkspace(paths.OrgsRoot.Join(Unique("tenant")), localstack.TenantType, localstack.AcmeAdmin)
}

// NewAccount returns a tenant that is no organization.
func NewAccount() *Workspace {
	GinkgoHelper()
	return Shared.NewWorkspace(localstack.Acme.Join(Unique("account")), localstack.TenantType, localstack.AcmeAdmin)
}

// NewWorkspace makes a workspace for its admin, and deletes it after the spec.
func (p *Platform) NewWorkspace(path logicalcluster.Path, kind tenancyv1alpha1.WorkspaceTypeReference, admin string) *Workspace {
	GinkgoHelper()
	Must(localstack.EnsureOwned(Ctx, p.Root, path, kind, admin))
	DeferCleanup(func(ctx context.Context) error {
		parent, name := path.Split()
		return client.IgnoreNotFound(p.Root.At(parent).Delete(ctx, &tenancyv1alpha1.Workspace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
	})
	w := p.Enter(path, admin)
	Eventually(func() ([]*kcpapi.Binding, error) { return w.Version.ListBindings(Ctx, w) }).ShouldNot(BeEmpty())
	return w
}

// AwaitDeletions waits for earlier specs' workspaces to be gone from the shared stack, as their going causes writes.
func AwaitDeletions() {
	GinkgoHelper()
	for _, parent := range []logicalcluster.Path{localstack.Root, paths.OrgsRoot, paths.ProvidersRoot, localstack.Acme} {
		admin := Shared.Root.At(parent)
		Eventually(func() ([]tenancyv1alpha1.Workspace, error) {
			var children tenancyv1alpha1.WorkspaceList
			err := admin.List(Ctx, &children)
			return children.Items, err
		}).ShouldNot(ContainElement(HaveField("DeletionTimestamp", Not(BeNil()))), "in %s", parent)
	}
}

func (p *Platform) Enter(path logicalcluster.Path, user string) *Workspace {
	GinkgoHelper()
	return &Workspace{Must(p.Root.At(path).As(p.Config(user, path))), p, Must(kcpclient.Route(Ctx, p.Root.Config, path))}
}

func (w *Workspace) AsUser(user string) *Workspace { return w.Platform.Enter(w.Path, user) }

func Objects(manifests string, args ...any) []*unstructured.Unstructured {
	GinkgoHelper()
	if len(args) > 0 {
		manifests = fmt.Sprintf(manifests, args...)
	}
	return Must(install.Decode([]byte(manifests)))
}

func (w *Workspace) ApplyYAML(manifests string, args ...any) {
	GinkgoHelper()
	Expect(w.ApplyAll(Ctx, Objects(manifests, args...)...)).To(Succeed())
}

// PatchYAML sends a merge patch that is written as YAML.
func (w *Workspace) PatchYAML(obj client.Object, name, patch string) {
	GinkgoHelper()
	obj.SetName(name)
	Expect(w.Patch(Ctx, obj, MergePatch(patch))).To(Succeed())
}

func MergePatch(text string) client.Patch {
	return client.RawPatch(types.MergePatchType, Must(yaml.YAMLToJSON([]byte(text))))
}

func (w *Workspace) Remove(obj client.Object, name string) {
	GinkgoHelper()
	obj.SetName(name)
	Expect(w.Delete(Ctx, obj)).To(Succeed())
}

// Fetch returns a function for Eventually that reads an object afresh.
func Fetch[T any, P interface {
	*T
	client.Object
}](c client.Reader, name string) func() (P, error) {
	return func() (P, error) {
		obj := P(new(T))
		return obj, c.Get(Ctx, client.ObjectKey{Name: name}, obj)
	}
}

// ServedBy returns the user's config for a virtual workspace at a URL.
func (w *Workspace) ServedBy(url string) *rest.Config {
	config := rest.CopyConfig(w.Config)
	config.Host = url + w.Path.RequestPath()
	return config
}

func (w *Workspace) Virtual() client.Client {
	return Must(kcpclient.New(w.ServedBy(w.Platform.MarketplaceURL())))
}

// Served reads an entry from the virtual workspace, and stored from kcp.
func (w *Workspace) Served(name string) func() (*marketplace.MarketplaceEntry, error) {
	return Fetch[marketplace.MarketplaceEntry](w.Virtual(), name)
}

func (w *Workspace) Stored(name string) func() (*marketplace.MarketplaceEntry, error) {
	return Fetch[marketplace.MarketplaceEntry](w, name)
}

// Sees waits until an entry matches, both served and stored, and returns the served one.
func (w *Workspace) Sees(name string, matchers ...OmegaMatcher) *marketplace.MarketplaceEntry {
	GinkgoHelper()
	Eventually(w.Stored(name)).Should(SatisfyAll(append(matchers, Not(BeNil()))...), "stored")
	Eventually(w.Served(name)).Should(SatisfyAll(append(matchers, Not(BeNil()))...), "served")
	return Must(w.Served(name)())
}

// Loses waits until an entry is neither served nor stored.
func (w *Workspace) Loses(name string) {
	GinkgoHelper()
	Eventually(EntryNames(w)).ShouldNot(ContainElement(name), "stored")
	Eventually(EntryNames(w.Virtual())).ShouldNot(ContainElement(name), "served")
}

func EntryNames(c client.Reader, opts ...client.ListOption) func() ([]string, error) {
	return func() ([]string, error) {
		var list marketplace.MarketplaceEntryList
		err := c.List(Ctx, &list, opts...)
		return NamesOf(list.Items), err
	}
}

func NamesOf(entries []marketplace.MarketplaceEntry) []string {
	names := []string{}
	for _, entry := range entries {
		names = append(names, entry.Name)
	}
	return names
}

func InPhase(phase marketplace.Phase) OmegaMatcher { return HaveField("Status.Phase", phase) }

func Titled(title string) OmegaMatcher { return HaveField("Spec.DisplayName", title) }

func AtPath(path fmt.Stringer) OmegaMatcher {
	return HaveField("Spec.APIExport.Annotations", HaveKeyWithValue("kcp.io/path", path.String()))
}

// BindEntry installs an entry as a portal would: from the entry alone.
func (w *Workspace) BindEntry(name string, entry *marketplace.MarketplaceEntry) {
	GinkgoHelper()
	export := &entry.Spec.APIExport
	binding := func() client.Object { return w.Version.BindingTo(name, export.Annotations["kcp.io/path"], export) }
	// kcp learns of a new right to bind a moment after it is written.
	Eventually(func() bool { return apierrors.IsForbidden(w.Create(Ctx, binding(), client.DryRunAll)) }).Should(BeFalse())
	Expect(w.Create(Ctx, binding())).To(Succeed())
}

// Install binds a module's export, as its user would.
func (w *Workspace) Install(export string) {
	GinkgoHelper()
	Eventually(EntryNames(w.Virtual())).Should(ContainElement(HavePrefix(export)))
	Expect(w.Marketplace("install", export, "--yes")).To(Printing("Installed"))
}

// BindingTo returns the name of the workspace's binding to an export.
func (w *Workspace) BindingTo(export string) string {
	GinkgoHelper()
	for _, binding := range Must(w.Version.ListBindings(Ctx, w)) {
		if binding.ExportName == export {
			return binding.Name
		}
	}
	Fail(fmt.Sprintf("%s does not bind %s", w.Path, export))
	return ""
}

// AnswerClaim sets the state of one claim in the workspace's binding to an export.
func (w *Workspace) AnswerClaim(export, resource, state string) {
	GinkgoHelper()
	name := w.BindingTo(export)
	binding := w.Raw("APIBinding", name)
	answered := binding.DeepCopy()
	for _, claim := range answered.Object["spec"].(map[string]any)["permissionClaims"].([]any) {
		if claim := claim.(map[string]any); claim["resource"] == resource {
			claim["state"] = state
		}
	}
	Expect(w.Patch(Ctx, answered, client.MergeFrom(binding))).To(Succeed())
	// If the answer changes again before kcp has recorded this one, kcp leaves objects hidden.
	Eventually(func() any {
		return w.Raw("APIBinding", name).Object["status"].(map[string]any)["appliedPermissionClaims"]
	}).
		Should(WithTransform(func(applied any) bool { return strings.Contains(fmt.Sprint(applied), "resource:"+resource) }, Equal(state == "Accepted")))
}

// Raw reads an object of apis.kcp.io, in the newest version that kcp serves.
func (w *Workspace) Raw(kind, name string) *unstructured.Unstructured {
	GinkgoHelper()
	obj := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "apis.kcp.io/" + string(w.Version), "kind": kind}}
	Expect(w.Get(Ctx, client.ObjectKey{Name: name}, obj)).To(Succeed())
	return obj
}

// Grant gives a user rules that are written as YAML, and the right to enter.
func (w *Workspace) Grant(user, rules string) {
	GinkgoHelper()
	w.ApplyYAML(`
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: guest}
rules: [{nonResourceURLs: [/], verbs: [access]}, %s]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: guest}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: guest}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: %q}]`, rules, user)
}

// PlatformMeshResources returns what discovery lists in Souk's groups, as <first part of the group>/<resource>.
func (w *Workspace) PlatformMeshResources() []string {
	var resources []string
	for _, list := range Must(discovery.NewDiscoveryClientForConfigOrDie(w.Config).ServerPreferredResources()) {
		if group, _, ours := strings.Cut(list.GroupVersion, ".platform-mesh.io/"); ours {
			for _, resource := range list.APIResources {
				resources = append(resources, group+"/"+resource.Name)
			}
		}
	}
	return resources
}

// WithToken returns the workspace as the user of a token.
func (w *Workspace) WithToken(token string) *Workspace {
	config := rest.CopyConfig(w.Config)
	config.BearerToken = token
	return &Workspace{Must(w.As(config)), w.Platform, w.Cluster}
}
