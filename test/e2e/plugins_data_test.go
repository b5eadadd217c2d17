package e2e_test

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	. "github.com/souk-project/souk/test/framework"
)

func dataSpecs(pw *PluginWorld) {
	var t Trial
	BeforeEach(func() { t = pw.NewTrial() })
	claim := func(metadata string) string {
		return "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {" + metadata + "}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi} } } }"
	}
	const broken = "{apiVersion: v1, kind: Service, metadata: {name: broken}, spec: {ports: [{port: 0}]} }"

	It("deletes no claim, namespace or CRD in an upgrade, a rollback, a hook or an uninstall, and names them", func() {
		holding := []string{claim("name: data"), CRDOf("Ledger", "size"), "{apiVersion: v1, kind: Namespace, metadata: {name: " + Unique("jobs") + "} }"}
		const plain = "{apiVersion: v1, kind: ConfigMap, metadata: {name: plain} }"
		hook := claim("name: scratch, annotations: {helm.sh/hook: 'pre-install,pre-upgrade', helm.sh/hook-delete-policy: 'before-hook-creation,hook-succeeded'}")
		t.Render(append(holding, plain, hook)...)
		t.Becomes(BeInstalled())
		keeps := func(kinds ...string) OmegaMatcher {
			return WithTransform(func(p *plugins.Plugin) (kept []string) {
				for _, o := range p.Status.Kept {
					kept = append(kept, o.Kind)
				}
				return kept
			}, ConsistOf(kinds))
		}

		t.Render(hook)
		t.Becomes(HaveCondition(plugins.ConditionReady, "True", plugins.ReasonInstalled, "PersistentVolumeClaim "+t.Release.Namespace+"/data"), keeps("PersistentVolumeClaim", "CustomResourceDefinition", "Namespace"))
		Expect(t.Live(plain)()).To(BeNil())

		By("failing an upgrade that has made another")
		t.Render(claim("name: later"), broken)
		t.Becomes(BeUnready(plugins.ReasonFailed, "rolled back"), keeps("PersistentVolumeClaim", "PersistentVolumeClaim", "CustomResourceDefinition", "Namespace"))

		By("deleting one on purpose, once the history has forgotten it")
		for i := range 5 {
			t.Render(fmt.Sprint("# ", i))
			t.Becomes(BeInstalled())
		}
		Expect(t.Cluster.Delete(Ctx, Must(t.Live(claim("name: later"))()))).To(Succeed())
		t.Refresh()
		t.Becomes(keeps("PersistentVolumeClaim", "CustomResourceDefinition", "Namespace"))

		t.Render(holding...)
		t.Becomes(BeInstalled(), keeps())
		t.Drop("Plugin", t.Release.Name)
		t.Loses("Plugin", t.Release.Name)
		for _, manifest := range append(holding, hook) {
			Expect(t.Live(manifest)()).NotTo(BeNil(), manifest)
		}
	})

	It("waits for its own CRDs, brings their additions, drops no field, and leaves another's alone", func() {
		pw.Qa.CreateYAML(CRDOf("Gizmo", "size", "colour"))
		theirs := Must(t.Live(CRDOf("Gizmo"))())
		t.Use("operator", "1.0.0")
		t.Set("")
		Eventually(func() (*plugins.Plugin, error) {
			p, err := t.Plugin(t.Release.Name)()
			Expect(p).NotTo(BeUnready(plugins.ReasonFailed, ""), "it installs at the first try")
			return p, err
		}).WithPolling(20 * time.Millisecond).Should(BeInstalled())

		t.Use("operator", "2.0.0")
		t.Becomes(BeInstalled(), HaveField("Status.Release.ChartVersion", "2.0.0"))
		Expect(t.Live(CRDOf("Lever"))()).To(Mention("weight"))
		Expect(t.Live(CRDOf("Sprocket"))()).NotTo(BeNil())
		Expect(t.Live(CRDOf("Extra"))()).To(BeNil(), "its subchart is off")
		Expect(Must(t.Live(CRDOf("Gizmo"))()).GetGeneration()).To(Equal(theirs.GetGeneration()))
		Expect(Must(t.Live(CRDOf("Gizmo"))()).GetAnnotations()).To(BeEmpty())

		t.Use("operator", "3.0.0")
		t.Becomes(BeUnready(plugins.ReasonFailed, "levers.cases.example.com, as the chart's would drop the field spec.size of v1"))
		Expect(t.Live("{apiVersion: cases.example.com/v1, kind: Lever, metadata: {name: one}}")()).To(Mention("size:large"))
	})

	It("drops no field of a CRD among the templates, in an upgrade or in its rollback", func() {
		t.Render(CRDOf("Dial", "size"))
		t.Becomes(BeInstalled())
		t.Render(CRDOf("Dial", "weight"))
		t.Becomes(BeUnready(plugins.ReasonFailed, "would drop the field spec.size of v1"), Not(BeUnready(plugins.ReasonFailed, "fails too")))
		t.Render(CRDOf("Dial", "size", "weight"), broken)
		t.Becomes(BeUnready(plugins.ReasonFailed, `Service "broken"`))
		Expect(t.Live(CRDOf("Dial"))()).To(SatisfyAll(Mention("size"), Mention("weight")))
		t.Render(CRDOf("Dial", "size"), "# Another value")
		t.Becomes(BeInstalled())
		Expect(t.Live(CRDOf("Dial"))()).To(Mention("weight"))
	})

	It("neither changes nor deletes an object that is another's, by a hook, a repair or an uninstall", func() {
		configMap := func(metadata, word string) string {
			return "{apiVersion: v1, kind: ConfigMap, metadata: {" + metadata + "}, data: {word: " + word + "} }"
		}
		t.Render(configMap("name: shared", "mine"))
		t.Becomes(BeInstalled())
		Expect(t.Cluster.Create(Ctx, Objects(configMap("name: hooked", "theirs"))[0])).To(Succeed())
		t.Render(configMap("name: shared", "mine"), configMap("name: hooked, annotations: {helm.sh/hook: pre-upgrade}", "mine"))
		t.Becomes(BeUnready(plugins.ReasonFailed, t.Release.Namespace+"/hooked, as it exists and does not belong to this release"))

		t.Render(configMap("name: shared", "mine"))
		t.Becomes(BeInstalled())
		Expect(t.Cluster.Patch(Ctx, Objects(configMap("name: shared", "mine"))[0], MergePatch("{metadata: {annotations: {meta.helm.sh/release-name: another}}, data: {word: theirs}}"))).To(Succeed())
		t.Refresh()
		t.Becomes(BeUnready(plugins.ReasonFailed, "as it exists and does not belong"))
		t.Drop("Plugin", t.Release.Name)
		t.Loses("Plugin", t.Release.Name)
		for _, name := range []string{"hooked", "shared"} {
			Expect(t.Live(configMap("name: "+name, "any"))()).To(Mention("theirs"))
		}
	})
}
