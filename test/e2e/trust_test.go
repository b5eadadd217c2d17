package e2e_test

import (
	"net/http"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	tenancyv1alpha1 "github.com/kcp-dev/sdk/apis/tenancy/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/localstack"
	. "github.com/souk-project/souk/test/framework"
)

func beForbidden() OmegaMatcher { return MatchError(apierrors.IsForbidden, "IsForbidden") }

var _ = Describe("Trust", Label("core"), func() {
	It("runs each binary under an account that can do little else", func() {
		for _, name := range Services {
			if name == ModuleController {
				// It applies any definition, and so has the operator's credentials.
				continue
			}
			path := install.KubeconfigPath(Shared.KubeconfigDir(), name)
			Expect(Shared.Process(name).Args).To(ContainElement("--kubeconfig=" + path))
			cmd := Command("kubectl", "auth", "whoami", "--kubeconfig", path)
			Expect(Run(cmd)).To(Printing("system:serviceaccount:souk-system:" + name))

			config := Must(clientcmd.BuildConfigFromFlags("", path))
			Expect(Must(kcpclient.New(config)).List(Ctx, &corev1.SecretList{})).To(beForbidden())
			Expect(Must(kcpclient.New(kcpclient.InWorkspace(config, localstack.Acme))).List(Ctx, &apisv1alpha1.APIBindingList{})).
				To(SatisfyAny(beForbidden(), MatchError(apierrors.IsUnauthorized, "IsUnauthorized")))
		}
	})

	It("lets only the providers' group publish", func() {
		tenant := NewTenant()
		binding := Objects("apiVersion: apis.kcp.io/v1alpha1\nkind: APIBinding\nmetadata: {name: publish}\nspec: {reference: {export: {path: %q, name: %s}}}", CorePath, marketplace.ProviderExportName)[0]
		Expect(tenant.Create(Ctx, binding)).To(beForbidden())
		child := &tenancyv1alpha1.Workspace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}, Spec: tenancyv1alpha1.WorkspaceSpec{Type: &localstack.ProviderType}}
		Expect(tenant.Create(Ctx, child)).To(beForbidden())

		By("letting a tenant make another tenant below it")
		own := &Workspace{Workspace: Must(tenant.Ensure(Ctx, tenant.Path.Join("team"), localstack.TenantType)), Platform: Shared}
		Eventually(EntryNames(own.Virtual())).Should(ContainElement(HavePrefix("databases.example.com")))
	})

	It("lets nobody write an entry or a status", func() {
		provider, group := NewProvider(), NewGroup()
		entry := provider.Sees(provider.Publish(group))
		stored := Must(provider.Stored(entry.Name)())
		forged := MergePatch("status: {phase: Installed, entryName: forged, entryCount: 9}")

		Expect(provider.Patch(Ctx, stored.DeepCopy(), forged)).To(beForbidden())
		Expect(provider.Delete(Ctx, stored)).To(beForbidden())
		Expect(provider.Create(Ctx, &marketplace.MarketplaceEntry{ObjectMeta: metav1.ObjectMeta{Name: "forged"}, Spec: stored.Spec})).To(beForbidden())
		for _, obj := range []client.Object{Must(provider.OfferingNamed(group)()), Must(Fetch[marketplace.ProviderMetadata](provider, "team")())} {
			Expect(provider.Status().Patch(Ctx, obj, forged)).To(beForbidden())
		}
		provider.PatchYAML(&marketplace.Offering{}, group, "status: {entryName: forged}")
		Expect(provider.OfferingNamed(group)()).To(HaveField("Status.EntryName", entry.Name))
	})

	It("gives a tenant who forges their path nothing, and disturbs nobody", func() {
		provider, victim, forger := NewProvider(), NewTenant(), Shared.NewWorkspace(paths.OrgsRoot.Join(Unique("forger")), localstack.TenantType, localstack.GlobexAdmin)
		name := provider.Publish(NewGroup())
		victim.BindEntry("private", victim.Sees(name))
		forger.ForgePath(victim.Path.String())

		// After a restart, the forged path is among the first things that the service reads.
		Restart(VirtualWorkspace)
		Eventually(victim.Served(name)).Should(HaveField("Spec.APIBindingName", "private"))
		Eventually(forger.Served(name)).Should(InPhase(marketplace.PhaseAvailable))
		Expect(Get(forger.HTTP(), victim.URL()+EntriesPath)()).To(BeStatus(http.StatusForbidden, "may not enter"))
	})

	It("lists a provider who forges their path under the true one", func() {
		honest, forger, tenant, group := NewProvider(), NewProvider(), NewTenant(), NewGroup()
		original := honest.Publish(group)
		forger.ForgePath(honest.Path.String())
		copied := forger.Publish(group)
		Eventually(forger.OfferingNamed(group)).Should(HaveCondition(marketplace.ConditionPathConfirmed, metav1.ConditionFalse, marketplace.ReasonPathMismatch, forger.Path.String()))
		tenant.Sees(copied, AtPath(forger.Path))
		tenant.Sees(original, AtPath(honest.Path))

		Expect(tenant.Marketplace("install", original, "--yes")).To(Printing("Installed"))
		tenant.Sees(original, InPhase(marketplace.PhaseInstalled))
		tenant.Sees(copied, InPhase(marketplace.PhaseAvailable))
	})

	It("lists a provider outside the roots by its cluster, and says which parent must bind", func() {
		parent := Shared.NewWorkspace(localstack.Root.Join(Unique("outside")), install.Universal, localstack.Admin)
		provider, tenant, group := Shared.NewWorkspace(parent.Path.Join("shop"), localstack.ProviderType, localstack.ProviderAdmin), NewTenant(), NewGroup()
		name := provider.Publish(group)
		Eventually(provider.OfferingNamed(group)).Should(HaveCondition(marketplace.ConditionPathConfirmed, metav1.ConditionFalse, marketplace.ReasonParentNotBound, "--root "+parent.Path.String()))
		tenant.BindEntry("mine", tenant.Sees(name, AtPath(provider.Cluster)))
		tenant.Sees(name, InPhase(marketplace.PhaseInstalled))

		By("serving it all the same, as its admin's token can ask kcp's routing")
		provider.Sees(name)
	})

	It("names a claim that a tenant rejects, and does not say that nothing is installed", func() {
		tenant := NewTenant()
		name := NewProvider().Publish(NewGroup())
		tenant.BindEntry("mine", tenant.Sees(name))
		tenant.Sees(name, InPhase(marketplace.PhaseInstalled))

		tenant.AnswerClaim(marketplace.TenantExportName, "apibindings", "Rejected")
		Eventually(tenant.Fetching(EntriesPath)).Should(BeStatus(http.StatusForbidden, "claim on apibindings.apis.kcp.io"))
		Eventually(tenant.Stored(name)).Should(SatisfyAll(
			InPhase(marketplace.PhaseBlocked), HaveField("Status.Message", ContainSubstring("apibindings.apis.kcp.io")), HaveField("Labels", Not(HaveKey(marketplace.InstalledLabel))),
		))

		tenant.AnswerClaim(marketplace.TenantExportName, "apibindings", "Accepted")
		tenant.Sees(name, InPhase(marketplace.PhaseInstalled))
	})

	It("names a claim that a provider rejects", func() {
		provider, group := NewProvider(), NewGroup()
		name := provider.Publish(group)
		provider.AnswerClaim(marketplace.ProviderExportName, "apiexports", "Rejected")
		Eventually(provider.OfferingNamed(group)).Should(BeUnready(marketplace.ReasonClaimNotAccepted, "apiexports.apis.kcp.io"))
		provider.Loses(name)
	})

	It("counts a workspace only while it binds", func() {
		provider, tenant, export := NewProvider(), NewTenant(), NewGroup()
		name := provider.Publish(export)
		tenant.BindEntry("mine", tenant.Sees(name))

		provider.Remove(provider.Version.NewBinding(), provider.BindingTo(marketplace.ProviderExportName))
		tenant.Loses(name)
		tenant.Remove(tenant.Version.NewBinding(), tenant.BindingTo(marketplace.TenantExportName))
		Eventually(tenant.Fetching(EntriesPath)).Should(BeRetryable("bind the APIExport " + marketplace.TenantExportName))
	})
})
