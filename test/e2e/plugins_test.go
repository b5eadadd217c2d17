package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/localstack"
)

// These specs have a platform of their own, which starts without the UI module. Each works in organizations of its own.
// The longest of the containers starts first, so that no process is left to run it alone.
var _ = Describe("Plugins", Label("plugins"), Ordered, ContinueOnFailure, SpecPriority(1), func() {
	pw := &pluginWorld{}
	BeforeAll(pw.start)
	JustAfterEach(func() { pw.printLogsOnFailure() })

	It("puts two approved plugins into an organization's namespace, and its own on each of its two clusters", func() {
		Expect(pw.home.applyFile(pw.sample("approved.yaml"))).To(printing("alerts created", "plutono created"))
		m := pw.newOrganization()
		Eventually(func() result { return m.kubectl("", "get", "adminplugindefinitions") }).Should(printing("Alerts", "2.3.5", "Dashboards"))
		m.putSecret("qa", "config", pw.kubeconfigs[pw.qa])
		m.putSecret("prod", "config", pw.kubeconfigs[pw.prod])
		Expect(m.applyFile(pw.sample("central.yaml") + "---\n" + pw.sample("remote.yaml"))).To(haveCode(0))

		alerts, plutono := m.runs("alerts"), m.runs("plutono")
		Expect(alerts).To(SatisfyAll(HaveField("Namespace", plutono.Namespace), HaveField("Version", "2.3.5"), HaveField("ChartVersion", "0.15.5")))
		Expect(pw.central.values(alerts)()).To(Equal(map[string]any{"endpoint": "https://pager.example.com", "replicas": 1.0, "image": "approved:0.15.5"}))
		Expect(pw.central.revisions(plutono)()).To(ConsistOf("deployed"))
		Expect(fetch[corev1.Namespace](pw.central, alerts.Namespace)()).To(SatisfyAll(
			HaveField("Name", HavePrefix("org-"+m.Path.Base())), HaveField("Labels", HaveKeyWithValue("pod-security.kubernetes.io/enforce", "baseline")),
		))

		Eventually(m.preset("kube-monitoring")).Should(SatisfyAll(beReady(plugins.ReasonPluginsReady), HaveField("Status.ReadyPlugins", BeEquivalentTo(2))))
		for name, cluster := range map[string]*runtimeCluster{"qa": pw.qa, "prod": pw.prod} {
			release := plugins.Release{Namespace: "monitoring", Name: "kube-monitoring-" + name}
			Expect(m.plugin(release.Name)()).To(SatisfyAll(beInstalled(), HaveField("Spec.Cluster", name), HaveField("Spec.Definition", "kube-monitoring")))
			Expect(m.ownCluster(name)()).To(SatisfyAll(beReady(plugins.ReasonReachable), HaveField("Status.KubernetesVersion", "v1.36.3")))
			Expect(cluster.values(release)()).To(Equal(map[string]any{"image": "monitor:edge", "retention": "7d"}))
			for _, other := range []*runtimeCluster{pw.central, pw.qa, pw.prod} {
				Expect(other.revisions(release)()).To(HaveLen(map[bool]int{true: 1}[other == cluster]))
			}
		}

		Expect(run(pw.home.command("souk", "doctor"))).To(printing(localstack.PluginController + " is ready"))

		By("restarting, which writes nothing and makes no revision")
		pw.restartController()
		Eventually(func() float64 {
			return metric(pw.controller().MetricsURL, `souk_plugin_job_duration_seconds_count{action="ensure",outcome="success"}`)
		}).Should(BeEquivalentTo(4))
		Expect(metric(pw.controller().MetricsURL, writesMetric)).To(BeZero())
		Expect(pw.central.revisions(alerts)()).To(HaveLen(1))

		By("deleting the workspace, with the Secrets that lead to its clusters")
		Expect(pw.enter(paths.OrgsRoot, localstack.Admin).kubectl("", "delete", "workspace", m.Path.Base())).To(printing("deleted"))
		Eventually(pw.central.revisions(alerts)).Should(BeEmpty())
		Eventually(pw.prod.values(plugins.Release{Namespace: "monitoring", Name: "kube-monitoring-prod"})).Should(BeNil())
	})

	Describe("on the runtime cluster", func() { centralSpecs(pw) })
	Describe("on tenants' clusters", func() { remoteSpecs(pw) })
	Describe("over a release's life", func() { releaseSpecs(pw) })
	Describe("with data at stake", func() { dataSpecs(pw) })
	Describe("with workloads", func() { healthSpecs(pw) })
	Describe("with what real use needs", func() { valueSpecs(pw) })
	Describe("from the command line", func() { pluginCommandSpecs(pw) })
	Describe("with the UI module", func() { pluginPageSpecs(pw) })

	It("lets a tenant unbind, which uninstalls", func() {
		m := pw.newOwner()
		m.put("AdminPlugin", "central", "{definition: plutono}")
		m.put("Plugin", "unbound", "{definition: tool, cluster: qa}")
		release := m.runs("central")
		Eventually(m.plugin("unbound")).Should(beInstalled())
		Expect(m.marketplace("uninstall", plugins.ExportName, "--yes")).To(printing("Uninstalled"))
		Expect(pw.central.revisions(release)()).To(BeEmpty())
		Expect(pw.qa.revisions(inDefault("unbound"))()).To(BeEmpty())
	})

	It("leaves releases running while it is off, holds a Plugin's deletion, and then clears what has lost its owner", func() {
		m, leaving := pw.newOwner(), pw.newOwner()
		for name, owner := range map[string]member{"held": m, "left": leaving} {
			owner.put("Plugin", name, "{definition: tool, cluster: qa}")
			Eventually(owner.plugin(name)).Should(beInstalled())
		}
		m.put("AdminPlugin", "kept", "{definition: plutono}")
		m.put("AdminPlugin", "dropped", "{definition: plutono}")
		kept, dropped := m.runs("kept"), m.runs("dropped")
		Expect(pw.home.modules("disable", "plugins")).To(printing("The module is off"))
		Eventually(func() error { return m.try("AdminPlugin", "new", "{definition: plutono}") }).Should(MatchError(ContainSubstring("the module plugins is off")))
		m.drop("AdminPlugin", "dropped")
		m.loses("AdminPlugin", "dropped")
		Expect(pw.central.values(dropped)()).NotTo(BeNil())
		Expect(m.plugins("uninstall", "plugin/held", "--yes")).To(failWith("Its module is off", "remove its finalizers"))
		Expect(pw.enter(paths.OrgsRoot, localstack.Admin).kubectl("", "delete", "workspace", leaving.Path.Base())).To(printing("deleted"))

		Expect(pw.home.modules("enable", "plugins")).To(printing("The module is on"))
		Eventually(pw.central.revisions(dropped)).Should(BeEmpty())
		m.loses("Plugin", "held")
		Expect(pw.qa.revisions(inDefault("held"))()).To(BeEmpty())
		Eventually(m.adminPlugin("kept")).Should(HaveField("Finalizers", ConsistOf(plugins.Finalizer)))
		Expect(pw.central.revisions(kept)()).To(ConsistOf("deployed"))
	})

	It("has logged no secret", func() {
		Expect(readFile(pw.controller().LogFile)).To(SatisfyAll(ContainSubstring("Restored objects"), Not(ContainSubstring(hush))))
	})
})
