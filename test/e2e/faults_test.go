package e2e_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/clientcmd"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	terminal "github.com/souk-project/souk/apis/terminal/v1alpha1"
	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/localstack"
	. "github.com/souk-project/souk/test/framework"
)

var _ = Describe("After a fault, informers equal fresh lists, and stored entries match served ones:", Label("core"), func() {
	var (
		provider, tenant *Workspace
		group, name      string
		round            int
	)
	BeforeEach(func() {
		provider, tenant, group = NewAuthor(), NewAccount(), NewGroup()
		name = provider.Publish(group)
		tenant.BindEntry("mine", tenant.Sees(name))
		provider.Content("page", ForExport(group, ui.EntityAccount), Page("First"))
		tenant.Sees(name, InPhase(marketplace.PhaseInstalled))
	})
	// edit changes an entry and a page, and does not wait for anyone to notice.
	edit := func() {
		GinkgoHelper()
		round++
		provider.PatchYAML(&marketplace.Offering{}, group, fmt.Sprintf("spec: {displayName: Round %d}", round))
		provider.Put("page", ForExport(group, ui.EntityAccount), Inline(ui.ContentTypeJSON, Page(fmt.Sprint("Round ", round))))
	}
	// during does something in the middle of a burst of work for every binary of the marketplace and the UI.
	during := func(fault func()) {
		GinkgoHelper()
		for i := range 8 {
			extra := fmt.Sprint("extra-", i, ".", group)
			provider.EmptyExport(extra)
			provider.Offering(extra, extra, "team")
			edit()
			if i == 4 {
				fault()
				provider.Remove(&marketplace.Offering{}, "extra-0."+group)
			}
		}
	}
	settles := func(w *Witness) {
		GinkgoHelper()
		Eventually(tenant.Served(name)).WithTimeout(3 * time.Minute).Should(SatisfyAll(Titled(fmt.Sprint("Round ", round)), InPhase(marketplace.PhaseInstalled)))
		Eventually(tenant.Navigation()).WithTimeout(3 * time.Minute).Should(HaveKeyWithValue("page", Page(fmt.Sprint("Round ", round))))
		w.Agrees()
	}

	DescribeTable("kill -9 in mid-work of", func(binary string) {
		w := tenant.Witness(Shared.MarketplaceURL())
		during(func() { Expect(Shared.Process(binary).OS().Kill()).To(Succeed()) })
		settles(w)
		Eventually(EntryNames(tenant)).Should(WithTransform(func(names []string) []string {
			return slices.DeleteFunc(names, func(name string) bool { return !strings.Contains(name, "."+group) })
		}, HaveLen(7)))
		Expect(Shared.Process(binary).AwaitReady(Ctx)).To(Succeed())
	},
		Entry(Controller, Controller), Entry(VirtualWorkspace, VirtualWorkspace), Entry(ContentController, ContentController), Entry(ContentWorkspace, ContentWorkspace),
	)

	It("kill -9 of the terminal controller as it starts shells, and of the module controller as it switches a module on", func() {
		w, admin := tenant.Witness(Shared.MarketplaceURL()), Operator()
		tenant.Install(terminal.ExportName)
		for i := range 4 {
			Eventually(tenant.CreateTerminal).WithArguments(fmt.Sprint("shell-", i)).Should(Succeed())
		}
		Shared.Crash(TerminalController)
		Expect(Shared.Process(TerminalController).AwaitReady(Ctx)).To(Succeed())
		for i := range 4 {
			t := tenant.Terminal(fmt.Sprint("shell-", i))
			Eventually(t).Should(HaveField("Status.Phase", terminal.PhaseReady))
			Eventually(Get(http.DefaultClient, strings.TrimSuffix(SessionURL(Must(t())), "ws")+"readyz")).Should(HaveCode(http.StatusOK))
		}

		ForgetLater(SampleModule)
		Expect(admin.ApplyFile(ReadFile(ModuleSamples + "definition.yaml"))).To(Printing("created"))
		admin.ApplyYAML("%s", ReadFile(ModuleSamples+"settings.yaml"))
		Eventually(admin.Settings(SampleModule)).WithPolling(5 * time.Millisecond).Should(HaveField("Status.Condition", modules.VerdictAccepted))
		Shared.Crash(ModuleController)
		Eventually(admin.Settings(SampleModule)).Should(BeOn())
		Eventually(EntryNames(tenant)).Should(ContainElement(HavePrefix("trustyai.example.com")))
		Expect(Shared.Process(ModuleController).AwaitReady(Ctx)).To(Succeed())
		edit()
		settles(w)
	})

	It("kcp is restarted, and no binary with it", func() {
		w, before := tenant.Witness(Shared.MarketplaceURL()), map[string]int{}
		for _, binary := range Services {
			before[binary] = Shared.Process(binary).OS().Pid
		}
		failures := func() float64 {
			return Metric(Shared.Process(VirtualWorkspace).MetricsURL, "souk_export_watch_errors_total")
		}
		earlier := failures()
		second := provider.Publish(NewGroup())
		entry := tenant.Sees(second)
		during(func() {
			tenant.BindEntry("half-done", entry)
			Shared.Crash(localstack.KCP)
			Expect(Shared.Process(localstack.KCP).AwaitReady(Ctx)).To(Succeed())
			Eventually(provider.OfferingNamed(group)).Should(Not(BeNil()))
		})
		settles(w)
		// Whether kcp finishes a binding that it died on is up to kcp. The entry must say what kcp says.
		Eventually(func(g Gomega) {
			phase, _, _ := unstructured.NestedString(tenant.Raw("APIBinding", "half-done").Object, "status", "phase")
			g.Expect(tenant.Served(second)()).To(WithTransform(func(e *marketplace.MarketplaceEntry) bool { return e.Status.Phase == marketplace.PhaseInstalled }, Equal(phase == "Bound")))
		}).Should(Succeed())
		for _, binary := range Services {
			Expect(Shared.Process(binary).OS().Pid).To(Equal(before[binary]), binary)
		}
		Expect(failures()).To(BeNumerically(">", earlier))
		// client-go may back off for a minute, which is longer than the command waits for a first word.
		Eventually(func() Result { return Operator().Modules("enable", "ui") }, "3m").Should(Printing("The module is on"))
	})

	It("objects are deleted while the services' watches are down", func() {
		w, gone := tenant.Witness(Shared.MarketplaceURL()), NewGroup()
		doomed := provider.Publish(gone)
		provider.Content("doomed", ForExport(group, ui.EntityAccount), Page("Doomed"))
		tenant.Sees(doomed)
		Eventually(tenant.Navigation()).Should(HaveKey("doomed"))
		signal := func(signal syscall.Signal) {
			for _, binary := range Services {
				Expect(Shared.Process(binary).OS().Signal(signal)).To(Succeed())
			}
		}
		signal(syscall.SIGSTOP)
		DeferCleanup(signal, syscall.SIGCONT)
		// A kcp that has restarted cannot resume their watches, so they must find the deletions in a list.
		Shared.Crash(localstack.KCP)
		Expect(Shared.Process(localstack.KCP).AwaitReady(Ctx)).To(Succeed())
		Eventually(provider.OfferingNamed(group)).Should(Not(BeNil()))
		provider.Remove(&marketplace.Offering{}, gone)
		provider.Remove(&ui.ContentConfiguration{}, "doomed")
		edit()
		signal(syscall.SIGCONT)

		settles(w)
		Eventually(EntryNames(tenant)).ShouldNot(ContainElement(doomed))
		Eventually(tenant.Navigation()).ShouldNot(HaveKey("doomed"))
	})

	It("kcp's front door is shut for 40 seconds, which a leader waits out", func() {
		door, config := Shared.NewBalancer(Shared.KCPURL()), Must(clientcmd.LoadFromFile(install.KubeconfigPath(Shared.KubeconfigDir(), Controller)))
		config.Clusters["kcp"].Server = strings.Replace(config.Clusters["kcp"].Server, Shared.KCPURL(), door.URL, 1)
		leader := Replace(Controller, "--leader-elect", "--kubeconfig="+WriteTemp(Must(clientcmd.Write(*config))))
		Eventually(leader.Err).Should(gbytes.Say(`Starting workers" controller=stored-entries`))
		standby, w := StartReplica(Controller, "--leader-elect"), tenant.Witness(Shared.MarketplaceURL())
		door.MoveTo("https://127.0.0.1:" + FreePort())
		Consistently(leader.Session, 40*time.Second).ShouldNot(gexec.Exit())
		door.MoveTo(Shared.KCPURL())
		// By then, a lease that was not renewed would have ended.
		Consistently(leader.Session, 30*time.Second).ShouldNot(gexec.Exit())
		edit()
		settles(w)
		Expect(Metric(standby.MetricsURL, WritesMetric)).To(BeZero())
	})

	It("the leader is lost, with two replicas", func() {
		w := tenant.Witness(Shared.MarketplaceURL())
		leader := Replace(Controller, "--leader-elect")
		Eventually(leader.Err).Should(gbytes.Say(`Starting workers" controller=stored-entries`))
		standby := StartReplica(Controller, "--leader-elect")
		DeferCleanup(func() { leader.Kill() })
		// A stopped process keeps its lease and its connections, as one that is cut off does.
		during(func() { leader.Signal(syscall.SIGSTOP) })
		settles(w)
		Expect(Metric(standby.MetricsURL, WritesMetric)).To(BeNumerically(">", 0))

		By("letting the old leader come back, to find that it is none")
		Eventually(leader.Signal(syscall.SIGCONT)).Should(gexec.Exit(1))
		edit()
		settles(w)
	})

	It("a client is moved between two replicas, and does not loop on 410", func() {
		replicas := []string{Shared.MarketplaceURL(), StartReplica(VirtualWorkspace).URL}
		front := Shared.NewBalancer(replicas[0])
		w := tenant.Witness(front.URL)
		const moves = 4
		for i := range moves {
			edit()
			front.MoveTo(replicas[(i+1)%2])
			edit()
			settles(w)
		}
		// client-go tries a version that is gone twice: with its watch, and with its list.
		Expect(front.Codes[http.StatusGone].Load()).To(BeNumerically("<=", 2*moves))
	})

	It("one tenant floods, and gets 429 while another is served", func() {
		limited, flooder := StartReplica(VirtualWorkspace, "--max-workspace-qps=50", "--max-workspace-watches=2"), NewTenant()
		flooder.Sees(name)
		w, url := tenant.Witness(limited.URL), flooder.ServedBy(limited.URL).Host+EntriesPath

		var (
			flood   sync.WaitGroup
			refusal atomic.Pointer[Response]
		)
		flooding, stop := context.WithTimeout(Ctx, time.Minute)
		defer flood.Wait()
		defer stop()
		for range 16 {
			ask := Get(flooder.HTTP(), url)
			flood.Go(func() {
				for n := 0; n < 20_000 && flooding.Err() == nil; n++ {
					if answer, _ := ask(); answer.Code == http.StatusTooManyRequests {
						refusal.Store(&answer)
					}
				}
			})
		}
		Eventually(refusal.Load).Should(HaveValue(BeRetryable("limit of 50 requests a second")))
		for range 10 {
			Expect(Get(tenant.HTTP(), tenant.ServedBy(limited.URL).Host+EntriesPath)()).To(HaveCode(http.StatusOK))
		}
		edit()
		settles(w)
		stop()
		flood.Wait()

		By("serving the first again, and bounding its watches")
		Eventually(func() float64 {
			before := Metric(limited.MetricsURL, "souk_throttled_requests_total")
			for range 3 {
				Must(Get(flooder.HTTP(), url)())
			}
			return Metric(limited.MetricsURL, "souk_throttled_requests_total") - before
		}).Should(BeZero())
		for range 2 {
			Eventually(Get(flooder.HTTP(), url)).Should(HaveCode(http.StatusOK))
			other := stream(tenant.HTTP(), tenant.ServedBy(limited.URL).Host+EntriesPath+"?watch=true")
			Expect(Get(tenant.HTTP(), tenant.ServedBy(limited.URL).Host+EntriesPath+"?watch=true&timeoutSeconds=1")()).To(BeRetryable("2 open watches"))
			Expect(other.Close()).To(Succeed())
			Eventually(Metric).WithArguments(limited.MetricsURL, "souk_watches").Should(BeEquivalentTo(1))
		}
	})

	It("access is revoked during a watch, which ends it, and is then granted again", func() {
		const rules = "{apiGroups: [marketplace.platform-mesh.io], resources: ['*'], verbs: [get, list]}"
		tenant.Grant(localstack.GlobexAdmin, rules)
		guest := tenant.AsUser(localstack.GlobexAdmin)
		w := guest.Witness(Shared.MarketplaceURL())
		events := gbytes.BufferReader(stream(guest.HTTP(), guest.URL()+EntriesPath+"?watch=true"))

		tenant.Remove(&rbacv1.ClusterRoleBinding{}, "guest")
		Eventually(events.Closed).Should(BeTrue())
		Expect(events).To(gbytes.Say(`"type":"ERROR".*"code":403`))
		edit()
		tenant.Grant(localstack.GlobexAdmin, rules)
		settles(w)
	})

	It("watchers come and go, and leave no goroutine behind", func() {
		r := StartReplica(VirtualWorkspace)
		w, url := tenant.Witness(r.URL), tenant.ServedBy(r.URL).Host+EntriesPath+"?watch=true"
		goroutines := func() float64 { return Metric(r.MetricsURL, "go_goroutines") }
		before := goroutines()
		var watches []io.Closer
		for range 200 {
			watches = append(watches, stream(tenant.HTTP(), url))
		}
		Eventually(Metric).WithArguments(r.MetricsURL, "souk_watches").Should(BeNumerically(">=", 200))
		edit()
		for _, watch := range watches {
			Expect(watch.Close()).To(Succeed())
		}
		settles(w)
		// A few belong to connections that stay open for reuse.
		Eventually(goroutines).Should(BeNumerically("<=", before+10))
	})
})
