package e2e_test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	terminal "github.com/souk-project/souk/apis/terminal/v1alpha1"
	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/localstack"
)

var _ = Describe("Switching a module", Label("core"), func() {
	offers := func(w *workspace, export string) func() bool {
		return func() bool {
			return slices.ContainsFunc(must(entryNames(w.virtual())()), func(name string) bool { return strings.HasPrefix(name, export) })
		}
	}

	It("takes ui off and on again, with the marketplace answering throughout, and the same navigation afterwards", func() {
		author, tenant, group := newAuthor(), newAccount(), newGroup()
		entry := author.publish(group)
		author.content("page", forExport(group, ui.EntityAccount), page("Page"))
		author.content("doomed", nil, page("Doomed"))
		author.patch(&ui.ContentConfiguration{}, "doomed", "metadata: {finalizers: [ui.platform-mesh.io/cleanup]}")
		tenant.bind("mine", tenant.sees(entry))
		Eventually(tenant.navigation()).Should(HaveKey("page"))
		before, stored := must(tenant.navigation()()), must(author.cc("page")())

		var (
			asking  sync.WaitGroup
			answers []int
		)
		asked, stop := context.WithCancel(ctx)
		ask := get(tenant.http(), tenant.servedBy(stack.MarketplaceURL()).Host+entriesPath+"/"+entry)
		asking.Go(func() {
			wait.UntilWithContext(asked, func(context.Context) {
				answer, _ := ask()
				answers = append(answers, answer.Code)
			}, 20*time.Millisecond)
		})
		defer stop()

		switchOff("ui")
		Eventually(listening).WithArguments([]int{portOf(stack.ContentURL()), portOf(stack.ValidatorURL()), portOf(stack.Process(contentController).HealthURL)}).Should(BeEmpty())
		Eventually(offers(tenant, ui.ExportName)).Should(BeFalse())
		Expect(offers(tenant, terminal.ExportName)()).To(BeTrue())
		Expect(author.cc("page")()).To(Equal(stored))
		Expect(author.kubectl("", "delete", "contentconfiguration", "doomed", "--timeout=1m")).To(printing("deleted"))

		Expect(operator().modules("enable", "ui")).To(printing("The module is on"))
		Expect(tenant.navigation()()).To(Equal(before))
		Eventually(offers(tenant, ui.ExportName)).Should(BeTrue())
		stop()
		asking.Wait()
		Expect(answers).To(SatisfyAll(Not(BeEmpty()), HaveEach(http.StatusOK)))
	})

	It("ends running terminals, says why no new one starts, and has them work at once when it is back", func() {
		user := newTerminalUser()
		job := connect(sessionURL(user.startTerminal("mine", terminal.PhaseReady)), user.Config.BearerToken).pid()

		switchOff("terminal")
		user.losesTerminal("mine")
		Eventually(alive(job)).Should(BeFalse())
		Eventually(user.createTerminal).WithArguments("new").Should(MatchError(ContainSubstring("the module terminal is off")))
		Eventually(listening).WithArguments([]int{portOf(stack.TerminalURL())}).Should(BeEmpty())

		Expect(operator().modules("enable", "terminal")).To(printing("The module is on"))
		Expect(user.createTerminal("new")).To(Succeed())
		Eventually(user.terminal("new")).Should(HaveField("Status.Phase", terminal.PhaseReady))
	})

	It("follows a default, and takes a deleted definition for off, even while the controller is down", func() {
		w, tenant := operator(), newTenant()
		forgetLater(sampleModule)
		definition := strings.Replace(readFile(moduleSamples+"definition.yaml"), "spec:\n", "spec:\n  enabledByDefault: true\n", 1)
		Expect(w.applyFile(definition)).To(printing("created"))
		Eventually(w.definition(sampleModule)).Should(beReady(modules.ReasonEnabled))
		tenant.install("trustyai.example.com")
		tenant.apply("{apiVersion: trustyai.example.com/v1, kind: Evaluation, metadata: {name: mine, finalizers: [trustyai.example.com/job, example.org/mine]}, spec: {model: small}}")

		process := pause(moduleController)
		w.remove(&modules.ModuleDefinition{}, sampleModule)
		Expect(process.Start(ctx)).To(Succeed())
		Eventually(offers(tenant, "trustyai.example.com")).Should(BeFalse())
		Eventually(func() string {
			return tenant.kubectl("", "get", "evaluation", "mine", "-o=jsonpath={.spec.model} {.metadata.finalizers}").Out
		}).Should(Equal(`small ["example.org/mine"]`))
		Expect(tenant.kubectl("", "patch", "evaluation", "mine", "--type=merge", `-p={"metadata":{"finalizers":null}}`)).To(printing("patched"))

		By("bringing it back, and withdrawing an offering that a new definition drops")
		Expect(w.applyFile(definition)).To(printing("created"))
		Eventually(offers(tenant, "trustyai.example.com")).Should(BeTrue())
		unlisted, _, _ := strings.Cut(definition, "        - apiVersion: marketplace.platform-mesh.io/v1alpha1\n          kind: Offering")
		Expect(w.applyFile(unlisted)).To(printing("configured"))
		Eventually(offers(tenant, "trustyai.example.com")).Should(BeFalse())
	})

	It("reports an object that kcp refuses, and a workload that does not answer", func() {
		w, workload := operator(), newOrigin(http.NotFound)
		forgetLater("base")
		Expect(w.applyFile(definitionFile("base", "{workspaces: [{objects: [{apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: Bad_Name}}]}]}"))).To(printing("created"))
		Expect(w.modules("enable", "base")).To(failWith("stored, but not in force", "Bad_Name"))

		Expect(w.applyFile(definitionFile("base", "{startupURLs: ['"+workload.URL+"']}"))).To(printing("configured"))
		Eventually(w.settings("base")).Should(beUnready(modules.ReasonStarting, "startupURLs"))
		Expect(w.definition("base")()).To(haveCondition(modules.ConditionInstalled, metav1.ConditionTrue, modules.ReasonEnabled, ""))
		workload.serve(sending("ok"))
		Eventually(w.settings("base")).Should(beOn())
	})
})

