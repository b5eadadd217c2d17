package e2e_test

import (
	"net/http"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	kcpcorev1alpha1 "github.com/kcp-dev/sdk/apis/core/v1alpha1"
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
)

func beForbidden() OmegaMatcher { return MatchError(apierrors.IsForbidden, "IsForbidden") }

func (w *workspace) forgePath(path string) {
	GinkgoHelper()
	w.patch(&kcpcorev1alpha1.LogicalCluster{}, kcpcorev1alpha1.LogicalClusterName, "metadata: {annotations: {kcp.io/path: '"+path+"'}}")
}

var _ = Describe("Trust", Label("core"), func() {
	It("runs each binary under an account that can do little else", func() {
		for _, name := range services {
			if name == moduleController {
				// It applies any definition, and so has the operator's credentials.
				continue
			}
			path := install.KubeconfigPath(stack.KubeconfigDir(), name)
			Expect(stack.Process(name).Args).To(ContainElement("--kubeconfig=" + path))
			cmd := command("kubectl", "auth", "whoami", "--kubeconfig", path)
			Expect(run(cmd)).To(printing("system:serviceaccount:souk-system:" + name))

			config := must(clientcmd.BuildConfigFromFlags("", path))
			Expect(must(kcpclient.New(config)).List(ctx, &corev1.SecretList{})).To(beForbidden())
			Expect(must(kcpclient.New(kcpclient.InWorkspace(config, localstack.Acme))).List(ctx, &apisv1alpha1.APIBindingList{})).
				To(SatisfyAny(beForbidden(), MatchError(apierrors.IsUnauthorized, "IsUnauthorized")))
		}
	})

	It("lets only the providers' group publish", func() {
		tenant := newTenant()
		binding := objects("apiVersion: apis.kcp.io/v1alpha1\nkind: APIBinding\nmetadata: {name: publish}\nspec: {reference: {export: {path: %q, name: %s}}}", corePath, marketplace.ProviderExportName)[0]
		Expect(tenant.Create(ctx, binding)).To(beForbidden())
		child := &tenancyv1alpha1.Workspace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}, Spec: tenancyv1alpha1.WorkspaceSpec{Type: &localstack.ProviderType}}
		Expect(tenant.Create(ctx, child)).To(beForbidden())

		By("letting a tenant make another tenant below it")
		own := &workspace{must(tenant.Ensure(ctx, tenant.Path.Join("team"), localstack.TenantType)), stack, ""}
		Eventually(entryNames(own.virtual())).Should(ContainElement(HavePrefix("databases.example.com")))
	})

	It("lets nobody write an entry or a status", func() {
		provider, group := newProvider(), newGroup()
		entry := provider.sees(provider.publish(group))
		stored := must(provider.stored(entry.Name)())
		forged := mergePatch("status: {phase: Installed, entryName: forged, entryCount: 9}")

		Expect(provider.Patch(ctx, stored.DeepCopy(), forged)).To(beForbidden())
		Expect(provider.Delete(ctx, stored)).To(beForbidden())
		Expect(provider.Create(ctx, &marketplace.MarketplaceEntry{ObjectMeta: metav1.ObjectMeta{Name: "forged"}, Spec: stored.Spec})).To(beForbidden())
		for _, obj := range []client.Object{must(provider.offeringNamed(group)()), must(fetch[marketplace.ProviderMetadata](provider, "team")())} {
			Expect(provider.Status().Patch(ctx, obj, forged)).To(beForbidden())
		}
		provider.patch(&marketplace.Offering{}, group, "status: {entryName: forged}")
		Expect(provider.offeringNamed(group)()).To(HaveField("Status.EntryName", entry.Name))
	})

	It("gives a tenant who forges their path nothing, and disturbs nobody", func() {
		provider, victim, forger := newProvider(), newTenant(), stack.newWorkspace(paths.OrgsRoot.Join(unique("forger")), localstack.TenantType, localstack.GlobexAdmin)
		name := provider.publish(newGroup())
		victim.bind("private", victim.sees(name))
		forger.forgePath(victim.Path.String())

		// After a restart, the forged path is among the first things that the service reads.
		restart(virtualWorkspace)
		Eventually(victim.served(name)).Should(HaveField("Spec.APIBindingName", "private"))
		Eventually(forger.served(name)).Should(inPhase(marketplace.PhaseAvailable))
		Expect(get(forger.http(), victim.url()+entriesPath)()).To(beStatus(http.StatusForbidden, "may not enter"))
	})

	It("lists a provider who forges their path under the true one", func() {
		honest, forger, tenant, group := newProvider(), newProvider(), newTenant(), newGroup()
		original := honest.publish(group)
		forger.forgePath(honest.Path.String())
		copied := forger.publish(group)
		Eventually(forger.offeringNamed(group)).Should(haveCondition(marketplace.ConditionPathConfirmed, metav1.ConditionFalse, marketplace.ReasonPathMismatch, forger.Path.String()))
		tenant.sees(copied, atPath(forger.Path))
		tenant.sees(original, atPath(honest.Path))

		Expect(tenant.marketplace("install", original, "--yes")).To(printing("Installed"))
		tenant.sees(original, inPhase(marketplace.PhaseInstalled))
		tenant.sees(copied, inPhase(marketplace.PhaseAvailable))
	})

	It("lists a provider outside the roots by its cluster, and says which parent must bind", func() {
		parent := stack.newWorkspace(localstack.Root.Join(unique("outside")), install.Universal, localstack.Admin)
		provider, tenant, group := stack.newWorkspace(parent.Path.Join("shop"), localstack.ProviderType, localstack.ProviderAdmin), newTenant(), newGroup()
		name := provider.publish(group)
		Eventually(provider.offeringNamed(group)).Should(haveCondition(marketplace.ConditionPathConfirmed, metav1.ConditionFalse, marketplace.ReasonParentNotBound, "--root "+parent.Path.String()))
		tenant.bind("mine", tenant.sees(name, atPath(provider.cluster)))
		tenant.sees(name, inPhase(marketplace.PhaseInstalled))

		By("serving it all the same, as its admin's token can ask kcp's routing")
		provider.sees(name)
	})

	It("names a claim that a tenant rejects, and does not say that nothing is installed", func() {
		tenant := newTenant()
		name := newProvider().publish(newGroup())
		tenant.bind("mine", tenant.sees(name))
		tenant.sees(name, inPhase(marketplace.PhaseInstalled))

		tenant.answerClaim(marketplace.TenantExportName, "apibindings", "Rejected")
		Eventually(tenant.get(entriesPath)).Should(beStatus(http.StatusForbidden, "claim on apibindings.apis.kcp.io"))
		Eventually(tenant.stored(name)).Should(SatisfyAll(
			inPhase(marketplace.PhaseBlocked), HaveField("Status.Message", ContainSubstring("apibindings.apis.kcp.io")), HaveField("Labels", Not(HaveKey(marketplace.InstalledLabel))),
		))

		tenant.answerClaim(marketplace.TenantExportName, "apibindings", "Accepted")
		tenant.sees(name, inPhase(marketplace.PhaseInstalled))
	})

	It("names a claim that a provider rejects", func() {
		provider, group := newProvider(), newGroup()
		name := provider.publish(group)
		provider.answerClaim(marketplace.ProviderExportName, "apiexports", "Rejected")
		Eventually(provider.offeringNamed(group)).Should(beUnready(marketplace.ReasonClaimNotAccepted, "apiexports.apis.kcp.io"))
		provider.loses(name)
	})

	It("counts a workspace only while it binds", func() {
		provider, tenant, export := newProvider(), newTenant(), newGroup()
		name := provider.publish(export)
		tenant.bind("mine", tenant.sees(name))

		provider.remove(provider.Version.NewBinding(), provider.bindingTo(marketplace.ProviderExportName))
		tenant.loses(name)
		tenant.remove(tenant.Version.NewBinding(), tenant.bindingTo(marketplace.TenantExportName))
		Eventually(tenant.get(entriesPath)).Should(beRetryable("bind the APIExport " + marketplace.TenantExportName))
	})
})
