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
)

// haveNames matches navigation that has exactly these names.
func haveNames(names ...any) OmegaMatcher {
	return WithTransform(func(results map[string]string) []string { return slices.Collect(maps.Keys(results)) }, ConsistOf(names...))
}

var _ = Describe("The content virtual workspace", Label("ui"), Ordered, ContinueOnFailure, func() {
	var (
		provider, org *workspace
		group, entry  string
	)
	BeforeAll(func() {
		provider, group = newAuthor(), newGroup()
		entry = provider.publish(group)
		provider.content("for-orgs", forExport(group, ui.EntityOrganization), page("Org"))
		provider.content("for-accounts", forExport(group, ui.EntityAccount), page("Account"))
		provider.content("for-another-export", forExport("another", ui.EntityOrganization), page("Another"))
		provider.content("local", map[string]string{ui.EntityLabel: ui.EntityOrganization}, page("Local"))
	})
	BeforeEach(func() { org = newTenant() })
	url := func(base string, w *workspace) string { return w.servedBy(base).Host + contentPath }
	informer := func(w *workspace) func() map[string]string {
		return inform(w.servedBy(stack.ContentURL()), ui.GroupVersion.WithResource("contentconfigurations"), "", func(obj *unstructured.Unstructured) string {
			return obj.Object["status"].(map[string]any)["configurationResult"].(string)
		})
	}

	It("gives a tenant a provider's navigation while it binds, without binding the UI's export", func() {
		Eventually(org.navigation()).Should(haveNames("main-home"))
		events := gbytes.BufferReader(stream(org.http(), url(stack.ContentURL(), org)+"?watch=true"))
		org.bind("mine", org.sees(entry))
		Eventually(events).Should(gbytes.Say(`"ADDED".*"name":"for-orgs"`))
		Expect(org.navigation()()).To(haveNames("main-home", "for-orgs"))
		Expect(org.platformMeshResources()).NotTo(ContainElement(HavePrefix("ui/")))

		cmd := org.command("kubectl", "get", "cc", "for-orgs")
		cmd.Args = append(cmd.Args, "--server="+org.servedBy(stack.ContentURL()).Host)
		Expect(run(cmd).Out).To(MatchRegexp(`NAME +READY +VALID +WARNINGS +AGE\nfor-orgs +True +True +False `))

		org.remove(org.Version.NewBinding(), "mine")
		Eventually(events).Should(gbytes.Say(`"DELETED".*"name":"for-orgs"`))
	})

	It("counts only Bound bindings", func() {
		rival := newProvider().publish(group)
		org.bind("rival", org.sees(rival))
		org.sees(rival, inPhase(marketplace.PhaseInstalled))
		org.bind("blocked", org.sees(entry))
		org.sees(entry, inPhase(marketplace.PhaseBlocked))
		restart(contentWorkspace)
		Expect(org.navigation()()).To(haveNames("main-home"))
	})

	It("takes only the children of root:orgs for organizations, whatever a workspace says of itself", func() {
		nested := stack.newWorkspace(org.Path.Join("orgs").Join("team"), localstack.TenantType, localstack.AcmeAdmin)
		account := stack.newWorkspace(org.Path.Join("account"), localstack.TenantType, localstack.AcmeAdmin)
		account.forgePath(paths.OrgsRoot.Join(unique("forged")).String())
		for _, w := range []*workspace{nested, account} {
			w.bind("mine", w.sees(entry))
			Eventually(w.navigation()).Should(haveNames("account-home", "for-accounts"))
		}

		other := startReplica(contentWorkspace, "--organizations-workspace="+org.Path.String())
		Expect(get(account.http(), url(other.url, account))()).To(SatisfyAll(listing("for-orgs"), Not(listing("for-accounts"))))
		Expect(get(org.http(), url(other.url, org))()).To(listing("account-home"))
	})

	It("applies selectors to all three sources", func() {
		org.install(ui.ExportName)
		org.bind("mine", org.sees(entry))
		org.content("own", map[string]string{ui.EntityLabel: ui.EntityOrganization}, page("Own"))
		org.content("unlabelled", nil, page("Unlabelled"))
		Eventually(org.navigation()).Should(haveNames("own", "unlabelled", "for-orgs", "main-home"))
		Expect(org.navigation(client.MatchingLabels{ui.EntityLabel: ui.EntityOrganization})()).To(haveNames("own", "for-orgs", "main-home"))
		Expect(org.navigation(client.HasLabels{ui.ContentForLabel})()).To(haveNames("for-orgs"))
		Expect(org.navigation(client.MatchingFields{"metadata.name": "main-home"})()).To(haveNames("main-home"))

		org.remove(org.Version.NewBinding(), ui.ExportName)
		Eventually(org.navigation()).Should(haveNames("for-orgs", "main-home"))
	})

	It("lists an object once where a workspace binds its own export, or is the platform workspace", func() {
		provider.bind("own", provider.sees(entry))
		Eventually(provider.navigation()).Should(haveNames("account-home", "for-accounts", "local"))
		Expect(stack.enter(localstack.Platform, localstack.Admin).navigation()()).To(haveNames("account-home", "main-home"))
	})

	It("keeps two providers' objects of one name, under stable names", func() {
		second, secondGroup := newAuthor(), newGroup()
		second.content("for-orgs", forExport(secondGroup, ui.EntityOrganization), page("Second"))
		org.bind("first", org.sees(entry))
		informed := informer(org)
		Eventually(informed).Should(HaveKeyWithValue("for-orgs", page("Org")))

		org.bind("second", org.sees(second.publish(secondGroup)))
		Eventually(informed).Should(SatisfyAll(haveNames("main-home", HavePrefix("for-orgs-"), HavePrefix("for-orgs-")), ContainElements(page("Org"), page("Second"))))
		both := informed()
		restart(contentWorkspace)
		Expect(org.navigation()()).To(Equal(both))
		for name := range both {
			served := decode[ui.ContentConfiguration](must(get(org.http(), url(stack.ContentURL(), org)+"/"+name)()).Body)
			Expect(served.Annotations).To(HaveKey("kcp.io/cluster"))
			Expect(cmp.Or(served.Annotations[ui.OriginalNameAnnotation], name)).To(BeElementOf("for-orgs", "main-home"))
		}

		org.remove(org.Version.NewBinding(), "first")
		Eventually(informed).Should(SatisfyAll(haveNames("main-home", "for-orgs"), HaveKeyWithValue("for-orgs", page("Second"))))
	})

	It("answers a portal behind the front-proxy, under the marketplace's rules of access", func() {
		source := newOrigin(sending(page("Remote")))
		provider.put("remote", forExport(group, ui.EntityOrganization), remote(source.URL))
		DeferCleanup(provider.remove, &ui.ContentConfiguration{}, "remote")
		org.bind("mine", org.sees(entry))
		proxy, ca := certifiedFor(stack)
		behind := startReplica(contentWorkspace, "--requestheader-client-ca-file="+ca)
		at, owner := url(behind.url, org), "X-Remote-User: "+localstack.AcmeAdmin

		Eventually(get(proxy, at, owner)).Should(listing("remote"))
		Expect(decode[ui.ContentConfigurationList](must(get(proxy, at, owner)()).Body).Items).To(ContainElement(SatisfyAll(
			HaveField("Name", "remote"), HaveField("Spec.RemoteConfiguration.URL", source.URL), haveResult(page("Remote")))))
		Expect(get(proxy, at, "X-Remote-User: "+localstack.GlobexAdmin)()).To(beStatus(http.StatusForbidden, "may not enter"))
		Expect(get(org.as(localstack.GlobexAdmin).http(), at)()).To(beStatus(http.StatusForbidden, "may not enter"))
		Expect(get(anonymous(), at, owner)()).To(haveCode(http.StatusUnauthorized))
		Expect(request(org.http(), http.MethodPost, at)()).To(haveCode(http.StatusMethodNotAllowed))
		Expect(get(org.http(), behind.url+"/clusters/*"+contentPath)()).To(haveCode(http.StatusForbidden))
		Expect(get(org.http(), behind.url+"/clusters/*/openapi/v3/apis/"+ui.GroupVersion.String())()).To(HaveField("Body", ContainSubstring("configurationResult")))

		org.answerClaim(marketplace.TenantExportName, "apibindings", "Rejected")
		Eventually(get(org.http(), at)).Should(beStatus(http.StatusForbidden, "apibindings.apis.kcp.io"))
		org.remove(org.Version.NewBinding(), org.bindingTo(marketplace.TenantExportName))
		Eventually(get(org.http(), at)).Should(beRetryable("bind the APIExport"))
	})
})
