package e2e_test

import (
	"encoding/base64"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	. "github.com/souk-project/souk/test/framework"
)

func releaseSpecs(pw *PluginWorld) {
	const fromSecret = "{name: token, valueFrom: {secret: {name: token, key: t}}}"

	It("upgrades for a new value, Secret or definition, rolls a failure back, and says why without the secret", func() {
		name, m := pw.Approve("options: [{name: token, type: secret}, {name: size, type: int}]"), pw.NewOrganization()
		useVersion := func(version string) {
			pw.Home.PatchYAML(&plugins.AdminPluginDefinition{}, name, "spec: {helmChart: {version: "+version+"}}")
		}
		m.Put("AdminPlugin", "tool", "{definition: %s, optionValues: [%s]}", name, fromSecret)
		Eventually(m.AdminPlugin("tool")).Should(BeUnready(plugins.ReasonSecretUnusable, "spec.optionValues[token].valueFrom.secret: there is no Secret default/token"))
		m.PutSecret("token", "other", []byte(Hush))
		Eventually(m.AdminPlugin("tool")).Should(BeUnready(plugins.ReasonSecretUnusable, "has no key t"))
		m.PutSecret("token", "t", []byte(Hush+"-1\n"))
		release := m.Runs("tool")
		values, pulls := pw.Central.Values(release), pw.Fetches("/tool/blobs/")
		Expect(values()).To(HaveKeyWithValue("token", Hush+"-1"))

		m.PutSecret("token", "t", []byte(Hush+"-2"))
		Eventually(values).Should(HaveKeyWithValue("token", Hush+"-2"))
		m.Put("AdminPlugin", "tool", "{definition: %s, optionValues: [%s, {name: size, value: 3}]}", name, fromSecret)
		Eventually(values).Should(HaveKeyWithValue("size", 3.0))
		Expect(pw.Fetches("/tool/blobs/")).To(Equal(pulls), "the chart is cached")
		useVersion("2.0.0")
		Eventually(m.AdminPlugin("tool")).Should(SatisfyAll(BeInstalled(), HaveField("Status.Release.ChartVersion", "2.0.0")))

		By("failing in a way that quotes the secret")
		useVersion("3.0.0")
		Eventually(m.AdminPlugin("tool")).Should(SatisfyAll(
			BeUnready(plugins.ReasonFailed, `Service "broken" is invalid`), BeUnready(plugins.ReasonFailed, "[hidden]"),
			BeUnready(plugins.ReasonFailed, "of the chart's version 2.0.0"), Not(BeUnready(plugins.ReasonFailed, "hush")),
		))
		Expect(values()).To(HaveKeyWithValue("image", "approved:2.0.0"))
		Expect(pw.Central.Revisions(release)()).To(ContainElements("failed", "deployed"))

		By("keeping the release when the definition no longer allows its values")
		pw.Home.PatchYAML(&plugins.AdminPluginDefinition{}, name, "spec: {helmChart: {version: 1.0.0}, options: []}")
		Eventually(m.AdminPlugin("tool")).Should(BeUnready(plugins.ReasonInvalidOptions, "spec.optionValues[size]"))
		Expect(values()).To(HaveKeyWithValue("image", "approved:2.0.0"))

		m.Drop("AdminPlugin", "tool")
		m.Loses("AdminPlugin", "tool")
		Expect(values()).To(BeNil())
		Expect(pw.Central.Revisions(release)()).To(BeEmpty())
	})

	It("hides a secret that a template has changed", func() {
		m := pw.NewOwner()
		m.PutSecret("token", "t", []byte(Hush+"/1"))
		m.Put("Plugin", "leaky", "{definition: tool, cluster: qa, optionValues: [%s, {name: extra, value: %q}]}",
			fromSecret, `{{ fail (cat "sorry" (upper .Values.token) (b64enc .Values.token) (trunc 7 .Values.token)) }}`)
		Eventually(m.Plugin("leaky")).Should(SatisfyAll(
			BeUnready(plugins.ReasonFailed, "sorry [hidden] [hidden]"), Not(BeUnready(plugins.ReasonFailed, "hush")), Not(BeUnready(plugins.ReasonFailed, "HUSH")),
			Not(BeUnready(plugins.ReasonFailed, base64.StdEncoding.EncodeToString([]byte(Hush)))),
		))
	})

	It("repairs drift, without a revision, and leaves others' fields", func() {
		m, name := pw.NewOwner(), Unique("drifting")
		m.Put("Plugin", name, "{definition: tool, cluster: qa, optionValues: [{name: extra, value: %q}]}",
			"{apiVersion: v1, kind: Secret, metadata: {name: "+name+"}, stringData: {a: b}}\n---\n{apiVersion: batch/v1, kind: Job, metadata: {name: "+name+
				"}, spec: {ttlSecondsAfterFinished: 0, template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}")
		m.Put("AdminPlugin", name, "{definition: plutono}")
		central := m.Runs(name)
		Eventually(m.Plugin(name)).Should(BeApplied())
		repaired := func() float64 { return Metric(pw.Controller().MetricsURL, "souk_plugin_repaired_objects_total") }
		before := repaired()

		record := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}}
		Expect(pw.Qa.Patch(Ctx, record, MergePatch("data: {values: '{}', mine: kept}"))).To(Succeed())
		Expect(pw.Central.Delete(Ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: central.Namespace, Name: central.Name}})).To(Succeed())
		// Such a Job goes by itself once it is done, and must not run again.
		Expect(pw.Qa.Delete(Ctx, &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}}, client.PropagationPolicy(metav1.DeletePropagationBackground))).To(Succeed())
		pw.SetFor("driftInterval", "3s")
		Eventually(pw.Qa.Values(InDefault(name))).Should(HaveKey("image"))
		Eventually(pw.Central.Values(central)).Should(HaveKey("image"))
		Expect(Fetch[corev1.ConfigMap](client.NewNamespacedClient(pw.Qa, "default"), name)()).To(SatisfyAll(
			HaveField("Data", HaveKeyWithValue("mine", "kept")), HaveField("Annotations", HaveKeyWithValue("meta.helm.sh/release-name", name)),
		))
		Expect(pw.Qa.Revisions(InDefault(name))()).To(ConsistOf("deployed"))
		Eventually(repaired).Should(Equal(before+2), "nothing else counts as drift")
	})

	It("recovers a release that a crash left pending", func() {
		m, name := pw.NewOwner(), Unique("crashed")
		// The hook never ends, as the cluster has no controllers. The chart has it only while there is no ConfigMap "go-on".
		m.Put("Plugin", name, "{definition: tool, cluster: qa, optionValues: [{name: extra, value: %q}]}", `{{ if lookup "v1" "ConfigMap" "default" "go-on" }}
{apiVersion: v1, kind: ConfigMap, metadata: {name: how}, data: {values: '{"isInstall": {{ .Release.IsInstall }} }'}}
{{ else }}{apiVersion: batch/v1, kind: Job,
  metadata: {name: `+name+`, annotations: {helm.sh/hook: pre-install}}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}{{ end }}`)
		Eventually(pw.Qa.Revisions(InDefault(name))).Should(ConsistOf("pending-install"))
		pw.Qa.CreateYAML("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: go-on}}")
		Expect(pw.Controller().OS().Kill()).To(Succeed())
		pw.RestartController()
		Eventually(m.Plugin(name)).Should(BeInstalled())
		Expect(pw.Qa.Values(InDefault("how"))()).To(HaveKeyWithValue("isInstall", true), "an upgrade would pass over the install's hooks")
	})

	It("uninstalls a release of which a kind is gone, and says what else keeps it from that", func() {
		m, name := pw.NewOrganization(), Unique("widget")
		pw.Prod.CreateYAML(WidgetCRD)
		pw.Prod.CreateYAML(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: keeper}, rules: [{apiGroups: ["*"], resources: ["*"], verbs: [get, list, create, update, patch]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: keeper}, roleRef: {kind: ClusterRole, name: keeper}, subjects: [{kind: User, name: keeper}]}`)
		m.Register("prod", []byte(ReadFile(pw.Prod.Kubeconfig("keeper"))))
		m.Put("PluginDefinition", "tool", "{helmChart: %s}", pw.ToolAt("1.0.0"))
		m.Put("Plugin", name, "{definition: tool, cluster: prod, optionValues: [{name: extra, value: '{apiVersion: example.com/v1, kind: Widget, metadata: {name: one}}'}]}")
		Eventually(m.Plugin(name)).Should(BeInstalled())
		Expect(pw.Prod.Delete(Ctx, Objects(WidgetCRD)[0])).To(Succeed())

		m.Drop("Plugin", name)
		Eventually(m.Plugin(name)).Should(BeUnready(plugins.ReasonFailed, `cannot delete resource "configmaps"`))
		m.PutSecret("prod", "config", pw.Kubeconfigs[pw.Prod])
		m.Loses("Plugin", name)
		Expect(pw.Prod.Values(InDefault(name))()).To(BeNil())
	})
}
