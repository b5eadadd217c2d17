package e2e_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
)

func healthSpecs(pw *pluginWorld) {
	var t trial
	BeforeEach(func() { t = pw.newTrial() })
	image := func() string { return t.web().Spec.Template.Spec.Containers[0].Image }
	jobs := func(action string) float64 {
		return metric(pw.controller().MetricsURL, fmt.Sprintf(`souk_plugin_job_duration_seconds_count{action=%q,outcome="success"}`, action))
	}

	It("is Ready only once its workloads are, holds no slot until then, and gives Kubernetes' reason without a secret", func() {
		t.putSecret("token", "t", []byte(hush))
		t.set("optionValues: [{name: token, valueFrom: {secret: {name: token, key: t}}}, {name: extra, value: %q}]", deploymentOf("", "image: one"))
		t.becomes(beApplied(), beUnready(plugins.ReasonProgressing, "Deployment "+t.release.Namespace+"/web"))
		pod := objects("{apiVersion: v1, kind: Pod, metadata: {name: web-1, labels: {app: web}}, spec: {containers: [{name: web, image: one}]}}")[0]
		Expect(t.cluster.Create(ctx, pod)).To(Succeed())
		Expect(t.cluster.Status().Patch(ctx, pod, mergePatch(
			"status: {containerStatuses: [{name: web, image: one, imageID: '', ready: false, restartCount: 0, state: {waiting: {reason: ImagePullBackOff, message: 'no "+hush+"'}}}]}"))).To(Succeed())
		t.becomes(beApplied(), beUnready(plugins.ReasonProgressing, "Pod web-1: ImagePullBackOff: no [hidden]"))

		By("having as many wait as the cluster has slots")
		for _, name := range []string{"second", "third"} {
			t.put("Plugin", name, "{definition: tool, cluster: qa, releaseNamespace: %s, optionValues: [{name: extra, value: %q}]}", unique(name), deploymentOf("", "image: one"))
			Eventually(t.plugin(name)).Should(SatisfyAll(beApplied(), beUnready(plugins.ReasonProgressing, "")))
		}
		t.rollOut()
		t.becomes(beApplied(), beInstalled())

		By("failing later")
		Expect(t.cluster.Status().Patch(ctx, t.web(), mergePatch(`status: {conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]}`))).To(Succeed())
		t.refresh()
		t.becomes(beApplied(), beUnready(plugins.ReasonUnhealthy, "Progress deadline exceeded"))
	})

	It("rolls back an upgrade that never gets healthy, if the revision before it was, and tries it again only when asked", func() {
		pw.setFor("healthTimeout", "4s")
		t.render(deploymentOf("", "image: first"))
		t.becomes(beUnready(plugins.ReasonUnhealthy, "/web"))
		t.render(deploymentOf("", "image: second"))
		t.becomes(beUnready(plugins.ReasonUnhealthy, "/web"), beApplied())
		Expect(image()).To(Equal("second"))

		t.rollOut()
		t.becomes(beInstalled())
		t.render(deploymentOf("", "image: third"))
		abandoned := func(revision int) OmegaMatcher {
			return haveCondition(plugins.ConditionApplied, metav1.ConditionFalse, plugins.ReasonFailed, fmt.Sprintf("revision %d did not become healthy within 4s", revision))
		}
		t.becomes(abandoned(3), HaveField("Status.Release.Revision", BeEquivalentTo(4)))
		Expect(image()).To(Equal("second"))

		By("restarting, after which any other failure is tried at once")
		pw.restartController()
		Eventually(metric).WithArguments(pw.controller().MetricsURL, `souk_plugin_job_duration_seconds_count{action="ensure",outcome="failure"}`).Should(BeNumerically(">=", 2))
		Expect(pw.qa.revisions(t.release)()).To(HaveLen(4))
		t.rollOut()
		t.refresh()
		t.becomes(abandoned(5))
	})

	It("refuses what helm refuses", func() {
		t.set("")
		for chart, cause := range map[string]string{"library": "library charts are not installable", "incomplete": "missing in charts/ directory: absent"} {
			t.use(chart, "1.0.0")
			t.becomes(beUnready(plugins.ReasonFailed, cause))
		}
		Expect(pw.qa.revisions(t.release)()).To(BeEmpty())
	})

	It("undoes a manual helm upgrade, with what only that has set, and needs no job while nothing changes", func() {
		const settings = `{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {word: "{{ .Values.word | default "default" }}" {{ with .Values.more }}, more: {{ . }} {{ end }} } }`
		t.render(settings)
		t.becomes(beInstalled())
		before := jobs("check")
		t.refresh()
		Expect(jobs("check")).To(BeNumerically(">", before))

		t.upgradeByHand(toolChart("tool", "1.0.0", ""), map[string]any{"extra": settings, "word": "manual", "more": "added"})
		stored := fetch[corev1.ConfigMap](t.cluster, "settings")
		Expect(stored()).To(haveData("word", "manual", "more", "added"))
		t.refresh()
		t.becomes(beInstalled(), HaveField("Status.Release.Revision", BeEquivalentTo(3)))
		Expect(stored()).To(haveData("word", "default"))
	})

	It("leaves alone what an autoscaler owns, and what the Plugin exempts", func() {
		const scaler = "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web}, spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web} } }"
		scale := func() {
			Expect(t.cluster.SubResource("scale").Patch(ctx, t.web(), mergePatch("spec: {replicas: 5}"), client.WithSubResourceBody(&autoscalingv1.Scale{}), client.FieldOwner("kube-controller-manager"))).To(Succeed())
		}
		t.render(deploymentOf("replicas: 1", "image: one"), scaler)
		t.becomes(beApplied())
		scale()
		t.refresh()
		Expect(*t.web().Spec.Replicas).To(BeEquivalentTo(5))
		t.render(deploymentOf("replicas: 1", "image: two"), scaler)
		t.becomes(beApplied())
		Expect([]any{image(), int(*t.web().Spec.Replicas)}).To(HaveExactElements("two", 5))

		By("dropping the autoscaler")
		t.set("optionValues: [{name: extra, value: %q}], ignoreDrift: [{kind: Deployment, paths: [/spec/template/spec/containers/0/image]}]", deploymentOf("replicas: 2, minReadySeconds: 1", "image: two"))
		t.becomes(beApplied())
		Expect(*t.web().Spec.Replicas).To(BeEquivalentTo(2))
		Expect(t.cluster.Patch(ctx, t.web(), mergePatch("spec: {minReadySeconds: 7, template: {spec: {containers: [{name: web, image: mine}]}}}"))).To(Succeed())
		t.refresh()
		Expect([]any{image(), int(t.web().Spec.MinReadySeconds)}).To(HaveExactElements("mine", 1))
	})

	It("is not stuck on a kind that has gone, a new strategy or a variable that is set twice, and else says what gets it through", func() {
		pw.qa.create(crdOf("Monitor"))
		t.render("{apiVersion: cases.example.com/v1, kind: Monitor, metadata: {name: web} }", deploymentOf("", "image: one"))
		t.becomes(beApplied())
		Expect(pw.qa.Delete(ctx, objects(crdOf("Monitor"))[0])).To(Succeed())
		t.becomes(beUnready(plugins.ReasonUnhealthy, "Monitor web: the cluster no longer serves its kind"))

		t.render(deploymentOf("strategy: {type: Recreate}", "image: one, env: [{name: MODE, value: default}, {name: MODE, value: override}]"))
		t.becomes(beApplied())
		Expect(t.web().Spec).To(SatisfyAll(HaveField("Strategy.Type", BeEquivalentTo("Recreate")), HaveField("Template.Spec.Containers", ConsistOf(HaveField("Env", ConsistOf(HaveField("Value", "override")))))))
		t.render(deploymentOf("", "image: one"))
		t.becomes(beApplied())
		Expect(t.web().Spec.Strategy.Type).To(BeEquivalentTo("RollingUpdate"))

		t.render(deploymentOf("", "image: one, env: [{name: PATH, value: /bin}, {name: PATH, value: '$(PATH):/opt'}]"))
		t.becomes(beUnready(plugins.ReasonFailed, "Remove the value that adds the second one"))
	})
}
