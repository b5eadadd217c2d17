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
	. "github.com/souk-project/souk/test/framework"
)

var _ = Describe("The virtual workspace's API", Label("core"), Ordered, ContinueOnFailure, func() {
	var (
		provider, tenant *Workspace
		// names are sorted, and the first is installed. Only they match mine.
		names      []string
		team, mine string
	)
	BeforeAll(func() {
		provider, tenant, team = NewProvider(), NewTenant(), Unique("team")
		mine = EntriesPath + "?labelSelector=" + url.QueryEscape(marketplace.ProviderLabel+"="+team)
		provider.Metadata(team, "Team")
		provider.AllowBinding()
		for i := range 5 {
			provider.EmptyExport(fmt.Sprint("api-", i))
			names = append(names, provider.Offer(fmt.Sprint("api-", i), team))
		}
		tenant.BindEntry("mine", tenant.Sees(names[0]))
		tenant.Sees(names[0], InPhase(marketplace.PhaseInstalled))
		tenant.Sees(names[4], HaveField("Spec.DisplayName", "Team"))
		Eventually(tenant.Served(names[0])).Should(HaveField("Spec.ProviderMetadata.Status.EntryCount", BeEquivalentTo(5)))
	})
	kubectl := func(args ...string) Result {
		cmd := tenant.Command("kubectl", args...)
		cmd.Args = append(cmd.Args, "--server="+tenant.URL())
		return Run(cmd)
	}

	It("advertises only the verbs that work", func() {
		lists := Must(discovery.NewDiscoveryClientForConfigOrDie(tenant.ServedBy(Shared.MarketplaceURL())).ServerPreferredResources())
		Expect(lists).To(ConsistOf(HaveField("APIResources", ConsistOf(SatisfyAll(
			HaveField("Name", "marketplaceentries"), HaveField("Namespaced", false), HaveField("Verbs", ConsistOf("get", "list", "watch")),
		)))))
		for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
			for _, path := range []string{EntriesPath, EntriesPath + "/" + names[0]} {
				Expect(Request(tenant.HTTP(), method, tenant.URL()+path)()).To(BeStatus(http.StatusMethodNotAllowed, "read-only"))
			}
		}
	})

	It("agrees between get and list, in order of name", func() {
		all := Must(tenant.Fetching(EntriesPath)()).List()
		Expect(slices.IsSorted(NamesOf(all.Items))).To(BeTrue())
		for _, name := range names {
			Expect(all.Items).To(ContainElement(Decode[marketplace.MarketplaceEntry](Must(tenant.Fetching(EntriesPath + "/" + name)()).Body)))
		}
	})

	It("honours label and field selectors", func() {
		selected := func(opts ...client.ListOption) ([]string, error) { return EntryNames(tenant.Virtual(), opts...)() }
		Expect(selected(client.MatchingLabels{marketplace.ProviderLabel: team})).To(Equal(names))
		Expect(selected(client.MatchingLabels{marketplace.InstalledLabel: "true"})).To(Equal(names[:1]))
		Expect(selected(client.MatchingFields{"metadata.name": names[2]})).To(Equal(names[2:3]))
		Expect(selected(client.MatchingLabels{marketplace.ProviderLabel: team}, client.MatchingFields{"status.phase": "Available"})).To(Equal(names[1:]))
	})

	It("pages through one snapshot, also across replicas", func() {
		bases := []string{StartReplica(VirtualWorkspace).URL, Shared.MarketplaceURL()}
		// Other specs' workspaces may still be going away, which makes the replicas differ for a moment.
		Eventually(func(g Gomega) {
			var paged []string
			for i, next := 0, ""; i == 0 || next != ""; i++ {
				answer := Must(Get(tenant.HTTP(), bases[i%2]+tenant.Path.RequestPath()+mine+"&limit=2&continue="+next)())
				g.Expect(answer).To(HaveCode(http.StatusOK))
				page := answer.List()
				Expect(len(page.Items)).To(BeNumerically("<=", 2))
				paged, next = append(paged, NamesOf(page.Items)...), page.Continue
			}
			Expect(paged).To(Equal(names))
		}).Should(Succeed())
	})

	DescribeTable("answers a request that it cannot serve with a Status",
		func(path string, code int, text string) { Expect(tenant.Fetching(path)()).To(BeStatus(code, text)) },
		Entry(nil, EntriesPath+"/missing", http.StatusNotFound, `"missing" not found`),
		Entry(nil, GroupVersionPath+"/offerings", http.StatusNotFound, ""),
		Entry(nil, GroupVersionPath+"/namespaces/default/marketplaceentries", http.StatusNotFound, ""),
		Entry(nil, EntriesPath+"?labelSelector=a+in+(", http.StatusBadRequest, "parse"),
		Entry(nil, EntriesPath+"?fieldSelector=spec.tags=a", http.StatusBadRequest, "use one of metadata.name"),
		Entry(nil, EntriesPath+"?limit=many", http.StatusBadRequest, "many"),
		Entry(nil, EntriesPath+"?resourceVersionMatch=Exact", http.StatusUnprocessableEntity, "resourceVersionMatch"),
		Entry(nil, EntriesPath+"?resourceVersion=12345", http.StatusGone, "list again"),
		Entry(nil, EntriesPath+"?resourceVersion=12345&watch=true", http.StatusGone, "list again"),
		Entry(nil, EntriesPath+"?continue=unknown", http.StatusGone, "list again"),
	)

	It("prints the same table as kcp does for the stored entries", func() {
		args := []string{"get", "marketplaceentries", "-o", "wide", "-l", marketplace.ProviderLabel + "=" + team}
		withoutAge := func(r Result) []string {
			Expect(r).To(Printing("PHASE", "Installed", names[4]))
			return rowsWithoutLastColumn(r.Out)
		}
		Expect(withoutAge(kubectl(args...))).To(Equal(withoutAge(tenant.Kubectl("", args...))))
	})

	It("serves YAML, metadata alone, and gzip", func() {
		Eventually(func(g Gomega) {
			g.Expect(tenant.Fetching(mine, "Accept: application/yaml")()).To(HaveField("Body", SatisfyAll(HavePrefix("apiVersion:"), MatchYAML(Must(tenant.Fetching(mine)()).Body))))
		}).Should(Succeed())
		partial := Decode[metav1.PartialObjectMetadataList](Must(tenant.Fetching(mine, "Accept: application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1")()).Body)
		Expect(partial).To(SatisfyAll(HaveField("Kind", "PartialObjectMetadataList"), HaveField("Items", HaveLen(5))))
		Expect(tenant.Fetching(mine, "Accept: text/html")()).To(BeStatus(http.StatusNotAcceptable, "application/json"))

		provider.PatchYAML(&marketplace.ProviderMetadata{}, team, "spec: {data: "+strings.Repeat("x", 100_000)+"}")
		Eventually(tenant.Fetching(mine, "Accept-Encoding: gzip")).Should(HaveField("Header", HaveKeyWithValue("Content-Encoding", ConsistOf("gzip"))))
		Eventually(func() bool {
			return reflect.DeepEqual(Must(tenant.Fetching(mine)()).List(), Must(tenant.Fetching(mine, "Accept-Encoding: identity")()).List())
		}).Should(BeTrue())
	})

	It("explains its kind to kubectl", func() {
		Expect(kubectl("explain", "marketplaceentries.status.phase")).To(Printing("how far this workspace has installed"))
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
