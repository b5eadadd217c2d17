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

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	terminal "github.com/souk-project/souk/apis/terminal/v1alpha1"
	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/localstack"
)

var _ = Describe("After a fault, informers equal fresh lists, and stored entries match served ones:", Label("core"), func() {
	var (
		provider, tenant *workspace
		group, name      string
		round            int
	)
	BeforeEach(func() {
		provider, tenant, group = newAuthor(), newAccount(), newGroup()
		name = provider.publish(group)
		tenant.bind("mine", tenant.sees(name))
		provider.content("page", forExport(group, ui.EntityAccount), page("First"))
		tenant.sees(name, inPhase(marketplace.PhaseInstalled))
	})
	// edit changes an entry and a page, and does not wait for anyone to notice.
	edit := func() {
		GinkgoHelper()
		round++
		provider.patch(&marketplace.Offering{}, group, fmt.Sprintf("spec: {displayName: Round %d}", round))
		provider.put("page", forExport(group, ui.EntityAccount), inline(ui.ContentTypeJSON, page(fmt.Sprint("Round ", round))))
	}
	// during does something in the middle of a burst of work for every binary of the marketplace and the UI.
	during := func(fault func()) {
		GinkgoHelper()
		for i := range 8 {
			extra := fmt.Sprint("extra-", i, ".", group)
			provider.emptyExport(extra)
			provider.offering(extra, extra, "team")
			edit()
			if i == 4 {
				fault()
				provider.remove(&marketplace.Offering{}, "extra-0."+group)
			}
		}
	}
	settles := func(w *witness) {
		GinkgoHelper()
		Eventually(tenant.served(name)).WithTimeout(3 * time.Minute).Should(SatisfyAll(titled(fmt.Sprint("Round ", round)), inPhase(marketplace.PhaseInstalled)))
		Eventually(tenant.navigation()).WithTimeout(3 * time.Minute).Should(HaveKeyWithValue("page", page(fmt.Sprint("Round ", round))))
		w.agrees()
	}

	DescribeTable("kill -9 in mid-work of", func(binary string) {
		w := tenant.witness(stack.MarketplaceURL())
		during(func() { Expect(stack.Process(binary).OS().Kill()).To(Succeed()) })
		settles(w)
		Eventually(entryNames(tenant)).Should(WithTransform(func(names []string) []string {
			return slices.DeleteFunc(names, func(name string) bool { return !strings.Contains(name, "."+group) })
		}, HaveLen(7)))
		Expect(stack.Process(binary).AwaitReady(ctx)).To(Succeed())
	},
		Entry(controller, controller), Entry(virtualWorkspace, virtualWorkspace), Entry(contentController, contentController), Entry(contentWorkspace, contentWorkspace),
	)

	It("kill -9 of the terminal controller as it starts shells, and of the module controller as it switches a module on", func() {
		w, admin := tenant.witness(stack.MarketplaceURL()), operator()
		tenant.install(terminal.ExportName)
		for i := range 4 {
			Eventually(tenant.createTerminal).WithArguments(fmt.Sprint("shell-", i)).Should(Succeed())
		}
		stack.crash(terminalController)
		Expect(stack.Process(terminalController).AwaitReady(ctx)).To(Succeed())
		for i := range 4 {
			t := tenant.terminal(fmt.Sprint("shell-", i))
			Eventually(t).Should(HaveField("Status.Phase", terminal.PhaseReady))
			Eventually(get(http.DefaultClient, strings.TrimSuffix(sessionURL(must(t())), "ws")+"readyz")).Should(haveCode(http.StatusOK))
		}

		forgetLater(sampleModule)
		Expect(admin.applyFile(readFile(moduleSamples + "definition.yaml"))).To(printing("created"))
		admin.apply("%s", readFile(moduleSamples+"settings.yaml"))
		Eventually(admin.settings(sampleModule)).WithPolling(5 * time.Millisecond).Should(HaveField("Status.Condition", modules.VerdictAccepted))
		stack.crash(moduleController)
		Eventually(admin.settings(sampleModule)).Should(beOn())
		Eventually(entryNames(tenant)).Should(ContainElement(HavePrefix("trustyai.example.com")))
		Expect(stack.Process(moduleController).AwaitReady(ctx)).To(Succeed())
		edit()
		settles(w)
	})

	It("kcp is restarted, and no binary with it", func() {
		w, before := tenant.witness(stack.MarketplaceURL()), map[string]int{}
		for _, binary := range services {
			before[binary] = stack.Process(binary).OS().Pid
		}
		failures := func() float64 {
			return metric(stack.Process(virtualWorkspace).MetricsURL, "souk_export_watch_errors_total")
		}
		earlier := failures()
		second := provider.publish(newGroup())
		entry := tenant.sees(second)
		during(func() {
			tenant.bind("half-done", entry)
			stack.crash(localstack.KCP)
			Expect(stack.Process(localstack.KCP).AwaitReady(ctx)).To(Succeed())
			Eventually(provider.offeringNamed(group)).Should(Not(BeNil()))
		})
		settles(w)
		// Whether kcp finishes a binding that it died on is up to kcp. The entry must say what kcp says.
		Eventually(func(g Gomega) {
			phase, _, _ := unstructured.NestedString(tenant.raw("APIBinding", "half-done").Object, "status", "phase")
			g.Expect(tenant.served(second)()).To(WithTransform(func(e *marketplace.MarketplaceEntry) bool { return e.Status.Phase == marketplace.PhaseInstalled }, Equal(phase == "Bound")))
		}).Should(Succeed())
		for _, binary := range services {
			Expect(stack.Process(binary).OS().Pid).To(Equal(before[binary]), binary)
		}
		Expect(failures()).To(BeNumerically(">", earlier))
		Expect(operator().modules("enable", "ui")).To(printing("The module is on"))
	})

	It("objects are deleted while the services' watches are down", func() {
		w, gone := tenant.witness(stack.MarketplaceURL()), newGroup()
		doomed := provider.publish(gone)
		provider.content("doomed", forExport(group, ui.EntityAccount), page("Doomed"))
		tenant.sees(doomed)
		Eventually(tenant.navigation()).Should(HaveKey("doomed"))
		signal := func(signal syscall.Signal) {
			for _, binary := range services {
				Expect(stack.Process(binary).OS().Signal(signal)).To(Succeed())
			}
		}
		signal(syscall.SIGSTOP)
		DeferCleanup(signal, syscall.SIGCONT)
		// A kcp that has restarted cannot resume their watches, so they must find the deletions in a list.
		stack.crash(localstack.KCP)
		Expect(stack.Process(localstack.KCP).AwaitReady(ctx)).To(Succeed())
		Eventually(provider.offeringNamed(group)).Should(Not(BeNil()))
		provider.remove(&marketplace.Offering{}, gone)
		provider.remove(&ui.ContentConfiguration{}, "doomed")
		edit()
		signal(syscall.SIGCONT)

		settles(w)
		Eventually(entryNames(tenant)).ShouldNot(ContainElement(doomed))
		Eventually(tenant.navigation()).ShouldNot(HaveKey("doomed"))
	})

	It("the leader is lost, with two replicas", func() {
		w := tenant.witness(stack.MarketplaceURL())
		leader := replace(controller, "--leader-elect")
		Eventually(leader.Err).Should(gbytes.Say(`Starting workers" controller=stored-entries`))
		standby := startReplica(controller, "--leader-elect")
		DeferCleanup(func() { leader.Kill() })
		// A stopped process keeps its lease and its connections, as one that is cut off does.
		during(func() { leader.Signal(syscall.SIGSTOP) })
		settles(w)
		Expect(metric(standby.metricsURL, writesMetric)).To(BeNumerically(">", 0))

		By("letting the old leader come back, to find that it is none")
		Eventually(leader.Signal(syscall.SIGCONT)).Should(gexec.Exit(1))
		edit()
		settles(w)
	})

	It("a client is moved between two replicas, and does not loop on 410", func() {
		replicas := []string{stack.MarketplaceURL(), startReplica(virtualWorkspace).url}
		front := stack.newBalancer(replicas[0])
		w := tenant.witness(front.URL)
		const moves = 4
		for i := range moves {
			edit()
			front.moveTo(replicas[(i+1)%2])
			edit()
			settles(w)
		}
		// client-go tries a version that is gone twice: with its watch, and with its list.
		Expect(front.codes[http.StatusGone].Load()).To(BeNumerically("<=", 2*moves))
	})

	It("one tenant floods, and gets 429 while another is served", func() {
		limited, flooder := startReplica(virtualWorkspace, "--max-workspace-qps=50", "--max-workspace-watches=2"), newTenant()
		flooder.sees(name)
		w, url := tenant.witness(limited.url), flooder.servedBy(limited.url).Host+entriesPath

		var (
			flood   sync.WaitGroup
			refusal atomic.Pointer[response]
		)
		flooding, stop := context.WithTimeout(ctx, time.Minute)
		defer flood.Wait()
		defer stop()
		for range 16 {
			ask := get(flooder.http(), url)
			flood.Go(func() {
				for n := 0; n < 20_000 && flooding.Err() == nil; n++ {
					if answer, _ := ask(); answer.Code == http.StatusTooManyRequests {
						refusal.Store(&answer)
					}
				}
			})
		}
		Eventually(refusal.Load).Should(HaveValue(beRetryable("limit of 50 requests a second")))
		for range 10 {
			Expect(get(tenant.http(), tenant.servedBy(limited.url).Host+entriesPath)()).To(haveCode(http.StatusOK))
		}
		edit()
		settles(w)
		stop()
		flood.Wait()

		By("serving the first again, and bounding its watches")
		Eventually(func() float64 {
			before := metric(limited.metricsURL, "souk_throttled_requests_total")
			for range 3 {
				must(get(flooder.http(), url)())
			}
			return metric(limited.metricsURL, "souk_throttled_requests_total") - before
		}).Should(BeZero())
		for range 2 {
			Eventually(get(flooder.http(), url)).Should(haveCode(http.StatusOK))
			other := stream(tenant.http(), tenant.servedBy(limited.url).Host+entriesPath+"?watch=true")
			Expect(get(tenant.http(), tenant.servedBy(limited.url).Host+entriesPath+"?watch=true&timeoutSeconds=1")()).To(beRetryable("2 open watches"))
			Expect(other.Close()).To(Succeed())
			Eventually(metric).WithArguments(limited.metricsURL, "souk_watches").Should(BeEquivalentTo(1))
		}
	})

	It("access is revoked during a watch, which ends it, and is then granted again", func() {
		const rules = "{apiGroups: [marketplace.platform-mesh.io], resources: ['*'], verbs: [get, list]}"
		tenant.grant(localstack.GlobexAdmin, rules)
		guest := tenant.as(localstack.GlobexAdmin)
		w := guest.witness(stack.MarketplaceURL())
		events := gbytes.BufferReader(stream(guest.http(), guest.url()+entriesPath+"?watch=true"))

		tenant.remove(&rbacv1.ClusterRoleBinding{}, "guest")
		Eventually(events.Closed).Should(BeTrue())
		Expect(events).To(gbytes.Say(`"type":"ERROR".*"code":403`))
		edit()
		tenant.grant(localstack.GlobexAdmin, rules)
		settles(w)
	})

	It("watchers come and go, and leave no goroutine behind", func() {
		r := startReplica(virtualWorkspace)
		w, url := tenant.witness(r.url), tenant.servedBy(r.url).Host+entriesPath+"?watch=true"
		goroutines := func() float64 { return metric(r.metricsURL, "go_goroutines") }
		before := goroutines()
		var watches []io.Closer
		for range 200 {
			watches = append(watches, stream(tenant.http(), url))
		}
		Expect(goroutines()).To(BeNumerically(">=", before+200))
		edit()
		for _, watch := range watches {
			Expect(watch.Close()).To(Succeed())
		}
		settles(w)
		// A few belong to connections that stay open for reuse.
		Eventually(goroutines).Should(BeNumerically("<=", before+10))
	})
})
