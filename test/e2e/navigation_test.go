package e2e_test

import (
	"cmp"
	"maps"
	"net/http"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/localstack"
	. "github.com/souk-project/souk/test/framework"
)

// haveNames matches navigation that has exactly these names.
func haveNames(names ...any) OmegaMatcher {
	return WithTransform(func(results map[string]string) []string { return slices.Collect(maps.Keys(results)) }, ConsistOf(names...))
}

var _ = Describe("The content virtual workspace", Label("ui"), Ordered, ContinueOnFailure, func() {
	var (
		provider, org *Workspace
		group, entry  string
	)
	BeforeAll(func() {
		provider, group = NewAuthor(), NewGroup()
		entry = provider.Publish(group)
		provider.Content("for-orgs", ForExport(group, ui.EntityOrganization), Page("Org"))
		provider.Content("for-accounts", ForExport(group, ui.EntityAccount), Page("Account"))
		provider.Content("for-another-export", ForExport("another", ui.EntityOrganization), Page("Another"))
		provider.Content("local", map[string]string{ui.EntityLabel: ui.EntityOrganization}, Page("Local"))
	})
	BeforeEach(func() { org = NewTenant() })
	url := func(base string, w *Workspace) string { return w.ServedBy(base).Host + ContentPath }
	informer := func(w *Workspace) func() map[string]string {
		return Inform(w.ServedBy(Shared.ContentURL()), ui.GroupVersion.WithResource("contentconfigurations"), "", func(obj *unstructured.Unstructured) string {
			return obj.Object["status"].(map[string]any)["configurationResult"].(string)
		})
	}

	It("gives a tenant a provider's navigation while it binds, without binding the UI's export", func() {
		Eventually(org.Navigation()).Should(haveNames("main-home"))
		events := gbytes.BufferReader(stream(org.HTTP(), url(Shared.ContentURL(), org)+"?watch=true"))
		org.BindEntry("mine", org.Sees(entry))
		Eventually(events).Should(gbytes.Say(`"ADDED".*"name":"for-orgs"`))
		Expect(org.Navigation()()).To(haveNames("main-home", "for-orgs"))
		Expect(org.PlatformMeshResources()).NotTo(ContainElement(HavePrefix("ui/")))

		cmd := org.Command("kubectl", "get", "cc", "for-orgs")
		cmd.Args = append(cmd.Args, "--server="+org.ServedBy(Shared.ContentURL()).Host)
		Expect(Run(cmd).Out).To(MatchRegexp(`NAME +READY +VALID +WARNINGS +AGE\nfor-orgs +True +True +False `))

		org.Remove(org.Version.NewBinding(), "mine")
		Eventually(events).Should(gbytes.Say(`"DELETED".*"name":"for-orgs"`))
	})

	It("counts only Bound bindings", func() {
		rival := NewProvider().Publish(group)
		org.BindEntry("rival", org.Sees(rival))
		org.Sees(rival, InPhase(marketplace.PhaseInstalled))
		org.BindEntry("blocked", org.Sees(entry))
		org.Sees(entry, InPhase(marketplace.PhaseBlocked))
		Restart(ContentWorkspace)
		Expect(org.Navigation()()).To(haveNames("main-home"))
	})

	It("takes only the children of root:orgs for organizations, whatever a workspace says of itself", func() {
		nested := Shared.NewWorkspace(org.Path.Join("orgs").Join("team"), localstack.TenantType, localstack.AcmeAdmin)
		account := Shared.NewWorkspace(org.Path.Join("account"), localstack.TenantType, localstack.AcmeAdmin)
		account.ForgePath(paths.OrgsRoot.Join(Unique("forged")).String())
		for _, w := range []*Workspace{nested, account} {
			w.BindEntry("mine", w.Sees(entry))
			Eventually(w.Navigation()).Should(haveNames("account-home", "for-accounts"))
		}

		other := StartReplica(ContentWorkspace, "--organizations-workspace="+org.Path.String())
		Expect(Get(account.HTTP(), url(other.URL, account))()).To(SatisfyAll(Listing("for-orgs"), Not(Listing("for-accounts"))))
		Expect(Get(org.HTTP(), url(other.URL, org))()).To(Listing("account-home"))
	})

	It("applies selectors to all three sources", func() {
		org.Install(ui.ExportName)
		org.BindEntry("mine", org.Sees(entry))
		org.Content("own", map[string]string{ui.EntityLabel: ui.EntityOrganization}, Page("Own"))
		org.Content("unlabelled", nil, Page("Unlabelled"))
		Eventually(org.Navigation()).Should(haveNames("own", "unlabelled", "for-orgs", "main-home"))
		Expect(org.Navigation(client.MatchingLabels{ui.EntityLabel: ui.EntityOrganization})()).To(haveNames("own", "for-orgs", "main-home"))
		Expect(org.Navigation(client.HasLabels{ui.ContentForLabel})()).To(haveNames("for-orgs"))
		Expect(org.Navigation(client.MatchingFields{"metadata.name": "main-home"})()).To(haveNames("main-home"))

		org.Remove(org.Version.NewBinding(), ui.ExportName)
		Eventually(org.Navigation()).Should(haveNames("for-orgs", "main-home"))
	})

	It("lists an object once where a workspace binds its own export, or is the platform workspace", func() {
		provider.BindEntry("own", provider.Sees(entry))
		Eventually(provider.Navigation()).Should(haveNames("account-home", "for-accounts", "local"))
		Expect(Shared.Enter(localstack.Platform, localstack.Admin).Navigation()()).To(haveNames("account-home", "main-home"))
	})

	It("keeps two providers' objects of one name, under stable names", func() {
		second, secondGroup := NewAuthor(), NewGroup()
		second.Content("for-orgs", ForExport(secondGroup, ui.EntityOrganization), Page("Second"))
		org.BindEntry("first", org.Sees(entry))
		informed := informer(org)
		Eventually(informed).Should(HaveKeyWithValue("for-orgs", Page("Org")))

		org.BindEntry("second", org.Sees(second.Publish(secondGroup)))
		Eventually(informed).Should(SatisfyAll(haveNames("main-home", HavePrefix("for-orgs-"), HavePrefix("for-orgs-")), ContainElements(Page("Org"), Page("Second"))))
		both := informed()
		Restart(ContentWorkspace)
		Expect(org.Navigation()()).To(Equal(both))
		for name := range both {
			served := Decode[ui.ContentConfiguration](Must(Get(org.HTTP(), url(Shared.ContentURL(), org)+"/"+name)()).Body)
			Expect(served.Annotations).To(HaveKey("kcp.io/cluster"))
			Expect(cmp.Or(served.Annotations[ui.OriginalNameAnnotation], name)).To(BeElementOf("for-orgs", "main-home"))
		}

		org.Remove(org.Version.NewBinding(), "first")
		Eventually(informed).Should(SatisfyAll(haveNames("main-home", "for-orgs"), HaveKeyWithValue("for-orgs", Page("Second"))))
	})

	It("answers a portal behind the front-proxy, under the marketplace's rules of access", func() {
		source := NewOrigin(Sending(Page("Remote")))
		provider.Put("remote", ForExport(group, ui.EntityOrganization), Remote(source.URL))
		DeferCleanup(provider.Remove, &ui.ContentConfiguration{}, "remote")
		org.BindEntry("mine", org.Sees(entry))
		proxy, ca := certifiedFor(Shared)
		behind := StartReplica(ContentWorkspace, "--requestheader-client-ca-file="+ca)
		at, owner := url(behind.URL, org), "X-Remote-User: "+localstack.AcmeAdmin

		Eventually(Get(proxy, at, owner)).Should(Listing("remote"))
		Expect(Decode[ui.ContentConfigurationList](Must(Get(proxy, at, owner)()).Body).Items).To(ContainElement(SatisfyAll(
			HaveField("Name", "remote"), HaveField("Spec.RemoteConfiguration.URL", source.URL), HaveResult(Page("Remote")))))
		Expect(Get(proxy, at, "X-Remote-User: "+localstack.GlobexAdmin)()).To(BeStatus(http.StatusForbidden, "may not enter"))
		Expect(Get(org.AsUser(localstack.GlobexAdmin).HTTP(), at)()).To(BeStatus(http.StatusForbidden, "may not enter"))
		Expect(Get(Anonymous(), at, owner)()).To(HaveCode(http.StatusUnauthorized))
		Expect(Request(org.HTTP(), http.MethodPost, at)()).To(HaveCode(http.StatusMethodNotAllowed))
		Expect(Get(org.HTTP(), behind.URL+"/clusters/*"+ContentPath)()).To(HaveCode(http.StatusForbidden))
		Expect(Get(org.HTTP(), behind.URL+"/clusters/*/openapi/v3/apis/"+ui.GroupVersion.String())()).To(HaveField("Body", ContainSubstring("configurationResult")))

		org.AnswerClaim(marketplace.TenantExportName, "apibindings", "Rejected")
		Eventually(Get(org.HTTP(), at)).Should(BeStatus(http.StatusForbidden, "apibindings.apis.kcp.io"))
		org.Remove(org.Version.NewBinding(), org.BindingTo(marketplace.TenantExportName))
		Eventually(Get(org.HTTP(), at)).Should(BeRetryable("bind the APIExport"))
	})
})
