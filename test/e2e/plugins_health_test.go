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
	. "github.com/souk-project/souk/test/framework"
)

func healthSpecs(pw *PluginWorld) {
	var t Trial
	BeforeEach(func() { t = pw.NewTrial() })
	image := func() string { return t.Web().Spec.Template.Spec.Containers[0].Image }
	jobs := func(action string) float64 {
		return Metric(pw.Controller().MetricsURL, fmt.Sprintf(`souk_plugin_job_duration_seconds_count{action=%q,outcome="success"}`, action))
	}

	It("is Ready only once its workloads are, holds no slot until then, and gives Kubernetes' reason without a secret", func() {
		t.PutSecret("token", "t", []byte(Hush))
		t.Set("optionValues: [{name: token, valueFrom: {secret: {name: token, key: t}}}, {name: extra, value: %q}]", DeploymentOf("", "image: one"))
		t.Becomes(BeApplied(), BeUnready(plugins.ReasonProgressing, "Deployment "+t.Release.Namespace+"/web"))
		pod := Objects("{apiVersion: v1, kind: Pod, metadata: {name: web-1, labels: {app: web}}, spec: {containers: [{name: web, image: one}]}}")[0]
		Expect(t.Cluster.Create(Ctx, pod)).To(Succeed())
		Expect(t.Cluster.Status().Patch(Ctx, pod, MergePatch(
			"status: {containerStatuses: [{name: web, image: one, imageID: '', ready: false, restartCount: 0, state: {waiting: {reason: ImagePullBackOff, message: 'no "+Hush+"'}}}]}"))).To(Succeed())
		t.Becomes(BeApplied(), BeUnready(plugins.ReasonProgressing, "Pod web-1: ImagePullBackOff: no [hidden]"))

		By("having as many wait as the cluster has slots")
		for _, name := range []string{"second", "third"} {
			t.Put("Plugin", name, "{definition: tool, cluster: qa, releaseNamespace: %s, optionValues: [{name: extra, value: %q}]}", Unique(name), DeploymentOf("", "image: one"))
			Eventually(t.Plugin(name)).Should(SatisfyAll(BeApplied(), BeUnready(plugins.ReasonProgressing, "")))
		}
		t.RollOut()
		t.Becomes(BeApplied(), BeInstalled())

		By("failing later")
		Expect(t.Cluster.Status().Patch(Ctx, t.Web(), MergePatch(`status: {conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]}`))).To(Succeed())
		t.Refresh()
		t.Becomes(BeApplied(), BeUnready(plugins.ReasonUnhealthy, "Progress deadline exceeded"))
	})

	It("rolls back an upgrade that never gets healthy, if the revision before it was, and tries it again only when asked", func() {
		pw.SetFor("healthTimeout", "4s")
		t.Render(DeploymentOf("", "image: first"))
		t.Becomes(BeUnready(plugins.ReasonUnhealthy, "/web"))
		t.Render(DeploymentOf("", "image: second"))
		t.Becomes(BeUnready(plugins.ReasonUnhealthy, "/web"), BeApplied())
		Expect(image()).To(Equal("second"))

		t.RollOut()
		t.Becomes(BeInstalled())
		t.Render(DeploymentOf("", "image: third"))
		abandoned := func(revision int) OmegaMatcher {
			return HaveCondition(plugins.ConditionApplied, metav1.ConditionFalse, plugins.ReasonFailed, fmt.Sprintf("revision %d did not become healthy within 4s", revision))
		}
		t.Becomes(abandoned(3), HaveField("Status.Release.Revision", BeEquivalentTo(4)))
		Expect(image()).To(Equal("second"))

		By("restarting, after which any other failure is tried at once")
		pw.RestartController()
		Eventually(Metric).WithArguments(pw.Controller().MetricsURL, `souk_plugin_job_duration_seconds_count{action="ensure",outcome="failure"}`).Should(BeNumerically(">=", 2))
		Expect(pw.Qa.Revisions(t.Release)()).To(HaveLen(4))
		t.RollOut()
		t.Refresh()
		t.Becomes(abandoned(5))
	})

	It("refuses what helm refuses", func() {
		t.Set("")
		for chart, cause := range map[string]string{"library": "library charts are not installable", "incomplete": "missing in charts/ directory: absent"} {
			t.Use(chart, "1.0.0")
			t.Becomes(BeUnready(plugins.ReasonFailed, cause))
		}
		Expect(pw.Qa.Revisions(t.Release)()).To(BeEmpty())
	})

	It("undoes a manual helm upgrade, with what only that has set, and needs no job while nothing changes", func() {
		const settings = `{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {word: "{{ .Values.word | default "default" }}" {{ with .Values.more }}, more: {{ . }} {{ end }} } }`
		t.Render(settings)
		t.Becomes(BeInstalled())
		before := jobs("check")
		t.Refresh()
		Expect(jobs("check")).To(BeNumerically(">", before))

		t.UpgradeByHand(ToolChart("tool", "1.0.0", ""), map[string]any{"extra": settings, "word": "manual", "more": "added"})
		stored := Fetch[corev1.ConfigMap](t.Cluster, "settings")
		Expect(stored()).To(HaveData("word", "manual", "more", "added"))
		t.Refresh()
		t.Becomes(BeInstalled(), HaveField("Status.Release.Revision", BeEquivalentTo(3)))
		Expect(stored()).To(HaveData("word", "default"))
	})

	It("leaves alone what an autoscaler owns, and what the Plugin exempts", func() {
		const scaler = "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web}, spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web} } }"
		scale := func() {
			Expect(t.Cluster.SubResource("scale").Patch(Ctx, t.Web(), MergePatch("spec: {replicas: 5}"), client.WithSubResourceBody(&autoscalingv1.Scale{}), client.FieldOwner("kube-controller-manager"))).To(Succeed())
		}
		t.Render(DeploymentOf("replicas: 1", "image: one"), scaler)
		t.Becomes(BeApplied())
		scale()
		t.Refresh()
		Expect(*t.Web().Spec.Replicas).To(BeEquivalentTo(5))
		t.Render(DeploymentOf("replicas: 1", "image: two"), scaler)
		t.Becomes(BeApplied())
		Expect([]any{image(), int(*t.Web().Spec.Replicas)}).To(HaveExactElements("two", 5))

		By("dropping the autoscaler")
		t.Set("optionValues: [{name: extra, value: %q}], ignoreDrift: [{kind: Deployment, paths: [/spec/template/spec/containers/0/image]}]", DeploymentOf("replicas: 2, minReadySeconds: 1", "image: two"))
		t.Becomes(BeApplied())
		Expect(*t.Web().Spec.Replicas).To(BeEquivalentTo(2))
		Expect(t.Cluster.Patch(Ctx, t.Web(), MergePatch("spec: {minReadySeconds: 7, template: {spec: {containers: [{name: web, image: mine}]}}}"))).To(Succeed())
		t.Refresh()
		Expect([]any{image(), int(t.Web().Spec.MinReadySeconds)}).To(HaveExactElements("mine", 1))
	})

	It("is not stuck on a kind that has gone, a new strategy or a variable that is set twice, and else says what gets it through", func() {
		pw.Qa.CreateYAML(CRDOf("Monitor"))
		t.Render("{apiVersion: cases.example.com/v1, kind: Monitor, metadata: {name: web} }", DeploymentOf("", "image: one"))
		t.Becomes(BeApplied())
		Expect(pw.Qa.Delete(Ctx, Objects(CRDOf("Monitor"))[0])).To(Succeed())
		t.Becomes(BeUnready(plugins.ReasonUnhealthy, "Monitor web: the cluster no longer serves its kind"))

		t.Render(DeploymentOf("strategy: {type: Recreate}", "image: one, env: [{name: MODE, value: default}, {name: MODE, value: override}]"))
		t.Becomes(BeApplied())
		Expect(t.Web().Spec).To(SatisfyAll(HaveField("Strategy.Type", BeEquivalentTo("Recreate")), HaveField("Template.Spec.Containers", ConsistOf(HaveField("Env", ConsistOf(HaveField("Value", "override")))))))
		t.Render(DeploymentOf("", "image: one"))
		t.Becomes(BeApplied())
		Expect(t.Web().Spec.Strategy.Type).To(BeEquivalentTo("RollingUpdate"))

		t.Render(DeploymentOf("", "image: one, env: [{name: PATH, value: /bin}, {name: PATH, value: '$(PATH):/opt'}]"))
		t.Becomes(BeUnready(plugins.ReasonFailed, "Remove the value that adds the second one"))
	})
}
