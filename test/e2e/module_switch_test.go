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
	. "github.com/souk-project/souk/test/framework"
)

var _ = Describe("Switching a module", Label("core"), func() {
	offers := func(w *Workspace, export string) func() bool {
		return func() bool {
			return slices.ContainsFunc(Must(EntryNames(w.Virtual())()), func(name string) bool { return strings.HasPrefix(name, export) })
		}
	}

	It("takes ui off and on again, with the marketplace answering throughout, and the same navigation afterwards", func() {
		author, tenant, group := NewAuthor(), NewAccount(), NewGroup()
		entry := author.Publish(group)
		author.Content("page", ForExport(group, ui.EntityAccount), Page("Page"))
		author.Content("doomed", nil, Page("Doomed"))
		author.PatchYAML(&ui.ContentConfiguration{}, "doomed", "metadata: {finalizers: [ui.platform-mesh.io/cleanup]}")
		tenant.BindEntry("mine", tenant.Sees(entry))
		Eventually(tenant.Navigation()).Should(HaveKey("page"))
		before, stored := Must(tenant.Navigation()()), Must(author.Cc("page")())

		var (
			asking  sync.WaitGroup
			answers []int
		)
		asked, stop := context.WithCancel(Ctx)
		ask := Get(tenant.HTTP(), tenant.ServedBy(Shared.MarketplaceURL()).Host+EntriesPath+"/"+entry)
		asking.Go(func() {
			wait.UntilWithContext(asked, func(context.Context) {
				answer, _ := ask()
				answers = append(answers, answer.Code)
			}, 20*time.Millisecond)
		})
		defer stop()

		SwitchOff("ui")
		Eventually(listening).WithArguments([]int{portOf(Shared.ContentURL()), portOf(Shared.ValidatorURL()), portOf(Shared.Process(ContentController).HealthURL)}).Should(BeEmpty())
		Eventually(offers(tenant, ui.ExportName)).Should(BeFalse())
		Expect(offers(tenant, terminal.ExportName)()).To(BeTrue())
		Expect(author.Cc("page")()).To(Equal(stored))
		Expect(author.Kubectl("", "delete", "contentconfiguration", "doomed", "--timeout=1m")).To(Printing("deleted"))

		Expect(Operator().Modules("enable", "ui")).To(Printing("The module is on"))
		Expect(tenant.Navigation()()).To(Equal(before))
		Eventually(offers(tenant, ui.ExportName)).Should(BeTrue())
		stop()
		asking.Wait()
		Expect(answers).To(SatisfyAll(Not(BeEmpty()), HaveEach(http.StatusOK)))
	})

	It("ends running terminals, says why no new one starts, and has them work at once when it is back", func() {
		user := NewTerminalUser()
		job := Connect(SessionURL(user.StartTerminal("mine", terminal.PhaseReady)), user.Config.BearerToken).Pid()

		SwitchOff("terminal")
		user.LosesTerminal("mine")
		Eventually(Alive(job)).Should(BeFalse())
		Eventually(user.CreateTerminal).WithArguments("new").Should(MatchError(ContainSubstring("the module terminal is off")))
		Eventually(listening).WithArguments([]int{portOf(Shared.TerminalURL())}).Should(BeEmpty())

		Expect(Operator().Modules("enable", "terminal")).To(Printing("The module is on"))
		Expect(user.CreateTerminal("new")).To(Succeed())
		Eventually(user.Terminal("new")).Should(HaveField("Status.Phase", terminal.PhaseReady))
	})

	It("follows a default, and takes a deleted definition for off, even while the controller is down", func() {
		w, tenant := Operator(), NewTenant()
		ForgetLater(SampleModule)
		definition := strings.Replace(ReadFile(ModuleSamples+"definition.yaml"), "spec:\n", "spec:\n  enabledByDefault: true\n", 1)
		Expect(w.ApplyFile(definition)).To(Printing("created"))
		Eventually(w.Definition(SampleModule)).Should(BeReady(modules.ReasonEnabled))
		tenant.Install("trustyai.example.com")
		tenant.ApplyYAML("{apiVersion: trustyai.example.com/v1, kind: Evaluation, metadata: {name: mine, finalizers: [trustyai.example.com/job, example.org/mine]}, spec: {model: small}}")

		process := Pause(ModuleController)
		w.Remove(&modules.ModuleDefinition{}, SampleModule)
		Expect(process.Start(Ctx)).To(Succeed())
		Eventually(offers(tenant, "trustyai.example.com")).Should(BeFalse())
		Eventually(func() string {
			return tenant.Kubectl("", "get", "evaluation", "mine", "-o=jsonpath={.spec.model} {.metadata.finalizers}").Out
		}).Should(Equal(`small ["example.org/mine"]`))
		Expect(tenant.Kubectl("", "patch", "evaluation", "mine", "--type=merge", `-p={"metadata":{"finalizers":null}}`)).To(Printing("patched"))

		By("bringing it back, and withdrawing an offering that a new definition drops")
		Expect(w.ApplyFile(definition)).To(Printing("created"))
		Eventually(offers(tenant, "trustyai.example.com")).Should(BeTrue())
		unlisted, _, _ := strings.Cut(definition, "        - apiVersion: marketplace.platform-mesh.io/v1alpha1\n          kind: Offering")
		Expect(w.ApplyFile(unlisted)).To(Printing("configured"))
		Eventually(offers(tenant, "trustyai.example.com")).Should(BeFalse())
	})

	It("reports an object that kcp refuses, and a workload that does not answer", func() {
		w, workload := Operator(), NewOrigin(http.NotFound)
		ForgetLater("base")
		Expect(w.ApplyFile(DefinitionFile("base", "{workspaces: [{objects: [{apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: Bad_Name}}]}]}"))).To(Printing("created"))
		Expect(w.Modules("enable", "base")).To(FailWith("stored, but not in force", "Bad_Name"))

		Expect(w.ApplyFile(DefinitionFile("base", "{startupURLs: ['"+workload.URL+"']}"))).To(Printing("configured"))
		Eventually(w.Settings("base")).Should(BeUnready(modules.ReasonStarting, "startupURLs"))
		Expect(w.Definition("base")()).To(HaveCondition(modules.ConditionInstalled, metav1.ConditionTrue, modules.ReasonEnabled, ""))
		workload.Serve(Sending("ok"))
		Eventually(w.Settings("base")).Should(BeOn())
	})
})

