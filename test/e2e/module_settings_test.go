package e2e_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	"sigs.k8s.io/controller-runtime/pkg/client"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/localstack"
)

var _ = Describe("Module settings", Label("core"), func() {
	var w *workspace
	define := func() {
		GinkgoHelper()
		Expect(w.applyFile(readFile(moduleSamples + "definition.yaml"))).To(printing("created"))
	}
	BeforeEach(func() {
		w = operator()
		forgetLater("top", "base", sampleModule)
	})
	AfterEach(func() {
		Expect(client.IgnoreNotFound(w.DeleteAllOf(ctx, &modules.ModuleSettings{}, client.MatchingFields{"metadata.name": sampleModule}))).To(Succeed())
		Eventually(configMap(w)).Should(beAbsent())
	})

	It("are refused by field path, and nothing is stored", func() {
		define()
		Expect(w.applyFile(settingsFile(sampleModule, "{version: 3, settings: {eval: {lmeval: {allowOnline: 'yes', allowCodeExecutoin: true}}}}"))).
			To(failWith("spec.settings."+allowOnline, "must be of type boolean", "spec.settings.eval.lmeval.allowCodeExecutoin", `did you mean "`+allowCode))
		Expect(w.applyFile(settingsFile(sampleModule, "{version: 4}"))).To(failWith("spec.version", "newest version"))
		Expect(w.applyFile(settingsFile(sampleModule, "{devFlags: {manifests: [{uri: /etc/chart}]}}"))).To(failWith("spec.devFlags.manifests[0].uri"))
		Expect(w.modules("set", sampleModule, allowOnline+"=true", allowCode+"=maybe")).To(failWith(allowCode, "boolean"))
		Expect(w.kubectl("", "get", "modulesettings", sampleModule)).To(failWith("not found"))
		Expect(w.applyFile(definitionFile("base", "{versions: [{version: 1, schema: {type: object, properties: {a: {type: bool}}}}]}"))).
			To(failWith("spec.versions[0].schema.properties[a].type"))
	})

	DescribeTable("of version 1 are migrated through 2 to 3, and the old file keeps applying", func(version string, args ...string) {
		define()
		for _, step := range []struct {
			settings string
			want     OmegaMatcher
		}{
			{"{codeExecution: true, network: offline}", haveData(allowCode, "true", allowOnline, "false")},
			{"{codeExecution: true, network: offline}", haveData(allowCode, "true", allowOnline, "false")},
			{"{network: online}", haveData(allowOnline, "true")},
		} {
			applied := w.applyFile(settingsFile(sampleModule, "{"+version+"settings: "+step.settings+"}"), args...)
			Expect(applied).To(SatisfyAll(printing(), HaveField("Err", ContainSubstring("migrated from version 1 to 3"))))
			Eventually(w.settings(sampleModule)).Should(SatisfyAll(haveVerdict(modules.VerdictAccepted, "off"), HaveField("Spec.Version", BeEquivalentTo(3))))
			Expect(configMap(w)()).To(step.want)
		}
		Expect(w.settings(sampleModule)()).To(HaveField("Generation", BeEquivalentTo(2)))
		Expect(w.applyFile(settingsFile(sampleModule, "{"+version+"settings: {network: 'on'}}"), args...)).To(failWith("spec.settings.network", `"offline"`))

		By("changing them by other means, which the old file does not undo by itself")
		Expect(w.modules("set", sampleModule, allowCode+"=false")).To(printing("accepted"))
		Expect(w.kubectl("", "label", "modulesettings", sampleModule, "a=b")).To(printing("labeled"))
		Expect(w.modules("disable", sampleModule)).To(printing("accepted"))
		Expect(configMap(w)()).To(haveData(allowCode, "false", allowOnline, "true"))
	},
		Entry("with kubectl apply", "version: 1, "),
		Entry("with kubectl apply, and no version", ""),
		Entry("with another tool's client-side apply, and no version", "", "--field-manager=gitops"),
		Entry("with a server-side apply", "version: 1, ", "--server-side"),
		Entry("with a server-side apply, and no version", "", "--server-side"),
	)

	It("in an old file survive an apply while the webhook is down, and lose a key that its next version drops", func() {
		define()
		Expect(w.modules("enable", sampleModule)).To(printing("accepted"))
		old := settingsFile(sampleModule, "{version: 1, settings: {codeExecution: true}}")
		Expect(w.applyFile(old, "--server-side", "--dry-run=server")).To(printing("applied"))
		Expect(w.applyFile(old)).To(printing("configured"))
		Eventually(w.settings(sampleModule)).Should(beOn())

		process := pause(moduleController)
		Expect(w.applyFile(old)).To(printing("configured"))
		Expect(w.settings(sampleModule)()).To(HaveField("Spec.Settings", SatisfyAll(HaveKey("eval"), HaveKey("codeExecution"))))
		Expect(process.Start(ctx)).To(Succeed())
		Eventually(w.settings(sampleModule)).Should(beOn())
		Expect(w.applyFile(settingsFile(sampleModule, "{version: 1, settings: {codeExecution: true, network: online}}"))).To(printing("configured"))
		Eventually(configMap(w)).Should(haveData(allowCode, "true", allowOnline, "true"))

		Expect(w.applyFile(settingsFile(sampleModule, "{version: 3, settings: {eval: {lmeval: {allowOnline: true}}}}"))).To(printing("configured"))
		Eventually(configMap(w)).Should(haveData(allowOnline, "true"))
		Eventually(w.settings(sampleModule)).Should(beOn())
		Expect(w.kubectl(settingsFile(sampleModule, "{version: 3, settings: {a: b}}"), "replace", "--filename=-")).To(failWith("spec.settings.a"))
	})

	It("that a new definition no longer fits stay in force, and do not keep the module from being switched off", func() {
		define()
		Expect(w.applyFile(settingsFile(sampleModule, "{enabled: true, version: 3, settings: {eval: {lmeval: {allowOnline: true}}}}"))).To(printing("created"))
		Eventually(w.settings(sampleModule)).Should(beOn())
		Expect(w.applyFile(strings.Replace(readFile(moduleSamples+"definition.yaml"), "allowOnline:", "allowNetwork:", 1))).
			To(SatisfyAll(printing("configured"), HaveField("Err", ContainSubstring("the settings of trustyai are in error"))))
		Eventually(w.settings(sampleModule)).Should(haveVerdict(modules.VerdictError, "stay in force"))
		Expect(w.modules("disable", sampleModule)).To(printing("still in error", "The module is off"))
		Eventually(w.definition(sampleModule)).Should(beReady(modules.ReasonDisabled))
		Expect(configMap(w)()).To(haveData(allowOnline, "true"))
	})

	It("of an unknown module are admitted with a warning, and accepted when its definition arrives", func() {
		Expect(w.applyFile(readFile(moduleSamples + "settings.yaml"))).To(SatisfyAll(printing("created"), HaveField("Err", ContainSubstring("Warning: There is no ModuleDefinition"))))
		Eventually(w.settings(sampleModule)).Should(haveVerdict(modules.VerdictUnknownModule, "no ModuleDefinition"))
		Expect(w.kubectl("", "get", "modulesettings")).To(printing("CONDITION", "unknownModule", "terminal", "accepted"))
		Expect(w.modules("list")).To(printing("unknownModule", "trustyai: There is no"))

		define()
		Eventually(w.settings(sampleModule)).Should(haveVerdict(modules.VerdictAccepted, "no runtime cluster"))
		Expect(configMap(w)()).To(SatisfyAll(haveData(allowCode, "true", allowOnline, "false"), HaveField("OwnerReferences", ConsistOf(HaveField("Kind", "ModuleSettings")))))
		Expect(w.modules("explain", sampleModule)).To(printing("version 3", allowCode+" (boolean, default false, set to true)", "reach the network"))

		By("repairing the ConfigMap, and removing it once nothing is set")
		Expect(w.Patch(ctx, must(configMap(w)()), mergePatch("data: {"+allowOnline+": 'true'}"))).To(Succeed())
		Eventually(configMap(w)).Should(haveData(allowCode, "true", allowOnline, "false"))
		Expect(w.modules("set", sampleModule, "--unset=eval")).To(printing("accepted"))
		Expect(configMap(w)()).To(beAbsent())
	})

	It("that got in while the webhook was down are an error, and the last accepted ones stay, also after a restart", func() {
		define()
		Expect(w.applyFile(settingsFile(sampleModule, "{enabled: true, version: 2, settings: {lmeval: {allowOnline: true}}}"))).To(printing("created"))
		Eventually(w.settings(sampleModule)).Should(beOn())

		process := pause(moduleController)
		w.patch(&modules.ModuleSettings{}, sampleModule, "spec: {enabled: false, settings: {eval: {lmeval: {allowOnline: sometimes}}}}")
		Expect(w.applyFile(definitionFile("base", "{configMap: {name: Bad_Name}}") + "---\n" + settingsFile("base", "{enabled: true}"))).To(printing("created"))
		Expect(w.modules("set", "terminal", "allowOnline=sometimes")).To(failWith("spec.settings.allowOnline"))
		for range 2 {
			Expect(w.Delete(ctx, must(configMap(w)()))).To(Succeed())
			Expect(process.Start(ctx)).To(Succeed())
			Eventually(w.settings(sampleModule)).Should(SatisfyAll(haveVerdict(modules.VerdictError, "spec.settings."+allowOnline), HaveField("Status.Enabled", HaveValue(BeTrue()))))
			Eventually(configMap(w)).Should(haveData(allowOnline, "true"))
			process.Stop()
		}
		Expect(process.Start(ctx)).To(Succeed())
		Eventually(w.settings("base")).Should(haveVerdict(modules.VerdictError, "ModuleDefinition base"))
		Expect(w.definition("base")()).To(beUnready(modules.ReasonInvalid, "spec.configMap.name"))

		By("leaving other modules unaffected")
		Expect(w.modules("set", "terminal", "limits.perUser=7")).To(printing("accepted"))
		Expect(w.modules("set", "terminal", "--unset=limits.perUser")).To(printing("accepted"))
		Expect(w.modules("set", sampleModule, allowOnline+"=false")).To(printing("accepted. The module is off"))
	})

	It("hold requirements both ways, also within one file", func() {
		Expect(w.applyFile(definitionFile("base", "{}") + "---\n" + definitionFile("top", "{requires: [base]}"))).To(printing("top created"))
		Expect(w.applyFile(settingsFile("top", "{enabled: true}"))).To(failWith("spec.enabled", "requires the module base, which is off"))
		Expect(w.modules("enable", "top")).To(failWith("requires the module base"))
		Expect(w.applyFile(settingsFile("base", "{enabled: true}") + "---\n" + settingsFile("top", "{enabled: true}"))).To(printing("top created"))
		Eventually(w.settings("top")).Should(beOn())

		const needed = "base is required by top"
		Expect(w.applyFile(settingsFile("base", "{enabled: false}"))).To(failWith("spec.enabled", needed))
		Expect(w.kubectl("", "delete", "modulesettings", "base")).To(failWith(needed))
		Expect(w.kubectl("", "delete", "moduledefinition", "base")).To(failWith(needed))

		By("switching it off while the webhook is down")
		process := pause(moduleController)
		w.patch(&modules.ModuleSettings{}, "base", "spec: {enabled: false}")
		Expect(process.Start(ctx)).To(Succeed())
		Eventually(w.settings("base")).Should(SatisfyAll(haveVerdict(modules.VerdictError, needed), HaveField("Status.Enabled", HaveValue(BeTrue()))))
		Expect(w.modules("disable", "top")).To(printing("accepted"))
		Eventually(w.settings("base")).Should(haveVerdict(modules.VerdictAccepted, "off"))
	})

	It("count only in the platform workspace, and only its operator can write them", func() {
		tenant, core := newTenant(), stack.enter(localstack.Platform.Join(paths.CoreWorkspace), localstack.Admin)
		export := must(core.Export(ctx, modules.ExportName))
		Expect(tenant.Create(ctx, tenant.Version.BindingTo("modules", corePath, export))).To(MatchError(ContainSubstring("forbidden")))
		Expect(tenant.modules("disable", "terminal")).To(failWith("platform workspace"))
		Expect(w.Status().Patch(ctx, must(w.settings("terminal")()), mergePatch("status: {lastAccepted: {enabled: false}}"))).To(MatchError(ContainSubstring("forbidden")))

		Expect(tenant.as(localstack.Admin).Bind(ctx, core.Path, export)).To(Succeed())
		Eventually(func() result { return tenant.applyFile(settingsFile("terminal", "{enabled: false}")) }).Should(printing("created"))
		Eventually(tenant.settings("terminal")).Should(haveVerdict(modules.VerdictError, "Apply it in the platform workspace"))
		Expect(w.settings("terminal")()).To(beOn())
	})

	It("cost no write after a restart, nor at a resync", func() {
		define()
		Expect(w.applyFile(readFile(moduleSamples + "settings.yaml"))).To(printing("created"))
		Eventually(w.settings(sampleModule)).Should(beOn())
		Eventually(w.definition(sampleModule)).Should(beReady(modules.ReasonEnabled))

		r := replace(moduleController, "--resync-interval=1s")
		const passes = `controller_runtime_reconcile_total{controller="modules",result="requeue_after"}`
		Eventually(metric).WithArguments(r.metricsURL, passes).Should(BeNumerically(">", 20))
		metrics := must(get(http.DefaultClient, r.metricsURL)()).Body
		Expect(metrics).To(ContainSubstring(`method="GET"`))
		Expect(metrics).NotTo(MatchRegexp(`rest_client_requests_total.*method="(PUT|POST|PATCH|DELETE)"`))

		By("restoring an object that was deleted")
		home := stack.enter(localstack.Platform.Join(sampleModule), localstack.Admin)
		Expect(home.kubectl("", "delete", "clusterrole", "trustyai-user", "--wait=false")).To(printing("deleted"))
		Eventually(func() result { return home.kubectl("", "get", "clusterrole", "trustyai-user") }).Should(printing("trustyai-user"))
		Eventually(r.Terminate()).Should(gexec.Exit(0))
		Expect(string(r.Err.Contents())).NotTo(ContainSubstring(w.Config.BearerToken))
	})

	It("in a file are migrated by souk, which keeps the rest", func() {
		old := "\ufeff" + strings.ReplaceAll(readFile(moduleSamples+"settings.yaml")+"---\nkind:   Other # mine\n", "\n", "\r\n")
		file, wrong := writeTemp([]byte(old)), writeTemp([]byte(settingsFile("terminal", "{settings: {allowOnline: 1}}")))
		Expect(run(command("souk", "modules", "migrate", file))).To(failWith(`no module "trustyai"`, "--definition"))
		offline := run(command("souk", "modules", "migrate", file, "--definition", must(filepath.Abs(moduleSamples+"definition.yaml"))))
		Expect(offline).To(printing("version: 3\r\n", "allowCodeExecution: true", "some benchmarks need it", "kind:   Other # mine"))

		define()
		Expect(w.modules("migrate", "--write", file, wrong)).To(failWith(wrong, "spec.settings.allowOnline"))
		Expect(readFile(file)).To(Equal(old))
		Expect(w.modules("migrate", "--write", file)).To(printing("Wrote"))
		Expect(os.ReadFile(file)).To(BeEquivalentTo(offline.Out))
		Expect(w.modules("migrate", "--write", file)).To(SatisfyAll(HaveField("Out", ""), HaveField("Err", ContainSubstring("up to date"))))
		migrated, _, _ := strings.Cut(readFile(file), "---")
		Expect(w.applyFile(migrated)).To(SatisfyAll(printing("created"), HaveField("Err", "")))
	})
})
