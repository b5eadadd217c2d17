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
	. "github.com/souk-project/souk/test/framework"
)

var _ = Describe("Module settings", Label("core"), func() {
	var w *Workspace
	define := func() {
		GinkgoHelper()
		Expect(w.ApplyFile(ReadFile(ModuleSamples + "definition.yaml"))).To(Printing("created"))
	}
	BeforeEach(func() {
		w = Operator()
		ForgetLater("top", "base", SampleModule)
	})
	AfterEach(func() {
		Expect(client.IgnoreNotFound(w.DeleteAllOf(Ctx, &modules.ModuleSettings{}, client.MatchingFields{"metadata.name": SampleModule}))).To(Succeed())
		Eventually(ConfigMap(w)).Should(BeAbsent())
	})

	It("are refused by field path, and nothing is stored", func() {
		define()
		Expect(w.ApplyFile(SettingsFile(SampleModule, "{version: 3, settings: {eval: {lmeval: {allowOnline: 'yes', allowCodeExecutoin: true}}}}"))).
			To(FailWith("spec.settings."+AllowOnline, "must be of type boolean", "spec.settings.eval.lmeval.allowCodeExecutoin", `did you mean "`+AllowCode))
		Expect(w.ApplyFile(SettingsFile(SampleModule, "{version: 4}"))).To(FailWith("spec.version", "newest version"))
		Expect(w.ApplyFile(SettingsFile(SampleModule, "{devFlags: {manifests: [{uri: /etc/chart}]}}"))).To(FailWith("spec.devFlags.manifests[0].uri"))
		Expect(w.Modules("set", SampleModule, AllowOnline+"=true", AllowCode+"=maybe")).To(FailWith(AllowCode, "boolean"))
		Expect(w.Kubectl("", "get", "modulesettings", SampleModule)).To(FailWith("not found"))
		Expect(w.ApplyFile(DefinitionFile("base", "{versions: [{version: 1, schema: {type: object, properties: {a: {type: bool}}}}]}"))).
			To(FailWith("spec.versions[0].schema.properties[a].type"))
	})

	DescribeTable("of version 1 are migrated through 2 to 3, and the old file keeps applying", func(version string, args ...string) {
		define()
		for _, step := range []struct {
			settings string
			want     OmegaMatcher
		}{
			{"{codeExecution: true, network: offline}", HaveData(AllowCode, "true", AllowOnline, "false")},
			{"{codeExecution: true, network: offline}", HaveData(AllowCode, "true", AllowOnline, "false")},
			{"{network: online}", HaveData(AllowOnline, "true")},
		} {
			applied := w.ApplyFile(SettingsFile(SampleModule, "{"+version+"settings: "+step.settings+"}"), args...)
			Expect(applied).To(SatisfyAll(Printing(), HaveField("Err", ContainSubstring("migrated from version 1 to 3"))))
			Eventually(w.Settings(SampleModule)).Should(SatisfyAll(HaveVerdict(modules.VerdictAccepted, "off"), HaveField("Spec.Version", BeEquivalentTo(3))))
			Expect(ConfigMap(w)()).To(step.want)
		}
		Expect(w.Settings(SampleModule)()).To(HaveField("Generation", BeEquivalentTo(2)))
		Expect(w.ApplyFile(SettingsFile(SampleModule, "{"+version+"settings: {network: 'on'}}"), args...)).To(FailWith("spec.settings.network", `"offline"`))

		By("changing them by other means, which the old file does not undo by itself")
		Expect(w.Modules("set", SampleModule, AllowCode+"=false")).To(Printing("accepted"))
		Expect(w.Kubectl("", "label", "modulesettings", SampleModule, "a=b")).To(Printing("labeled"))
		Expect(w.Modules("disable", SampleModule)).To(Printing("accepted"))
		Expect(ConfigMap(w)()).To(HaveData(AllowCode, "false", AllowOnline, "true"))
	},
		Entry("with kubectl apply", "version: 1, "),
		Entry("with kubectl apply, and no version", ""),
		Entry("with another tool's client-side apply, and no version", "", "--field-manager=gitops"),
		Entry("with a server-side apply", "version: 1, ", "--server-side"),
		Entry("with a server-side apply, and no version", "", "--server-side"),
	)

	It("in an old file survive an apply while the webhook is down, and lose a key that its next version drops", func() {
		define()
		Expect(w.Modules("enable", SampleModule)).To(Printing("accepted"))
		old := SettingsFile(SampleModule, "{version: 1, settings: {codeExecution: true}}")
		Expect(w.ApplyFile(old, "--server-side", "--dry-run=server")).To(Printing("applied"))
		Expect(w.ApplyFile(old)).To(Printing("configured"))
		Eventually(w.Settings(SampleModule)).Should(BeOn())

		process := Pause(ModuleController)
		Expect(w.ApplyFile(old)).To(Printing("configured"))
		Expect(w.Settings(SampleModule)()).To(HaveField("Spec.Settings", SatisfyAll(HaveKey("eval"), HaveKey("codeExecution"))))
		Expect(process.Start(Ctx)).To(Succeed())
		Eventually(w.Settings(SampleModule)).Should(BeOn())
		Expect(w.ApplyFile(SettingsFile(SampleModule, "{version: 1, settings: {codeExecution: true, network: online}}"))).To(Printing("configured"))
		Eventually(ConfigMap(w)).Should(HaveData(AllowCode, "true", AllowOnline, "true"))

		Expect(w.ApplyFile(SettingsFile(SampleModule, "{version: 3, settings: {eval: {lmeval: {allowOnline: true}}}}"))).To(Printing("configured"))
		Eventually(ConfigMap(w)).Should(HaveData(AllowOnline, "true"))
		Eventually(w.Settings(SampleModule)).Should(BeOn())
		Expect(w.Kubectl(SettingsFile(SampleModule, "{version: 3, settings: {a: b}}"), "replace", "--filename=-")).To(FailWith("spec.settings.a"))
	})

	It("that a new definition no longer fits stay in force, and do not keep the module from being switched off", func() {
		define()
		Expect(w.ApplyFile(SettingsFile(SampleModule, "{enabled: true, version: 3, settings: {eval: {lmeval: {allowOnline: true}}}}"))).To(Printing("created"))
		Eventually(w.Settings(SampleModule)).Should(BeOn())
		Expect(w.ApplyFile(strings.Replace(ReadFile(ModuleSamples+"definition.yaml"), "allowOnline:", "allowNetwork:", 1))).
			To(SatisfyAll(Printing("configured"), HaveField("Err", ContainSubstring("the settings of trustyai are in error"))))
		Eventually(w.Settings(SampleModule)).Should(HaveVerdict(modules.VerdictError, "stay in force"))
		Expect(w.Modules("disable", SampleModule)).To(Printing("still in error", "The module is off"))
		Eventually(w.Definition(SampleModule)).Should(BeReady(modules.ReasonDisabled))
		Expect(ConfigMap(w)()).To(HaveData(AllowOnline, "true"))
	})

	It("of an unknown module are admitted with a warning, and accepted when its definition arrives", func() {
		Expect(w.ApplyFile(ReadFile(ModuleSamples + "settings.yaml"))).To(SatisfyAll(Printing("created"), HaveField("Err", ContainSubstring("Warning: There is no ModuleDefinition"))))
		Eventually(w.Settings(SampleModule)).Should(HaveVerdict(modules.VerdictUnknownModule, "no ModuleDefinition"))
		Expect(w.Kubectl("", "get", "modulesettings")).To(Printing("CONDITION", "unknownModule", "terminal", "accepted"))
		Expect(w.Modules("list")).To(Printing("unknownModule", "trustyai: There is no"))

		define()
		Eventually(w.Settings(SampleModule)).Should(HaveVerdict(modules.VerdictAccepted, "no runtime cluster"))
		Expect(ConfigMap(w)()).To(SatisfyAll(HaveData(AllowCode, "true", AllowOnline, "false"), HaveField("OwnerReferences", ConsistOf(HaveField("Kind", "ModuleSettings")))))
		Expect(w.Modules("explain", SampleModule)).To(Printing("version 3", AllowCode+" (boolean, default false, set to true)", "reach the network"))

		By("repairing the ConfigMap, and removing it once nothing is set")
		Expect(w.Patch(Ctx, Must(ConfigMap(w)()), MergePatch("data: {"+AllowOnline+": 'true'}"))).To(Succeed())
		Eventually(ConfigMap(w)).Should(HaveData(AllowCode, "true", AllowOnline, "false"))
		Expect(w.Modules("set", SampleModule, "--unset=eval")).To(Printing("accepted"))
		Expect(ConfigMap(w)()).To(BeAbsent())
	})

	It("that got in while the webhook was down are an error, and the last accepted ones stay, also after a restart", func() {
		define()
		Expect(w.ApplyFile(SettingsFile(SampleModule, "{enabled: true, version: 2, settings: {lmeval: {allowOnline: true}}}"))).To(Printing("created"))
		Eventually(w.Settings(SampleModule)).Should(BeOn())

		process := Pause(ModuleController)
		w.PatchYAML(&modules.ModuleSettings{}, SampleModule, "spec: {enabled: false, settings: {eval: {lmeval: {allowOnline: sometimes}}}}")
		Expect(w.ApplyFile(DefinitionFile("base", "{configMap: {name: Bad_Name}}") + "---\n" + SettingsFile("base", "{enabled: true}"))).To(Printing("created"))
		Expect(w.Modules("set", "terminal", "allowOnline=sometimes")).To(FailWith("spec.settings.allowOnline"))
		for range 2 {
			Expect(w.Delete(Ctx, Must(ConfigMap(w)()))).To(Succeed())
			Expect(process.Start(Ctx)).To(Succeed())
			Eventually(w.Settings(SampleModule)).Should(SatisfyAll(HaveVerdict(modules.VerdictError, "spec.settings."+AllowOnline), HaveField("Status.Enabled", HaveValue(BeTrue()))))
			Eventually(ConfigMap(w)).Should(HaveData(AllowOnline, "true"))
			process.Stop()
		}
		Expect(process.Start(Ctx)).To(Succeed())
		Eventually(w.Settings("base")).Should(HaveVerdict(modules.VerdictError, "ModuleDefinition base"))
		Expect(w.Definition("base")()).To(BeUnready(modules.ReasonInvalid, "spec.configMap.name"))

		By("leaving other modules unaffected")
		Expect(w.Modules("set", "terminal", "limits.perUser=7")).To(Printing("accepted"))
		Expect(w.Modules("set", "terminal", "--unset=limits.perUser")).To(Printing("accepted"))
		Expect(w.Modules("set", SampleModule, AllowOnline+"=false")).To(Printing("accepted. The module is off"))
	})

	It("hold requirements both ways, also within one file", func() {
		Expect(w.ApplyFile(DefinitionFile("base", "{}") + "---\n" + DefinitionFile("top", "{requires: [base]}"))).To(Printing("top created"))
		Expect(w.ApplyFile(SettingsFile("top", "{enabled: true}"))).To(FailWith("spec.enabled", "requires the module base, which is off"))
		Expect(w.Modules("enable", "top")).To(FailWith("requires the module base"))
		Expect(w.ApplyFile(SettingsFile("base", "{enabled: true}") + "---\n" + SettingsFile("top", "{enabled: true}"))).To(Printing("top created"))
		Eventually(w.Settings("top")).Should(BeOn())

		const needed = "base is required by top"
		Expect(w.ApplyFile(SettingsFile("base", "{enabled: false}"))).To(FailWith("spec.enabled", needed))
		Expect(w.Kubectl("", "delete", "modulesettings", "base")).To(FailWith(needed))
		Expect(w.Kubectl("", "delete", "moduledefinition", "base")).To(FailWith(needed))

		By("switching it off while the webhook is down")
		process := Pause(ModuleController)
		w.PatchYAML(&modules.ModuleSettings{}, "base", "spec: {enabled: false}")
		Expect(process.Start(Ctx)).To(Succeed())
		Eventually(w.Settings("base")).Should(SatisfyAll(HaveVerdict(modules.VerdictError, needed), HaveField("Status.Enabled", HaveValue(BeTrue()))))
		Expect(w.Modules("disable", "top")).To(Printing("accepted"))
		Eventually(w.Settings("base")).Should(HaveVerdict(modules.VerdictAccepted, "off"))
	})

	It("count only in the platform workspace, and only its operator can write them", func() {
		tenant, core := NewTenant(), Shared.Enter(localstack.Platform.Join(paths.CoreWorkspace), localstack.Admin)
		export := Must(core.Export(Ctx, modules.ExportName))
		Expect(tenant.Create(Ctx, tenant.Version.BindingTo("modules", CorePath, export))).To(MatchError(ContainSubstring("forbidden")))
		Expect(tenant.Modules("disable", "terminal")).To(FailWith("platform workspace"))
		Expect(w.Status().Patch(Ctx, Must(w.Settings("terminal")()), MergePatch("status: {lastAccepted: {enabled: false}}"))).To(MatchError(ContainSubstring("forbidden")))

		Expect(tenant.AsUser(localstack.Admin).Bind(Ctx, core.Path, export)).To(Succeed())
		Eventually(func() Result { return tenant.ApplyFile(SettingsFile("terminal", "{enabled: false}")) }).Should(Printing("created"))
		Eventually(tenant.Settings("terminal")).Should(HaveVerdict(modules.VerdictError, "Apply it in the platform workspace"))
		Expect(w.Settings("terminal")()).To(BeOn())
	})

	It("cost no write after a restart, nor at a resync", func() {
		define()
		Expect(w.ApplyFile(ReadFile(ModuleSamples + "settings.yaml"))).To(Printing("created"))
		Eventually(w.Settings(SampleModule)).Should(BeOn())
		Eventually(w.Definition(SampleModule)).Should(BeReady(modules.ReasonEnabled))

		r := Replace(ModuleController, "--resync-interval=1s")
		const passes = `controller_runtime_reconcile_total{controller="modules",result="requeue_after"}`
		Eventually(Metric).WithArguments(r.MetricsURL, passes).Should(BeNumerically(">", 20))
		metrics := Must(Get(http.DefaultClient, r.MetricsURL)()).Body
		Expect(metrics).To(ContainSubstring(`method="GET"`))
		Expect(metrics).NotTo(MatchRegexp(`rest_client_requests_total.*method="(PUT|POST|PATCH|DELETE)"`))

		By("restoring an object that was deleted")
		home := Shared.Enter(localstack.Platform.Join(SampleModule), localstack.Admin)
		Expect(home.Kubectl("", "delete", "clusterrole", "trustyai-user", "--wait=false")).To(Printing("deleted"))
		Eventually(func() Result { return home.Kubectl("", "get", "clusterrole", "trustyai-user") }).Should(Printing("trustyai-user"))
		Eventually(r.Terminate()).Should(gexec.Exit(0))
		Expect(string(r.Err.Contents())).NotTo(ContainSubstring(w.Config.BearerToken))
	})

	It("in a file are migrated by souk, which keeps the rest", func() {
		old := "\ufeff" + strings.ReplaceAll(ReadFile(ModuleSamples+"settings.yaml")+"---\nkind:   Other # mine\n", "\n", "\r\n")
		file, wrong := WriteTemp([]byte(old)), WriteTemp([]byte(SettingsFile("terminal", "{settings: {allowOnline: 1}}")))
		Expect(Run(Command("souk", "modules", "migrate", file))).To(FailWith(`no module "trustyai"`, "--definition"))
		offline := Run(Command("souk", "modules", "migrate", file, "--definition", Must(filepath.Abs(ModuleSamples+"definition.yaml"))))
		Expect(offline).To(Printing("version: 3\r\n", "allowCodeExecution: true", "some benchmarks need it", "kind:   Other # mine"))

		define()
		Expect(w.Modules("migrate", "--write", file, wrong)).To(FailWith(wrong, "spec.settings.allowOnline"))
		Expect(ReadFile(file)).To(Equal(old))
		Expect(w.Modules("migrate", "--write", file)).To(Printing("Wrote"))
		Expect(os.ReadFile(file)).To(BeEquivalentTo(offline.Out))
		Expect(w.Modules("migrate", "--write", file)).To(SatisfyAll(HaveField("Out", ""), HaveField("Err", ContainSubstring("up to date"))))
		migrated, _, _ := strings.Cut(ReadFile(file), "---")
		Expect(w.ApplyFile(migrated)).To(SatisfyAll(Printing("created"), HaveField("Err", "")))
	})
})
