package e2e_test

import (
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/localstack"
	. "github.com/souk-project/souk/test/framework"
)

var _ = Describe("A tenant's choices of access", Label("core"), func() {
	const claims = "{resource: secrets, all: true}, {resource: configmaps, all: true}"
	var (
		provider, tenant *Workspace
		group, name      string
	)
	BeforeEach(func() {
		provider, tenant, group = NewProvider(), NewTenant(), NewGroup()
		for name, set := range ProbedSecrets {
			Expect(tenant.Create(Ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name, Labels: set}, StringData: map[string]string{"key": "mine"}})).To(Succeed())
		}
		name = provider.PublishClaiming(group, claims)
		provider.PatchYAML(&marketplace.Offering{}, group, `spec: {claims: [{resource: secrets, optional: true, reason: "For backups."}]}`)
		tenant.Sees(name, HaveField("Status.Claims", ContainElement(HaveField("Optional", true))))
	})
	install := func(args ...string) Result {
		GinkgoHelper()
		return tenant.Marketplace(append([]string{"install", group, "--yes"}, args...)...)
	}
	// reaches holds what the provider can really do against what the entry shows.
	reaches := func(secrets ...string) {
		GinkgoHelper()
		var listed []any
		for _, secret := range secrets {
			listed = append(listed, "list "+secret)
		}
		Eventually(func(g Gomega) {
			deeds := provider.RealDeeds(group, tenant)
			g.Expect(deeds).To(ConsistOf(shownDeeds(Must(tenant.Served(name)()))))
			g.Expect(slices.DeleteFunc(deeds, func(deed string) bool { return !strings.HasPrefix(deed, "list ") })).To(ConsistOf(listed...))
		}).Should(Succeed())
	}

	It("declines an optional claim, takes any back, and keeps both until the tenant says otherwise", func() {
		Expect(install("--dry-run")).To(Printing(`secrets: read, create, change and delete (all of them), optional. The provider's reason: "For backups."`, "--decline"))
		Expect(install("--decline=configmaps")).To(FailWith("--decline", "requires the claim on configmaps"))
		Expect(install("--decline=secret")).To(FailWith(`no claim on "secret"`, "secrets, configmaps"))
		Expect(install("--decline=secrets")).To(SatisfyAll(Printing("which you decline", "Installed"), HaveField("Err", "")))
		tenant.CreateWidgets(group, "kept")
		tenant.Sees(name, InPhase(marketplace.PhaseInstalled), AskingFor())
		reaches()
		Expect(install()).To(Printing("already installed", "--accept"))
		Expect(install("--accept=secrets")).To(Printing("Installed"))
		reaches("one", "shared", "golden")

		Expect(tenant.Marketplace("revoke", group)).To(FailWith("--all"))
		Expect(tenant.Marketplace("revoke", group, "pods", "--yes")).To(FailWith(`no claim on "pods"`))
		Expect(tenant.Answering("n\n", "revoke", group, "secrets")).To(FailWith("cancelled"))
		Expect(tenant.Marketplace("revoke", group, "--all", "--yes")).To(SatisfyAll(Printing("secrets:", "configmaps:", "Took it back"), HaveField("Err", ContainSubstring("may stop working"))))
		reaches()
		Expect(install()).To(Printing("already installed"))
		tenant.Sees(name, AskingFor("configmaps"))
		Expect(tenant.Marketplace("list").Err).To(ContainSubstring("--accept RESOURCE"))
		Expect(tenant.Widgets(group)()).To(HaveKey("kept"))

		By("keeping a choice while the provider changes the claim's identityHash, and changes it back")
		disguised := `{resource: secrets, identityHash: other, all: true}, {resource: configmaps, all: true}`
		provider.Claim(group, disguised)
		tenant.Sees(name, HaveField("Status.Claims", ContainElement(SatisfyAll(HaveField("IdentityHash", "other"), HaveField("Withheld", true)))))
		Expect(install()).To(Printing("already installed"))
		provider.Claim(group, claims)
		tenant.Sees(name, AskingFor("configmaps"))
		Expect(install("--accept=secrets")).To(Printing("Installed"))
		provider.Claim(group, disguised)
		tenant.Sees(name, AskingFor("secrets", "configmaps"))
		Expect(install("--decline=secrets")).To(Printing("which you decline"))
		provider.Claim(group, claims)
		tenant.Sees(name, HaveField("Status.Claims", ContainElement(SatisfyAll(HaveField("Resource", "secrets"), HaveField("IdentityHash", ""), HaveField("Granted", BeNil()), HaveField("Withheld", true)))))

		By("taking back a grant that the provider has dropped, and then claims again")
		Expect(install("--accept=secrets")).To(Printing("Installed"))
		reaches("one", "shared", "golden")
		provider.Claim(group, "{resource: configmaps, all: true}")
		Eventually(provider.OfferingNamed(group)).Should(HaveCondition(marketplace.ConditionClaimsValid, metav1.ConditionFalse, marketplace.ReasonUnknownClaim, "secrets"))
		tenant.Sees(name, HaveField("Status.Claims", ContainElement(SatisfyAll(HaveField("Resource", "secrets"), HaveField("Requested", BeNil()), HaveField("Applied", false)))))
		Expect(tenant.Marketplace("revoke", group, "secrets", "--yes")).To(Printing("Took it back"))
		var secrets corev1.SecretList
		Expect(tenant.List(Ctx, &secrets)).To(Succeed())
		Expect(secrets.Items).NotTo(ContainElement(HaveField("Labels", HaveKey(HavePrefix("claimed.")))))
	})

	It("narrows a claim by labels where kcp enforces that, also from a manifest", func() {
		Expect(install("--narrow=secrets")).To(FailWith("RESOURCE:SELECTOR"))
		Expect(install("--narrow=secrets:a b")).To(FailWith("--narrow"))
		Expect(install("-o=yaml")).To(FailWith("--dry-run"))
		choice, reached := "--narrow=secrets:share=api", []string{"shared", "golden"}
		if tenant.Version == kcpapi.V1alpha1 {
			Expect(install(choice)).To(FailWith("does not limit a claim by labels"))
			choice, reached = "--decline=secrets", nil
		}
		manifest := install(choice, "--dry-run", "-o=yaml")
		Expect(manifest).To(SatisfyAll(Printing("path: "+provider.Path.String()), HaveField("Out", Not(MatchRegexp(`status|creationTimestamp|internal|labels:|`+provider.Cluster.String())))))
		tenant.Grant(localstack.GlobexAdmin, "{apiGroups: [apis.kcp.io], resources: [apibindings], verbs: [list]}")
		Eventually(tenant.AsUser(localstack.GlobexAdmin).Marketplace).WithArguments("install", group, choice, "--dry-run", "-o=yaml").
			Should(SatisfyAll(HaveField("Out", manifest.Out), HaveField("Err", ContainSubstring("kcp has not checked"))))
		Expect(tenant.Kubectl(manifest.Out, "apply", "-f", "-")).To(Printing("created"))
		tenant.Sees(name, InPhase(marketplace.PhaseInstalled), AskingFor(), HaveField("Status.Reason", ""))
		reaches(reached...)
		Expect(install(choice)).To(Printing("already installed"))
		Expect(install("--dry-run", "-o=yaml").Out).To(Equal(manifest.Out))
		if tenant.Version == kcpapi.V1alpha1 {
			return
		}

		By("keeping the selector when the provider asks for other verbs")
		provider.Claim(group, "{resource: secrets, verbs: [get, patch]}, {resource: configmaps, verbs: ['*']}")
		tenant.Sees(name, AskingFor("secrets"))
		Expect(install()).To(Printing("fewer objects", "share=api", "Installed"))
		reaches("shared", "golden")
		Expect(install("--narrow=secrets:tier in (gold)")).To(Printing("Installed"))
		reaches("golden")
		Expect(install("--accept=secrets")).To(Printing("Installed"))
		reaches("one", "shared", "golden")
	})
})
