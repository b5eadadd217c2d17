package e2e_test

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
)

func dataSpecs(pw *pluginWorld) {
	var t trial
	BeforeEach(func() { t = pw.newTrial() })
	claim := func(metadata string) string {
		return "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {" + metadata + "}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi} } } }"
	}
	const broken = "{apiVersion: v1, kind: Service, metadata: {name: broken}, spec: {ports: [{port: 0}]} }"

	It("deletes no claim, namespace or CRD in an upgrade, a rollback, a hook or an uninstall, and names them", func() {
		holding := []string{claim("name: data"), crdOf("Ledger", "size"), "{apiVersion: v1, kind: Namespace, metadata: {name: " + unique("jobs") + "} }"}
		const plain = "{apiVersion: v1, kind: ConfigMap, metadata: {name: plain} }"
		hook := claim("name: scratch, annotations: {helm.sh/hook: 'pre-install,pre-upgrade', helm.sh/hook-delete-policy: 'before-hook-creation,hook-succeeded'}")
		t.render(append(holding, plain, hook)...)
		t.becomes(beInstalled())
		keeps := func(kinds ...string) OmegaMatcher {
			return WithTransform(func(p *plugins.Plugin) (kept []string) {
				for _, o := range p.Status.Kept {
					kept = append(kept, o.Kind)
				}
				return kept
			}, ConsistOf(kinds))
		}

		t.render(hook)
		t.becomes(haveCondition(plugins.ConditionReady, "True", plugins.ReasonInstalled, "PersistentVolumeClaim "+t.release.Namespace+"/data"), keeps("PersistentVolumeClaim", "CustomResourceDefinition", "Namespace"))
		Expect(t.live(plain)()).To(BeNil())

		By("failing an upgrade that has made another")
		t.render(claim("name: later"), broken)
		t.becomes(beUnready(plugins.ReasonFailed, "rolled back"), keeps("PersistentVolumeClaim", "PersistentVolumeClaim", "CustomResourceDefinition", "Namespace"))

		By("deleting one on purpose, once the history has forgotten it")
		for i := range 5 {
			t.render(fmt.Sprint("# ", i))
			t.becomes(beInstalled())
		}
		Expect(t.cluster.Delete(ctx, must(t.live(claim("name: later"))()))).To(Succeed())
		t.refresh()
		t.becomes(keeps("PersistentVolumeClaim", "CustomResourceDefinition", "Namespace"))

		t.render(holding...)
		t.becomes(beInstalled(), keeps())
		t.drop("Plugin", t.release.Name)
		t.loses("Plugin", t.release.Name)
		for _, manifest := range append(holding, hook) {
			Expect(t.live(manifest)()).NotTo(BeNil(), manifest)
		}
	})

	It("waits for its own CRDs, brings their additions, drops no field, and leaves another's alone", func() {
		pw.qa.create(crdOf("Gizmo", "size", "colour"))
		theirs := must(t.live(crdOf("Gizmo"))())
		t.use("operator", "1.0.0")
		t.set("")
		Eventually(func() (*plugins.Plugin, error) {
			p, err := t.plugin(t.release.Name)()
			Expect(p).NotTo(beUnready(plugins.ReasonFailed, ""), "it installs at the first try")
			return p, err
		}).WithPolling(20 * time.Millisecond).Should(beInstalled())

		t.use("operator", "2.0.0")
		t.becomes(beInstalled(), HaveField("Status.Release.ChartVersion", "2.0.0"))
		Expect(t.live(crdOf("Lever"))()).To(mention("weight"))
		Expect(t.live(crdOf("Sprocket"))()).NotTo(BeNil())
		Expect(t.live(crdOf("Extra"))()).To(BeNil(), "its subchart is off")
		Expect(must(t.live(crdOf("Gizmo"))()).GetGeneration()).To(Equal(theirs.GetGeneration()))
		Expect(must(t.live(crdOf("Gizmo"))()).GetAnnotations()).To(BeEmpty())

		t.use("operator", "3.0.0")
		t.becomes(beUnready(plugins.ReasonFailed, "levers.cases.example.com, as the chart's would drop the field spec.size of v1"))
		Expect(t.live("{apiVersion: cases.example.com/v1, kind: Lever, metadata: {name: one}}")()).To(mention("size:large"))
	})

	It("drops no field of a CRD among the templates, in an upgrade or in its rollback", func() {
		t.render(crdOf("Dial", "size"))
		t.becomes(beInstalled())
		t.render(crdOf("Dial", "weight"))
		t.becomes(beUnready(plugins.ReasonFailed, "would drop the field spec.size of v1"), Not(beUnready(plugins.ReasonFailed, "fails too")))
		t.render(crdOf("Dial", "size", "weight"), broken)
		t.becomes(beUnready(plugins.ReasonFailed, `Service "broken"`))
		Expect(t.live(crdOf("Dial"))()).To(SatisfyAll(mention("size"), mention("weight")))
		t.render(crdOf("Dial", "size"), "# Another value")
		t.becomes(beInstalled())
		Expect(t.live(crdOf("Dial"))()).To(mention("weight"))
	})

	It("neither changes nor deletes an object that is another's, by a hook, a repair or an uninstall", func() {
		configMap := func(metadata, word string) string {
			return "{apiVersion: v1, kind: ConfigMap, metadata: {" + metadata + "}, data: {word: " + word + "} }"
		}
		t.render(configMap("name: shared", "mine"))
		t.becomes(beInstalled())
		Expect(t.cluster.Create(ctx, objects(configMap("name: hooked", "theirs"))[0])).To(Succeed())
		t.render(configMap("name: shared", "mine"), configMap("name: hooked, annotations: {helm.sh/hook: pre-upgrade}", "mine"))
		t.becomes(beUnready(plugins.ReasonFailed, t.release.Namespace+"/hooked, as it exists and does not belong to this release"))

		t.render(configMap("name: shared", "mine"))
		t.becomes(beInstalled())
		Expect(t.cluster.Patch(ctx, objects(configMap("name: shared", "mine"))[0], mergePatch("{metadata: {annotations: {meta.helm.sh/release-name: another}}, data: {word: theirs}}"))).To(Succeed())
		t.refresh()
		t.becomes(beUnready(plugins.ReasonFailed, "as it exists and does not belong"))
		t.drop("Plugin", t.release.Name)
		t.loses("Plugin", t.release.Name)
		for _, name := range []string{"hooked", "shared"} {
			Expect(t.live(configMap("name: "+name, "any"))()).To(mention("theirs"))
		}
	})
}
