package e2e_test

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"time"

	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/localstack"
	. "github.com/souk-project/souk/test/framework"
)

// noise is text that does not compress much.
func noise(seed byte, size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return base64.StdEncoding.EncodeToString(data)[:size]
}

// Its objects would slow every other spec's tenant down.
var _ = Describe("One provider's large objects", Label("core"), OwnPlatform, Ordered, ContinueOnFailure, Long, func() {
	var (
		p                      *Platform
		greedy, modest, tenant *Workspace
		neighbour              string
	)
	const mebibyte = 1 << 20
	// whileWriting bounds a wait behind the writes to all those objects, each of which can take kcp a second.
	const whileWriting = 8 * time.Minute
	several := func(count int, each func(i int) client.Object) {
		GinkgoHelper()
		var group errgroup.Group
		group.SetLimit(4)
		for i := range count {
			group.Go(func() error { return greedy.Create(Ctx, each(i)) })
		}
		Expect(group.Wait()).To(Succeed())
	}
	// staySmall checks the processes as they are, and then as they are after a start with all objects in place.
	staySmall := func(ask func(), binaries ...string) {
		GinkgoHelper()
		for _, fresh := range []bool{false, true} {
			for _, name := range binaries {
				if fresh {
					p.Process(name).Stop()
					Expect(p.Process(name).Start(Ctx)).To(Succeed())
				}
			}
			ask()
			for _, name := range binaries {
				AddReportEntry(name, fmt.Sprintf("%.0f MiB at most; after a restart: %v", PeakMiB(p.Process(name).OS()), fresh), ReportEntryVisibilityFailureOrVerbose)
				Expect(PeakMiB(p.Process(name).OS())).To(BeNumerically("<", 256), name)
			}
		}
	}
	metadata := func(name string) *marketplace.ProviderMetadata {
		return &marketplace.ProviderMetadata{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: marketplace.ProviderMetadataSpec{
			DisplayName: name, Icon: &marketplace.Icon{Light: marketplace.Image{Data: noise(1, mebibyte-1000)}},
		}}
	}
	ofGreedy := func() (entries []marketplace.MarketplaceEntry, err error) {
		var list marketplace.MarketplaceEntryList
		err = tenant.Virtual().List(Ctx, &list, client.MatchingLabels{marketplace.ProviderLabel: "greedy"})
		return list.Items, err
	}
	reason := func(name string) (string, error) {
		cc, err := greedy.Cc(name)()
		if err != nil {
			return "", err
		}
		return cmp.Or(meta.FindStatusCondition(cc.Status.Conditions, ui.ConditionReady), &metav1.Condition{}).Reason, nil
	}
	withIcon := HaveField("Spec.ProviderMetadata.Spec.Icon", Not(BeNil()))
	setBudget := func(flags ...string) {
		GinkgoHelper()
		Expect(Run(p.Enter(localstack.Root, localstack.Admin).Command("souk", append([]string{"install"}, flags...)...))).To(Printing("is installed"))
	}

	BeforeAll(func() {
		// The collector works as it does in production.
		GinkgoT().Setenv("GOGC", "")
		p = Adopt(localstack.Start(Ctx, StackOptions()))
		// `souk install` would have it point the modules away from this stack. Without copies, kcp is spared thousands of writes.
		p.Process(ModuleController).Stop()
		controller := p.Process(Controller)
		controller.Stop()
		controller.Args = append(controller.Args, "--store-entries=false")
		Expect(controller.Start(Ctx)).To(Succeed())

		provider := func(name string) *Workspace {
			w := p.NewWorkspace(paths.ProvidersRoot.Join(name), localstack.ProviderType, localstack.ProviderAdmin)
			w.Install(ui.ExportName)
			return w
		}
		greedy, modest, tenant = provider("greedy"), provider("modest"), p.Enter(localstack.AcmeWeb, localstack.AcmeAdmin)
		neighbour = modest.Publish(NewGroup())
		modest.PatchYAML(&marketplace.ProviderMetadata{}, "team", "spec: {icon: {light: {data: 'data:,icon'}, dark: {}}}")
		modest.Content("page", nil, Page("Modest"))
	})

	JustAfterEach(func() { p.PrintLogsOnFailure() })

	It("lose their icons first, and keep each tenant's list and each process small", func() {
		const exports = 50
		greedy.AllowBinding()
		Expect(greedy.Create(Ctx, metadata("greedy"))).To(Succeed())
		several(exports, func(i int) client.Object {
			return &apisv1alpha1.APIExport{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("api-", i), Labels: map[string]string{marketplace.ContentForLabel: "greedy"}}}
		})
		several(40, func(i int) client.Object { return metadata(fmt.Sprint("unused-", i)) })
		Eventually(Fetch[marketplace.ProviderMetadata](greedy, "greedy"), whileWriting).Should(BeUnready(marketplace.ReasonOverBudget, "43 of its 50 entries leave out its inline icons"))
		Eventually(Fetch[marketplace.ProviderMetadata](greedy, "unused-39"), whileWriting).Should(BeUnready(marketplace.ReasonOverBudget, "500 offerings and 8Mi"))
		staySmall(func() {
			Eventually(ofGreedy).Should(SatisfyAll(HaveLen(exports), ContainElement(withIcon), ContainElement(Not(withIcon))))
			for _, header := range []string{"Accept-Encoding: identity", "X-Gzip: is the client's default", "Accept: application/yaml"} {
				for range 4 {
					answer := Must(tenant.Fetching(EntriesPath, header)())
					Expect([]int{answer.Code, len(answer.Body) / (10 * mebibyte)}).To(Equal([]int{http.StatusOK, 0}), "the status, and the size in tens of MiB")
				}
			}
			Expect(tenant.Served(neighbour)()).To(withIcon)
		}, VirtualWorkspace, Controller)
	})

	It("then lose their newest offerings, but where those are installed, until the operator raises the budget", func() {
		for _, export := range []string{"installed", "newest"} {
			greedy.EmptyExport(export)
		}
		installed, newest := greedy.Offer("installed", "greedy"), greedy.Offer("newest", "greedy")
		Expect(tenant.Marketplace("install", installed, "--yes")).To(Printing("Installed"))

		setBudget("--max-offerings=50")
		Eventually(greedy.OfferingNamed("newest")).Should(BeUnready(marketplace.ReasonOverBudget, "only where it is installed"))
		Eventually(EntryNames(tenant.Virtual())).Should(SatisfyAll(ContainElements(installed, neighbour), Not(ContainElement(newest))))
		Expect(EntryNames(modest.Virtual())()).NotTo(ContainElement(installed))
		Expect(tenant.AsUser(localstack.Admin).Marketplace("why", newest)).To(Printing("does not see", "over its budget"))

		setBudget("--max-offerings-size=64Mi")
		Expect(p.Doctor().Out).To(ContainSubstring("each workspace may list 50 offerings, of 64Mi"))
		Eventually(Fetch[marketplace.ProviderMetadata](greedy, "unused-39"), whileWriting).Should(BeReady(marketplace.ReasonAccepted))
		Eventually(Fetch[marketplace.ProviderMetadata](greedy, "greedy"), whileWriting).Should(BeUnready(marketplace.ReasonOverBudget, "The newest 2 of its 52"))
		Expect(Run(tenant.Command("souk", "install", "--max-offerings-size=64"))).To(FailWith("--max-offerings-size", "such as 16Mi"))
	})

	It("count what content grows to", func() {
		const count = 300
		// Each has 2 KB, and a result of 400 KB.
		expanding := "{name: a, luigiConfigFragment: {data: {nodes: [&a {label: " + noise(3, 1000) + "}" + strings.Repeat(", *a", 400) + "]}}}"
		origin, controller := NewOrigin(Sending(Page(noise(4, 400<<10)))), p.Process(ContentController)
		controller.Stop()
		several(count, func(i int) client.Object {
			return &ui.ContentConfiguration{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("page-%03d", i)}, Spec: []ui.ContentConfigurationSpec{Remote(origin.URL), Inline(ui.ContentTypeYAML, expanding)}[i%2]}
		})
		Expect(controller.Start(Ctx)).To(Succeed())
		Eventually(reason, whileWriting).WithArguments("page-299").Should(Equal(ui.ReasonOverBudget))
		Expect(PeakMiB(controller.OS())).To(BeNumerically("<", 256))
	})

	// This comes last, so that no other spec has to wait for its 100 MB to be deleted.
	It("have their newest content left out, until there is room again", func() {
		const count = 200
		var earlier []string
		Expect(kcpclient.EachMetadata(Ctx, greedy.Config, ui.GroupVersion.WithResource("contentconfigurations"), func(cc *metav1.PartialObjectMetadata) {
			earlier = append(earlier, cc.Name)
		})).To(Succeed())
		for _, name := range earlier {
			greedy.Remove(&ui.ContentConfiguration{}, name)
		}
		name := func(i int) string { return fmt.Sprintf("page-%03d", i) }
		large := Page(noise(2, 490<<10))
		several(count, func(i int) client.Object {
			return &ui.ContentConfiguration{ObjectMeta: metav1.ObjectMeta{Name: name(i)}, Spec: Inline(ui.ContentTypeJSON, large)}
		})
		// A failure must not print them.
		served := func() ([]string, error) {
			results, err := greedy.Navigation()()
			return slices.DeleteFunc(slices.Sorted(maps.Keys(results)), func(name string) bool { return !strings.HasPrefix(name, "page-") }), err
		}
		staySmall(func() {
			Eventually(reason, whileWriting).WithArguments(name(count - 1)).Should(Equal(ui.ReasonOverBudget))
			Eventually(served).Should(HaveLen(16))
			Eventually(func() float64 { return Backlog(p.Process(ContentController).MetricsURL) }, whileWriting).Should(BeZero())
			Expect(modest.Navigation()()).To(HaveKey("page"))
		}, ContentWorkspace, ContentController)
		Expect(Metric(p.Process(ContentController).MetricsURL, WritesMetric)).To(BeZero(), "a restart changes no verdict")

		before := Must(served())
		greedy.Remove(&ui.ContentConfiguration{}, before[0])
		Eventually(served).Should(SatisfyAll(HaveLen(16), Not(ContainElement(before[0]))))
		for _, name := range Must(served()) {
			Eventually(reason).WithArguments(name).Should(Equal(ui.ReasonComplete))
		}
	})
})

var _ = Describe("Remote content that is over the budget", Label("ui"), func() {
	It("keeps its result, and is served again once it is shrunk and refreshed", func() {
		author, origin := NewAuthor(), NewOrigin(Sending(Page(noise(5, 200<<10))))
		Replace(ContentController, "--max-contents-size=100Ki")
		narrow := StartReplica(ContentWorkspace, "--max-contents-size=100Ki")
		author.Put("remote", nil, Remote(origin.URL))
		Eventually(author.Cc("remote")).Should(SatisfyAll(BeUnready(ui.ReasonOverBudget, "100Ki"), HaveResult(HaveLen(len(Page(""))+200<<10))))
		Eventually(author.NavigationAt(narrow.URL)).ShouldNot(HaveKey("remote"))

		origin.Serve(Sending(Page("Small")))
		author.PatchYAML(&ui.ContentConfiguration{}, "remote", "metadata: {labels: {"+ui.RefreshLabel+": now}}")
		Eventually(author.Cc("remote")).Should(BeComplete(Page("Small")))
		Eventually(author.NavigationAt(narrow.URL)).Should(HaveKey("remote"))
	})
})
