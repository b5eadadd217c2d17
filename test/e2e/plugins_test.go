package e2e_test

import (
	"net/http"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/localstack"
	. "github.com/souk-project/souk/test/framework"
)

// These specs have a platform of their own, which starts without the UI module. Each works in organizations of its own.
var _ = Describe("Plugins", Label("plugins"), OwnPlatform, Ordered, ContinueOnFailure, Long+1, func() {
	pw := &PluginWorld{}
	BeforeAll(pw.Start)
	JustAfterEach(func() { pw.PrintLogsOnFailure() })

	It("puts two approved plugins into an organization's namespace, and its own on each of its two clusters", func() {
		Expect(pw.Home.ApplyFile(pw.Sample("approved.yaml"))).To(Printing("alerts created", "plutono created"))
		m := pw.NewOrganization()
		Eventually(func() Result { return m.Kubectl("", "get", "adminplugindefinitions") }).Should(Printing("Alerts", "2.3.5", "Dashboards"))
		m.PutSecret("qa", "config", pw.Kubeconfigs[pw.Qa])
		m.PutSecret("prod", "config", pw.Kubeconfigs[pw.Prod])
		Expect(m.ApplyFile(pw.Sample("central.yaml") + "---\n" + pw.Sample("remote.yaml"))).To(HaveCode(0))

		alerts, plutono := m.Runs("alerts"), m.Runs("plutono")
		Expect(alerts).To(SatisfyAll(HaveField("Namespace", plutono.Namespace), HaveField("Version", "2.3.5"), HaveField("ChartVersion", "0.15.5")))
		Expect(pw.Central.Values(alerts)()).To(Equal(map[string]any{"endpoint": "https://pager.example.com", "replicas": 1.0, "image": "approved:0.15.5"}))
		Expect(pw.Central.Revisions(plutono)()).To(ConsistOf("deployed"))
		Expect(Fetch[corev1.Namespace](pw.Central, alerts.Namespace)()).To(SatisfyAll(
			HaveField("Name", HavePrefix("org-"+m.Path.Base())), HaveField("Labels", HaveKeyWithValue("pod-security.kubernetes.io/enforce", "baseline")),
		))

		Eventually(m.Preset("kube-monitoring")).Should(SatisfyAll(BeReady(plugins.ReasonPluginsReady), HaveField("Status.ReadyPlugins", BeEquivalentTo(2))))
		for name, cluster := range map[string]*RuntimeCluster{"qa": pw.Qa, "prod": pw.Prod} {
			release := plugins.Release{Namespace: "monitoring", Name: "kube-monitoring-" + name}
			Expect(m.Plugin(release.Name)()).To(SatisfyAll(BeInstalled(), HaveField("Spec.Cluster", name), HaveField("Spec.Definition", "kube-monitoring")))
			Expect(m.OwnCluster(name)()).To(SatisfyAll(BeReady(plugins.ReasonReachable), HaveField("Status.KubernetesVersion", "v1.36.3")))
			Expect(cluster.Values(release)()).To(Equal(map[string]any{"image": "monitor:edge", "retention": "7d"}))
			for _, other := range []*RuntimeCluster{pw.Central, pw.Qa, pw.Prod} {
				Expect(other.Revisions(release)()).To(HaveLen(map[bool]int{true: 1}[other == cluster]))
			}
		}

		Expect(Run(pw.Home.Command("souk", "doctor"))).To(Printing(localstack.PluginController + " is ready"))

		By("restarting, which writes nothing and makes no revision")
		pw.RestartController()
		Eventually(func() float64 {
			return Metric(pw.Controller().MetricsURL, `souk_plugin_job_duration_seconds_count{action="ensure",outcome="success"}`)
		}).Should(BeEquivalentTo(4))
		Expect(Metric(pw.Controller().MetricsURL, WritesMetric)).To(BeZero())
		Expect(pw.Central.Revisions(alerts)()).To(HaveLen(1))

		By("deleting the workspace, with the Secrets that lead to its clusters")
		Expect(pw.Enter(paths.OrgsRoot, localstack.Admin).Kubectl("", "delete", "workspace", m.Path.Base())).To(Printing("deleted"))
		Eventually(pw.Central.Revisions(alerts)).Should(BeEmpty())
		Eventually(pw.Prod.Values(plugins.Release{Namespace: "monitoring", Name: "kube-monitoring-prod"})).Should(BeNil())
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
		m := pw.NewOwner()
		m.Put("AdminPlugin", "central", "{definition: plutono}")
		m.Put("Plugin", "unbound", "{definition: tool, cluster: qa}")
		release := m.Runs("central")
		Eventually(m.Plugin("unbound")).Should(BeInstalled())
		Expect(m.Marketplace("uninstall", plugins.ExportName, "--yes")).To(Printing("Uninstalled"))
		Expect(pw.Central.Revisions(release)()).To(BeEmpty())
		Expect(pw.Qa.Revisions(InDefault("unbound"))()).To(BeEmpty())
	})

	It("leaves releases running while it is off, holds a Plugin's deletion, and then clears what has lost its owner", func() {
		m, leaving := pw.NewOwner(), pw.NewOwner()
		for name, owner := range map[string]Member{"held": m, "left": leaving} {
			owner.Put("Plugin", name, "{definition: tool, cluster: qa}")
			Eventually(owner.Plugin(name)).Should(BeInstalled())
		}
		m.Put("AdminPlugin", "kept", "{definition: plutono}")
		m.Put("AdminPlugin", "dropped", "{definition: plutono}")
		kept, dropped, metrics := m.Runs("kept"), m.Runs("dropped"), pw.Controller().MetricsURL
		Expect(pw.Home.Modules("disable", "plugins")).To(Printing("The module is off"))
		Eventually(func() error { _, err := Get(http.DefaultClient, metrics)(); return err }).Should(MatchError(syscall.ECONNREFUSED), "the controller has stopped")
		Eventually(func() error { return m.Try("AdminPlugin", "new", "{definition: plutono}") }).Should(MatchError(ContainSubstring("the module plugins is off")))
		m.Drop("AdminPlugin", "dropped")
		m.Loses("AdminPlugin", "dropped")
		Expect(pw.Central.Values(dropped)()).NotTo(BeNil())
		Expect(m.Plugins("uninstall", "plugin/held", "--yes")).To(FailWith("Its module is off", "remove its finalizers"))
		Expect(pw.Enter(paths.OrgsRoot, localstack.Admin).Kubectl("", "delete", "workspace", leaving.Path.Base())).To(Printing("deleted"))

		Expect(pw.Home.Modules("enable", "plugins")).To(Printing("The module is on"))
		Eventually(pw.Central.Revisions(dropped)).Should(BeEmpty())
		m.Loses("Plugin", "held")
		Expect(pw.Qa.Revisions(InDefault("held"))()).To(BeEmpty())
		Eventually(m.AdminPlugin("kept")).Should(HaveField("Finalizers", ConsistOf(plugins.Finalizer)))
		Expect(pw.Central.Revisions(kept)()).To(ConsistOf("deployed"))
	})

	It("has logged no secret", func() {
		Expect(ReadFile(pw.Controller().LogFile)).To(SatisfyAll(ContainSubstring("Restored objects"), Not(ContainSubstring(Hush))))
	})
})
