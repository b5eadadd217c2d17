package e2e_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	tenancyv1alpha1 "github.com/kcp-dev/sdk/apis/tenancy/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/localstack"
	. "github.com/souk-project/souk/test/framework"
)

var _ = Describe("souk platform", Label("core"), func() {
	platform := func(args ...string) Result {
		GinkgoHelper()
		return Run(Operator().Command("souk", append([]string{"platform"}, args...)...))
	}

	It("makes an organization and a provider that work at once, and asks before it adds an admin to one that exists", func() {
		name, group := Unique("made"), NewGroup()
		DeferCleanup(func(ctx context.Context) {
			for _, root := range []string{"orgs", "providers"} {
				Expect(client.IgnoreNotFound(Shared.Root.At(localstack.Root.Join(root)).Delete(ctx, &tenancyv1alpha1.Workspace{ObjectMeta: metav1.ObjectMeta{Name: name}}))).To(Succeed())
			}
		})
		Expect(platform("create", "organization", name)).To(FailWith("--admin"))
		Expect(platform("create", "organization", "Acme Inc", "--admin=a")).To(FailWith("NAME", "lower-case"))
		Expect(platform("create", "organization", name, "--admin-group=system:authenticated")).To(FailWith("--admin-group"))
		Expect(platform("create", "organization", name, "--admin=a", "--parent=root")).To(FailWith("--parent", "root:orgs"))
		Expect(platform("create", "provider", "acme", "--admin=a", "--parent=root:orgs")).To(FailWith("is not of type provider"))
		Expect(platform("create", "organization", name, "--admin=a", "--dry-run")).To(Printing("nothing was changed"))

		for range 2 {
			Expect(platform("create", "organization", name, "--admin-group=globex")).To(Printing("root:orgs:" + name + " is ready"))
		}
		Expect(platform("create", "organization", name, "--admin=mallory")).To(SatisfyAll(FailWith("--yes"), HaveField("Out", ContainSubstring("exists"))))
		Expect(platform("create", "provider", name, "--admin="+localstack.AcmeAdmin)).To(Printing("is ready"))

		tenant, provider := Shared.Enter(paths.OrgsRoot.Join(name), localstack.GlobexAdmin), Shared.Enter(paths.ProvidersRoot.Join(name), localstack.AcmeAdmin)
		Expect(provider.Provider("publish", "--yes", "--open", "-f", WriteTemp(fmt.Appendf(nil, bucketCRD, group, "")))).To(Printing("The Offering is listed as"))
		tenant.Install(group)
		Expect(strings.Count(tenant.Kubectl("", "get", "clusterrolebindings").Out, "member-")).To(Equal(1))
	})

	It("suspends a provider that has left the marketplace, and one below it whose path is not confirmed", func() {
		provider, tenant, group := NewProvider(), NewTenant(), NewGroup()
		between := Shared.NewWorkspace(provider.Path.Join("plain"), install.Universal, localstack.Admin)
		name, hidden := provider.Publish(group), Shared.NewWorkspace(between.Path.Join("below"), localstack.ProviderType, localstack.ProviderAdmin).Publish(NewGroup())
		tenant.Install(group)
		tenant.Sees(hidden)
		provider.Remove(provider.Version.NewBinding(), provider.BindingTo(marketplace.ProviderExportName))
		tenant.Loses(name)

		Expect(platform("usage", "--provider="+provider.Path.String())).To(Printing(tenant.Path.String(), "NotOffered"))
		Expect(platform("suspend", provider.Path.String(), "--reason=Gone quiet.", "--yes")).To(Printing("takes 1 offering off", "objects of its kinds in 1 workspace"))
		tenant.Loses(hidden)
		Eventually(tenant.Marketplace).WithArguments("show", group).Should(Printing("Gone quiet."))
		Expect(platform("resume", provider.Path.String())).To(Printing("Ended"))
	})

	It("lists who uses what, and suspends a provider, who cannot undo that", func() {
		provider, tenant, group, belowGroup := NewProvider(), NewTenant(), NewGroup(), NewGroup()
		below := Shared.NewWorkspace(provider.Path.Join("below"), localstack.ProviderType, localstack.ProviderAdmin)
		name, belowName, other := provider.Publish(group, "{resource: secrets, all: true}"), below.Publish(belowGroup), Shared.Enter(localstack.Globex, localstack.GlobexAdmin)
		tenant.Install(group)
		tenant.CreateWidgets(group, "kept")
		other.Sees(belowName)
		Expect(platform("usage", group).Out).To(MatchRegexp(`^WORKSPACE.*\n%s +%s +%s +Available +Installed +<none>\n$`, tenant.Path, group, provider.Path))
		Expect(platform("usage", "--workspace="+tenant.Path.String(), "-o=json")).To(Printing(`"entry": "`+name, `"resource": "secrets"`))
		Expect(platform("usage", "--provider=root:providers:none")).To(FailWith("--provider", "no workspace"))

		suspend := []string{"suspend", provider.Path.String(), "--reason=Its keys have leaked."}
		Expect(platform("suspend", tenant.Path.String(), "--reason=x", "--yes")).To(FailWith("is not a provider's"))
		Expect(Run(provider.Command("souk", append([]string{"platform"}, suspend...)...))).To(FailWith("kcp's admin"))
		DeferCleanup(func(ctx context.Context) error {
			return Shared.Root.At(localstack.Platform).DeleteAllOf(ctx, &lookup.Suspension{}, client.InNamespace(lookup.Namespace))
		})
		Expect(platform(append(suspend, "--yes")...)).To(Printing("takes 2 offerings off", "objects of its kinds in 1 workspace", "claim on secrets in 1 workspace", "To end it:", "Suspended"))
		other.Loses(name)
		other.Loses(belowName)
		warned := SatisfyAll(InPhase(marketplace.PhaseInstalled), HaveField("Status.Reason", marketplace.ReasonSuspended), HaveField("Status.Message", ContainSubstring("Its keys have leaked.")))
		tenant.Sees(name, warned)
		Expect(tenant.Marketplace("list")).To(SatisfyAll(Printing("Suspended"), HaveField("Err", ContainSubstring("Its keys have leaked."))))
		Expect(Operator().Marketplace("why", name, "--workspace="+other.Path.String())).To(Printing("does not see", "suspended"))
		Eventually(func() string { return Operator().Kubectl("", "get", "suspensions", "-A").Out }).Should(MatchRegexp(`%s +True +2 `, provider.Path))

		By("asking for more access")
		provider.Claim(group, "{resource: secrets, all: true}, {resource: configmaps, all: true}")
		tenant.Sees(name, AskingFor("configmaps"))
		Expect(tenant.Marketplace("install", group, "--yes")).To(Printing("already installed", "no more access to configmaps"))

		By("deleting the Offering, and keeping the path below from being confirmed")
		Eventually(func() string { return Operator().Kubectl("", "get", "suspensions", "-A", "-o=yaml").Out }).Should(ContainSubstring(below.Cluster.String()))
		provider.Remove(&marketplace.Offering{}, group)
		tenant.Loses(name)
		Expect(tenant.Marketplace("show", group)).To(SatisfyAll(Printing("Its keys have leaked.", "secrets:"), HaveField("Err", "")))
		provider.AnswerClaim(marketplace.TenantExportName, "workspaces", "Rejected")
		Eventually(below.OfferingNamed(belowGroup)).Should(HaveCondition(marketplace.ConditionPathConfirmed, metav1.ConditionFalse, marketplace.ReasonParentNotBound, ""))
		Expect(below.OfferingNamed(belowGroup)()).To(BeUnready(marketplace.ReasonSuspended, "Its keys have leaked."))
		provider.AnswerClaim(marketplace.TenantExportName, "workspaces", "Accepted")

		By("offering it anew, under another name")
		provider.Metadata("innocent", "Innocent")
		provider.Offering("anew", group, "innocent")
		Eventually(provider.OfferingNamed("anew")).Should(SatisfyAll(BeUnready(marketplace.ReasonSuspended, "Its keys have leaked."), HaveField("Status.EntryName", Not(BeEmpty()))))
		name = Must(provider.OfferingNamed("anew")()).Status.EntryName
		tenant.Sees(name, warned)
		other.Loses(name)

		Expect(platform("resume", below.Path.String())).To(FailWith("suspended with all of " + provider.Path.String()))
		Expect(platform("resume", provider.Path.String())).To(Printing("Ended"))
		other.Sees(name)
		tenant.Sees(name, HaveField("Status.Reason", ""))

		By("ending the provider's access as the command says")
		widgets := fmt.Sprintf("%s/services/apiexport/%s/%s/clusters/*/apis/%[3]s/v1/widgets", Shared.ShardURL(), provider.Cluster, group)
		Eventually(Get(provider.HTTP(), widgets)).Should(HaveCode(http.StatusOK))
		Expect(Run(provider.AsUser(localstack.Admin).Command("kubectl", "delete", "clusterrolebindings", "--all"))).To(HaveCode(0))
		Eventually(Get(provider.HTTP(), widgets)).Should(HaveCode(http.StatusForbidden))
		Expect(tenant.Widgets(group)()).To(HaveKey("kept"))
	})
})