var _ = Describe("A module's binary", Label("core"), func() {
	It("follows the terminals' limits and lifetime without a restart", func() {
		user := newTerminalUser()
		user.startTerminal("first", terminal.PhaseReady)
		setFor("terminal", "limits.perWorkspace=1")
		Eventually(func() result {
			return user.kubectl("{apiVersion: terminal.platform-mesh.io/v1alpha1, kind: Terminal, metadata: {name: second}}", "create", "--dry-run=server", "--filename=-")
		}).Should(failWith("limit of 1 terminals per workspace"))
		setFor("terminal", "lifetime=1s")
		user.losesTerminal("first")
	})

	It("follows the networks that content may come from, both ways", func() {
		process := pause(contentController)
		flags := process.Args
		DeferCleanup(func() { process.Args = flags })
		process.Args = slices.DeleteFunc(slices.Clone(flags), func(arg string) bool {
			return strings.HasPrefix(arg, "--allow-networks") || strings.HasPrefix(arg, "--refresh-interval")
		})
		Expect(process.Start(ctx)).To(Succeed())
		author, source := newAuthor(), newOrigin(sending(page("Remote")))
		author.put("remote", nil, remote(source.URL))
		Eventually(author.cc("remote")).Should(beUnready(ui.ReasonFetchFailed, "loopback"))

		Expect(operator().modules("set", "ui", "content.allowNetworks=10.0.0.0/33")).To(failWith("spec.settings.content.allowNetworks[0]", "10.96.0.0/12"))
		setFor("ui", "content.allowNetworks=::1, 127.0.0.0/8")
		Eventually(author.cc("remote")).Should(beComplete(page("Remote")))
		setFor("ui", "content.allowNetworks=::1")
		Eventually(author.cc("remote")).Should(beUnready(ui.ReasonFetchFailed, "loopback"))
	})

	It("of the module controller names a bad flag", func() {
		Expect(run(command(moduleController))).To(failWith("--kubeconfig", "kcp's admin"))
		flags := stack.Process(moduleController).Args
		for _, bad := range []string{"--platform-workspace=ops", "--webhook-url=http://127.0.0.1", "--resync-interval=0"} {
			name, _, _ := strings.Cut(bad, "=")
			Expect(run(command(localstack.ModuleController, append(slices.Clone(flags), bad)...))).To(failWith(name))
		}
	})
})