var _ = Describe("A module's binary", Label("core"), func() {
	It("follows the terminals' limits and lifetime without a restart", func() {
		user := NewTerminalUser()
		user.StartTerminal("first", terminal.PhaseReady)
		SetFor("terminal", "limits.perWorkspace=1")
		Eventually(func() Result {
			return user.Kubectl("{apiVersion: terminal.platform-mesh.io/v1alpha1, kind: Terminal, metadata: {name: second}}", "create", "--dry-run=server", "--filename=-")
		}).Should(FailWith("limit of 1 terminals per workspace"))
		SetFor("terminal", "lifetime=1s")
		user.LosesTerminal("first")
	})

	It("follows the networks that content may come from, both ways", func() {
		process := Pause(ContentController)
		flags := process.Args
		DeferCleanup(func() { process.Args = flags })
		process.Args = slices.DeleteFunc(slices.Clone(flags), func(arg string) bool {
			return strings.HasPrefix(arg, "--allow-networks") || strings.HasPrefix(arg, "--refresh-interval")
		})
		Expect(process.Start(Ctx)).To(Succeed())
		author, source := NewAuthor(), NewOrigin(Sending(Page("Remote")))
		author.Put("remote", nil, Remote(source.URL))
		Eventually(author.Cc("remote")).Should(BeUnready(ui.ReasonFetchFailed, "loopback"))

		Expect(Operator().Modules("set", "ui", "content.allowNetworks=10.0.0.0/33")).To(FailWith("spec.settings.content.allowNetworks[0]", "10.96.0.0/12"))
		SetFor("ui", "content.allowNetworks=::1, 127.0.0.0/8")
		Eventually(author.Cc("remote")).Should(BeComplete(Page("Remote")))
		SetFor("ui", "content.allowNetworks=::1")
		Eventually(author.Cc("remote")).Should(BeUnready(ui.ReasonFetchFailed, "loopback"))
	})

	It("of the module controller names a bad flag", func() {
		Expect(Run(Command(ModuleController))).To(FailWith("--kubeconfig", "kcp's admin"))
		flags := Shared.Process(ModuleController).Args
		for _, bad := range []string{"--platform-workspace=ops", "--webhook-url=http://127.0.0.1", "--resync-interval=0"} {
			name, _, _ := strings.Cut(bad, "=")
			Expect(Run(Command(localstack.ModuleController, append(slices.Clone(flags), bad)...))).To(FailWith(name))
		}
	})
})
