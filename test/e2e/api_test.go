package e2e_test

import (
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
)

var _ = Describe("The virtual workspace's API", Label("core"), Ordered, ContinueOnFailure, func() {
	var (
		provider, tenant *workspace
		// names are sorted, and the first is installed. Only they match mine.
		names      []string
		team, mine string
	)
	BeforeAll(func() {
		provider, tenant, team = newProvider(), newTenant(), unique("team")
		mine = entriesPath + "?labelSelector=" + url.QueryEscape(marketplace.ProviderLabel+"="+team)
		provider.metadata(team, "Team")
		provider.allowBinding()
		for i := range 5 {
			provider.emptyExport(fmt.Sprint("api-", i))
			names = append(names, provider.offer(fmt.Sprint("api-", i), team))
		}
		tenant.bind("mine", tenant.sees(names[0]))
		tenant.sees(names[0], inPhase(marketplace.PhaseInstalled))
		tenant.sees(names[4], HaveField("Spec.DisplayName", "Team"))
		Eventually(tenant.served(names[0])).Should(HaveField("Spec.ProviderMetadata.Status.EntryCount", BeEquivalentTo(5)))
	})
	kubectl := func(args ...string) result {
		cmd := tenant.command("kubectl", args...)
		cmd.Args = append(cmd.Args, "--server="+tenant.url())
		return run(cmd)
	}

	It("advertises only the verbs that work", func() {
		lists := must(discovery.NewDiscoveryClientForConfigOrDie(tenant.servedBy(stack.MarketplaceURL())).ServerPreferredResources())
		Expect(lists).To(ConsistOf(HaveField("APIResources", ConsistOf(SatisfyAll(
			HaveField("Name", "marketplaceentries"), HaveField("Namespaced", false), HaveField("Verbs", ConsistOf("get", "list", "watch")),
		)))))
		for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
			for _, path := range []string{entriesPath, entriesPath + "/" + names[0]} {
				Expect(request(tenant.http(), method, tenant.url()+path)()).To(beStatus(http.StatusMethodNotAllowed, "read-only"))
			}
		}
	})

	It("agrees between get and list, in order of name", func() {
		all := must(tenant.get(entriesPath)()).list()
		Expect(slices.IsSorted(namesOf(all.Items))).To(BeTrue())
		for _, name := range names {
			Expect(all.Items).To(ContainElement(decode[marketplace.MarketplaceEntry](must(tenant.get(entriesPath + "/" + name)()).Body)))
		}
	})

	It("honours label and field selectors", func() {
		selected := func(opts ...client.ListOption) ([]string, error) { return entryNames(tenant.virtual(), opts...)() }
		Expect(selected(client.MatchingLabels{marketplace.ProviderLabel: team})).To(Equal(names))
		Expect(selected(client.MatchingLabels{marketplace.InstalledLabel: "true"})).To(Equal(names[:1]))
		Expect(selected(client.MatchingFields{"metadata.name": names[2]})).To(Equal(names[2:3]))
		Expect(selected(client.MatchingLabels{marketplace.ProviderLabel: team}, client.MatchingFields{"status.phase": "Available"})).To(Equal(names[1:]))
	})

	It("pages through one snapshot, also across replicas", func() {
		bases := []string{startReplica(virtualWorkspace).url, stack.MarketplaceURL()}
		// Other specs' workspaces may still be going away, which makes the replicas differ for a moment.
		Eventually(func(g Gomega) {
			var paged []string
			for i, next := 0, ""; i == 0 || next != ""; i++ {
				answer := must(get(tenant.http(), bases[i%2]+tenant.Path.RequestPath()+mine+"&limit=2&continue="+next)())
				g.Expect(answer).To(haveCode(http.StatusOK))
				page := answer.list()
				Expect(len(page.Items)).To(BeNumerically("<=", 2))
				paged, next = append(paged, namesOf(page.Items)...), page.Continue
			}
			Expect(paged).To(Equal(names))
		}).Should(Succeed())
	})

	DescribeTable("answers a request that it cannot serve with a Status",
		func(path string, code int, text string) { Expect(tenant.get(path)()).To(beStatus(code, text)) },
		Entry(nil, entriesPath+"/missing", http.StatusNotFound, `"missing" not found`),
		Entry(nil, groupVersionPath+"/offerings", http.StatusNotFound, ""),
		Entry(nil, groupVersionPath+"/namespaces/default/marketplaceentries", http.StatusNotFound, ""),
		Entry(nil, entriesPath+"?labelSelector=a+in+(", http.StatusBadRequest, "parse"),
		Entry(nil, entriesPath+"?fieldSelector=spec.tags=a", http.StatusBadRequest, "use one of metadata.name"),
		Entry(nil, entriesPath+"?limit=many", http.StatusBadRequest, "many"),
		Entry(nil, entriesPath+"?resourceVersionMatch=Exact", http.StatusUnprocessableEntity, "resourceVersionMatch"),
		Entry(nil, entriesPath+"?resourceVersion=12345", http.StatusGone, "list again"),
		Entry(nil, entriesPath+"?resourceVersion=12345&watch=true", http.StatusGone, "list again"),
		Entry(nil, entriesPath+"?continue=unknown", http.StatusGone, "list again"),
	)

	It("prints the same table as kcp does for the stored entries", func() {
		args := []string{"get", "marketplaceentries", "-o", "wide", "-l", marketplace.ProviderLabel + "=" + team}
		withoutAge := func(r result) []string {
			Expect(r).To(printing("PHASE", "Installed", names[4]))
			return rowsWithoutLastColumn(r.Out)
		}
		Expect(withoutAge(kubectl(args...))).To(Equal(withoutAge(tenant.kubectl("", args...))))
	})

	It("serves YAML, metadata alone, and gzip", func() {
		Eventually(func(g Gomega) {
			g.Expect(tenant.get(mine, "Accept: application/yaml")()).To(HaveField("Body", SatisfyAll(HavePrefix("apiVersion:"), MatchYAML(must(tenant.get(mine)()).Body))))
		}).Should(Succeed())
		partial := decode[metav1.PartialObjectMetadataList](must(tenant.get(mine, "Accept: application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1")()).Body)
		Expect(partial).To(SatisfyAll(HaveField("Kind", "PartialObjectMetadataList"), HaveField("Items", HaveLen(5))))
		Expect(tenant.get(mine, "Accept: text/html")()).To(beStatus(http.StatusNotAcceptable, "application/json"))

		provider.patch(&marketplace.ProviderMetadata{}, team, "spec: {data: "+strings.Repeat("x", 100_000)+"}")
		Eventually(tenant.get(mine, "Accept-Encoding: gzip")).Should(HaveField("Header", HaveKeyWithValue("Content-Encoding", ConsistOf("gzip"))))
		Eventually(func() bool {
			return reflect.DeepEqual(must(tenant.get(mine)()).list(), must(tenant.get(mine, "Accept-Encoding: identity")()).list())
		}).Should(BeTrue())
	})

	It("explains its kind to kubectl", func() {
		Expect(kubectl("explain", "marketplaceentries.status.phase")).To(printing("how far this workspace has installed"))
	})
})

func rowsWithoutLastColumn(table string) []string {
	var rows []string
	for line := range strings.Lines(table) {
		cells := strings.Fields(line)
		rows = append(rows, strings.Join(cells[:len(cells)-1], " "))
	}
	return rows
}
