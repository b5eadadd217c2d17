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
)

func releaseSpecs(pw *pluginWorld) {
	const fromSecret = "{name: token, valueFrom: {secret: {name: token, key: t}}}"

	It("upgrades for a new value, Secret or definition, rolls a failure back, and says why without the secret", func() {
		name, m := pw.approve("options: [{name: token, type: secret}, {name: size, type: int}]"), pw.newOrganization()
		useVersion := func(version string) {
			pw.home.patch(&plugins.AdminPluginDefinition{}, name, "spec: {helmChart: {version: "+version+"}}")
		}
		m.put("AdminPlugin", "tool", "{definition: %s, optionValues: [%s]}", name, fromSecret)
		Eventually(m.adminPlugin("tool")).Should(beUnready(plugins.ReasonSecretUnusable, "spec.optionValues[token].valueFrom.secret: there is no Secret default/token"))
		m.putSecret("token", "other", []byte(hush))
		Eventually(m.adminPlugin("tool")).Should(beUnready(plugins.ReasonSecretUnusable, "has no key t"))
		m.putSecret("token", "t", []byte(hush+"-1\n"))
		release := m.runs("tool")
		values, pulls := pw.central.values(release), pw.fetches("/tool/blobs/")
		Expect(values()).To(HaveKeyWithValue("token", hush+"-1"))

		m.putSecret("token", "t", []byte(hush+"-2"))
		Eventually(values).Should(HaveKeyWithValue("token", hush+"-2"))
		m.put("AdminPlugin", "tool", "{definition: %s, optionValues: [%s, {name: size, value: 3}]}", name, fromSecret)
		Eventually(values).Should(HaveKeyWithValue("size", 3.0))
		Expect(pw.fetches("/tool/blobs/")).To(Equal(pulls), "the chart is cached")
		useVersion("2.0.0")
		Eventually(m.adminPlugin("tool")).Should(SatisfyAll(beInstalled(), HaveField("Status.Release.ChartVersion", "2.0.0")))

		By("failing in a way that quotes the secret")
		useVersion("3.0.0")
		Eventually(m.adminPlugin("tool")).Should(SatisfyAll(
			beUnready(plugins.ReasonFailed, `Service "broken" is invalid`), beUnready(plugins.ReasonFailed, "[hidden]"),
			beUnready(plugins.ReasonFailed, "of the chart's version 2.0.0"), Not(beUnready(plugins.ReasonFailed, "hush")),
		))
		Expect(values()).To(HaveKeyWithValue("image", "approved:2.0.0"))
		Expect(pw.central.revisions(release)()).To(ContainElements("failed", "deployed"))

		By("keeping the release when the definition no longer allows its values")
		pw.home.patch(&plugins.AdminPluginDefinition{}, name, "spec: {helmChart: {version: 1.0.0}, options: []}")
		Eventually(m.adminPlugin("tool")).Should(beUnready(plugins.ReasonInvalidOptions, "spec.optionValues[size]"))
		Expect(values()).To(HaveKeyWithValue("image", "approved:2.0.0"))

		m.drop("AdminPlugin", "tool")
		m.loses("AdminPlugin", "tool")
		Expect(values()).To(BeNil())
		Expect(pw.central.revisions(release)()).To(BeEmpty())
	})

	It("hides a secret that a template has changed", func() {
		m := pw.newOwner()
		m.putSecret("token", "t", []byte(hush+"/1"))
		m.put("Plugin", "leaky", "{definition: tool, cluster: qa, optionValues: [%s, {name: extra, value: %q}]}",
			fromSecret, `{{ fail (cat "sorry" (upper .Values.token) (b64enc .Values.token) (trunc 7 .Values.token)) }}`)
		Eventually(m.plugin("leaky")).Should(SatisfyAll(
			beUnready(plugins.ReasonFailed, "sorry [hidden] [hidden]"), Not(beUnready(plugins.ReasonFailed, "hush")), Not(beUnready(plugins.ReasonFailed, "HUSH")),
			Not(beUnready(plugins.ReasonFailed, base64.StdEncoding.EncodeToString([]byte(hush)))),
		))
	})

	It("repairs drift, without a revision, and leaves others' fields", func() {
		m, name := pw.newOwner(), unique("drifting")
		m.put("Plugin", name, "{definition: tool, cluster: qa, optionValues: [{name: extra, value: %q}]}",
			"{apiVersion: v1, kind: Secret, metadata: {name: "+name+"}, stringData: {a: b}}\n---\n{apiVersion: batch/v1, kind: Job, metadata: {name: "+name+
				"}, spec: {ttlSecondsAfterFinished: 0, template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}")
		m.put("AdminPlugin", name, "{definition: plutono}")
		central := m.runs(name)
		Eventually(m.plugin(name)).Should(beApplied())
		repaired := func() float64 { return metric(pw.controller().MetricsURL, "souk_plugin_repaired_objects_total") }
		before := repaired()

		record := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}}
		Expect(pw.qa.Patch(ctx, record, mergePatch("data: {values: '{}', mine: kept}"))).To(Succeed())
		Expect(pw.central.Delete(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: central.Namespace, Name: central.Name}})).To(Succeed())
		// Such a Job goes by itself once it is done, and must not run again.
		Expect(pw.qa.Delete(ctx, &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}}, client.PropagationPolicy(metav1.DeletePropagationBackground))).To(Succeed())
		pw.setFor("driftInterval", "3s")
		Eventually(pw.qa.values(inDefault(name))).Should(HaveKey("image"))
		Eventually(pw.central.values(central)).Should(HaveKey("image"))
		Expect(fetch[corev1.ConfigMap](client.NewNamespacedClient(pw.qa, "default"), name)()).To(SatisfyAll(
			HaveField("Data", HaveKeyWithValue("mine", "kept")), HaveField("Annotations", HaveKeyWithValue("meta.helm.sh/release-name", name)),
		))
		Expect(pw.qa.revisions(inDefault(name))()).To(ConsistOf("deployed"))
		Eventually(repaired).Should(Equal(before+2), "nothing else counts as drift")
	})

	It("recovers a release that a crash left pending", func() {
		m, name := pw.newOwner(), unique("crashed")
		// The hook never ends, as the cluster has no controllers. The chart has it only while there is no ConfigMap "go-on".
		m.put("Plugin", name, "{definition: tool, cluster: qa, optionValues: [{name: extra, value: %q}]}", `{{ if lookup "v1" "ConfigMap" "default" "go-on" }}
{apiVersion: v1, kind: ConfigMap, metadata: {name: how}, data: {values: '{"isInstall": {{ .Release.IsInstall }} }'}}
{{ else }}{apiVersion: batch/v1, kind: Job,
  metadata: {name: `+name+`, annotations: {helm.sh/hook: pre-install}}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}{{ end }}`)
		Eventually(pw.qa.revisions(inDefault(name))).Should(ConsistOf("pending-install"))
		pw.qa.create("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: go-on}}")
		Expect(pw.controller().OS().Kill()).To(Succeed())
		pw.restartController()
		Eventually(m.plugin(name)).Should(beInstalled())
		Expect(pw.qa.values(inDefault("how"))()).To(HaveKeyWithValue("isInstall", true), "an upgrade would pass over the install's hooks")
	})

	It("uninstalls a release of which a kind is gone, and says what else keeps it from that", func() {
		m, name := pw.newOrganization(), unique("widget")
		pw.prod.create(widgetCRD)
		pw.prod.create(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: keeper}, rules: [{apiGroups: ["*"], resources: ["*"], verbs: [get, list, create, update, patch]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: keeper}, roleRef: {kind: ClusterRole, name: keeper}, subjects: [{kind: User, name: keeper}]}`)
		m.register("prod", []byte(readFile(pw.prod.kubeconfig("keeper"))))
		m.put("PluginDefinition", "tool", "{helmChart: %s}", pw.toolAt("1.0.0"))
		m.put("Plugin", name, "{definition: tool, cluster: prod, optionValues: [{name: extra, value: '{apiVersion: example.com/v1, kind: Widget, metadata: {name: one}}'}]}")
		Eventually(m.plugin(name)).Should(beInstalled())
		Expect(pw.prod.Delete(ctx, objects(widgetCRD)[0])).To(Succeed())

		m.drop("Plugin", name)
		Eventually(m.plugin(name)).Should(beUnready(plugins.ReasonFailed, `cannot delete resource "configmaps"`))
		m.putSecret("prod", "config", pw.kubeconfigs[pw.prod])
		m.loses("Plugin", name)
		Expect(pw.prod.values(inDefault(name))()).To(BeNil())
	})
}
