package e2e_test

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

const corePath = install.DefaultPlatform + ":core"

// workspace is one user's access to one workspace.
type workspace struct {
	*install.Workspace
	platform *platform
	cluster  logicalcluster.Name
}

func unique(prefix string) string { return prefix + "-" + rand.String(6) }

func newTenant() *workspace {
	GinkgoHelper()
	return stack.newWorkspace(paths.OrgsRoot.Join(unique("tenant")), localstack.TenantType, localstack.AcmeAdmin)
}

// newAccount returns a tenant that is no organization.
func newAccount() *workspace {
	GinkgoHelper()
	return stack.newWorkspace(localstack.Acme.Join(unique("account")), localstack.TenantType, localstack.AcmeAdmin)
}

// newWorkspace makes a workspace for its admin, and deletes it after the spec.
func (p *platform) newWorkspace(path logicalcluster.Path, kind tenancyv1alpha1.WorkspaceTypeReference, admin string) *workspace {
	GinkgoHelper()
	must(localstack.EnsureOwned(ctx, p.root, path, kind, admin))
	DeferCleanup(func(ctx context.Context) error {
		parent, name := path.Split()
		return client.IgnoreNotFound(p.root.At(parent).Delete(ctx, &tenancyv1alpha1.Workspace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
	})
	w := p.enter(path, admin)
	Eventually(func() ([]*kcpapi.Binding, error) { return w.Version.ListBindings(ctx, w) }).ShouldNot(BeEmpty())
	return w
}

// awaitDeletions waits for earlier specs' workspaces to be gone from the shared stack, as their going causes writes.
func awaitDeletions() {
	GinkgoHelper()
	for _, parent := range []logicalcluster.Path{localstack.Root, paths.OrgsRoot, paths.ProvidersRoot, localstack.Acme} {
		admin := stack.root.At(parent)
		Eventually(func() ([]tenancyv1alpha1.Workspace, error) {
			var children tenancyv1alpha1.WorkspaceList
			err := admin.List(ctx, &children)
			return children.Items, err
		}).ShouldNot(ContainElement(HaveField("DeletionTimestamp", Not(BeNil()))), "in %s", parent)
	}
}

func (p *platform) enter(path logicalcluster.Path, user string) *workspace {
	GinkgoHelper()
	return &workspace{must(p.root.At(path).As(p.Config(user, path))), p, must(kcpclient.Route(ctx, p.root.Config, path))}
}

func (w *workspace) as(user string) *workspace { return w.platform.enter(w.Path, user) }

func objects(manifests string, args ...any) []*unstructured.Unstructured {
	GinkgoHelper()
	if len(args) > 0 {
		manifests = fmt.Sprintf(manifests, args...)
	}
	return must(install.Decode([]byte(manifests)))
}

func (w *workspace) apply(manifests string, args ...any) {
	GinkgoHelper()
	Expect(w.ApplyAll(ctx, objects(manifests, args...)...)).To(Succeed())
}

// patch sends a merge patch that is written as YAML.
func (w *workspace) patch(obj client.Object, name, patch string) {
	GinkgoHelper()
	obj.SetName(name)
	Expect(w.Patch(ctx, obj, mergePatch(patch))).To(Succeed())
}

func mergePatch(text string) client.Patch {
	return client.RawPatch(types.MergePatchType, must(yaml.YAMLToJSON([]byte(text))))
}

func (w *workspace) remove(obj client.Object, name string) {
	GinkgoHelper()
	obj.SetName(name)
	Expect(w.Delete(ctx, obj)).To(Succeed())
}

// fetch returns a function for Eventually that reads an object afresh.
func fetch[T any, P interface {
	*T
	client.Object
}](c client.Reader, name string) func() (P, error) {
	return func() (P, error) {
		obj := P(new(T))
		return obj, c.Get(ctx, client.ObjectKey{Name: name}, obj)
	}
}

// servedBy returns the user's config for a virtual workspace at a URL.
func (w *workspace) servedBy(url string) *rest.Config {
	config := rest.CopyConfig(w.Config)
	config.Host = url + w.Path.RequestPath()
	return config
}

func (w *workspace) virtual() client.Client {
	return must(kcpclient.New(w.servedBy(w.platform.MarketplaceURL())))
}

// served reads an entry from the virtual workspace, and stored from kcp.
func (w *workspace) served(name string) func() (*marketplace.MarketplaceEntry, error) {
	return fetch[marketplace.MarketplaceEntry](w.virtual(), name)
}

func (w *workspace) stored(name string) func() (*marketplace.MarketplaceEntry, error) {
	return fetch[marketplace.MarketplaceEntry](w, name)
}

// sees waits until an entry matches, both served and stored, and returns the served one.
func (w *workspace) sees(name string, matchers ...OmegaMatcher) *marketplace.MarketplaceEntry {
	GinkgoHelper()
	Eventually(w.stored(name)).Should(SatisfyAll(append(matchers, Not(BeNil()))...), "stored")
	Eventually(w.served(name)).Should(SatisfyAll(append(matchers, Not(BeNil()))...), "served")
	return must(w.served(name)())
}

// loses waits until an entry is neither served nor stored.
func (w *workspace) loses(name string) {
	GinkgoHelper()
	Eventually(entryNames(w)).ShouldNot(ContainElement(name), "stored")
	Eventually(entryNames(w.virtual())).ShouldNot(ContainElement(name), "served")
}

func entryNames(c client.Reader, opts ...client.ListOption) func() ([]string, error) {
	return func() ([]string, error) {
		var list marketplace.MarketplaceEntryList
		err := c.List(ctx, &list, opts...)
		return namesOf(list.Items), err
	}
}

func namesOf(entries []marketplace.MarketplaceEntry) []string {
	names := []string{}
	for _, entry := range entries {
		names = append(names, entry.Name)
	}
	return names
}

func inPhase(phase marketplace.Phase) OmegaMatcher { return HaveField("Status.Phase", phase) }

func titled(title string) OmegaMatcher { return HaveField("Spec.DisplayName", title) }

func atPath(path fmt.Stringer) OmegaMatcher {
	return HaveField("Spec.APIExport.Annotations", HaveKeyWithValue("kcp.io/path", path.String()))
}

// bind installs an entry as a portal would: from the entry alone.
func (w *workspace) bind(name string, entry *marketplace.MarketplaceEntry) {
	GinkgoHelper()
	export := &entry.Spec.APIExport
	binding := func() client.Object { return w.Version.BindingTo(name, export.Annotations["kcp.io/path"], export) }
	// kcp learns of a new right to bind a moment after it is written.
	Eventually(func() bool { return apierrors.IsForbidden(w.Create(ctx, binding(), client.DryRunAll)) }).Should(BeFalse())
	Expect(w.Create(ctx, binding())).To(Succeed())
}

// install binds a module's export, as its user would.
func (w *workspace) install(export string) {
	GinkgoHelper()
	Eventually(entryNames(w.virtual())).Should(ContainElement(HavePrefix(export)))
	Expect(w.marketplace("install", export, "--yes")).To(printing("Installed"))
}

// bindingTo returns the name of the workspace's binding to an export.
func (w *workspace) bindingTo(export string) string {
	GinkgoHelper()
	for _, binding := range must(w.Version.ListBindings(ctx, w)) {
		if binding.ExportName == export {
			return binding.Name
		}
	}
	Fail(fmt.Sprintf("%s does not bind %s", w.Path, export))
	return ""
}

// answerClaim sets the state of one claim in the workspace's binding to an export.
func (w *workspace) answerClaim(export, resource, state string) {
	GinkgoHelper()
	name := w.bindingTo(export)
	binding := w.raw("APIBinding", name)
	answered := binding.DeepCopy()
	for _, claim := range answered.Object["spec"].(map[string]any)["permissionClaims"].([]any) {
		if claim := claim.(map[string]any); claim["resource"] == resource {
			claim["state"] = state
		}
	}
	Expect(w.Patch(ctx, answered, client.MergeFrom(binding))).To(Succeed())
	// If the answer changes again before kcp has recorded this one, kcp leaves objects hidden.
	Eventually(func() any {
		return w.raw("APIBinding", name).Object["status"].(map[string]any)["appliedPermissionClaims"]
	}).
		Should(WithTransform(func(applied any) bool { return strings.Contains(fmt.Sprint(applied), "resource:"+resource) }, Equal(state == "Accepted")))
}

// raw reads an object of apis.kcp.io, in the newest version that kcp serves.
func (w *workspace) raw(kind, name string) *unstructured.Unstructured {
	GinkgoHelper()
	obj := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "apis.kcp.io/" + string(w.Version), "kind": kind}}
	Expect(w.Get(ctx, client.ObjectKey{Name: name}, obj)).To(Succeed())
	return obj
}

// grant gives a user rules that are written as YAML, and the right to enter.
func (w *workspace) grant(user, rules string) {
	GinkgoHelper()
	w.apply(`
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
