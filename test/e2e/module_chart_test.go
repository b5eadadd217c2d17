package e2e_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/test/charts"
)

var _ = Describe("A third party's module, with a runtime cluster", Label("core"), Ordered, func() {
	var (
		cluster    *runtimeCluster
		in         client.Client
		w          *workspace
		source     *origin
		serving    http.HandlerFunc
		kubeconfig string
		running    *replica
	)
	// variant is the sample chart with another image, and one more template.
	variant := func(version, extra string) *chart.Chart {
		c := must(loader.LoadDir(moduleSamples + "chart"))
		c.Metadata.Version = version
		c.Raw[slices.IndexFunc(c.Raw, func(f *common.File) bool { return f.Name == "values.yaml" })].Data = []byte("image: operator:" + version)
		c.Templates = append(c.Templates, &common.File{Name: "templates/extra.yaml", Data: []byte(extra)})
		return c
	}
	run := func() { running = startReplica(moduleController, "--runtime-kubeconfig="+kubeconfig) }
	BeforeAll(func() {
		cluster = startRuntimeCluster()
		in, w, kubeconfig = client.NewNamespacedClient(cluster, "opendatahub"), operator(), cluster.kubeconfig("operator", "system:masters")
		serving = must(charts.Handler(GinkgoT().TempDir(), must(loader.LoadDir(moduleSamples+"chart")),
			variant("0.2.0-dev", `{apiVersion: v1, kind: ServiceAccount, metadata: {name: dev}}`),
			variant("0.5.0-data", `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}`),
			variant("0.3.0-broken", "{apiVersion: v1, kind: Service, metadata: {name: broken}, spec: {ports: [{port: 0}]}}"),
			variant("0.4.0-stuck", `{apiVersion: batch/v1, kind: Job, metadata: {name: hook, annotations: {helm.sh/hook: pre-upgrade}},
  spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}`),
		)).ServeHTTP
		source = newOrigin(serving)
		pause(moduleController)
		forgetLater("base", sampleModule)
	})
	BeforeEach(run)

	deployment := func() (*appsv1.Deployment, error) { return fetch[appsv1.Deployment](in, sampleModule)() }
	haveImage := func(image string) OmegaMatcher {
		return HaveField("Spec.Template.Spec.Containers", ConsistOf(HaveField("Image", ContainSubstring(image))))
	}
	gone := func(obj client.Object, name string) bool {
		return apierrors.IsNotFound(in.Get(ctx, client.ObjectKey{Name: name}, obj))
	}
	useChart := func(format string, args ...any) {
		GinkgoHelper()
		w.patch(&modules.ModuleSettings{}, sampleModule, "spec: {devFlags: {manifests: ["+fmt.Sprintf(format, args...)+"]}}")
	}

	It("gets its chart, its credentials, and no ConfigMap while nothing is set", func() {
		Expect(w.applyFile(strings.Replace(readFile(moduleSamples+"definition.yaml"), "http://127.0.0.1:8879", source.URL, 1))).To(printing("created"))
		Expect(w.modules("enable", sampleModule)).To(printing("The module is on"))
		Expect(deployment()).To(SatisfyAll(haveImage("pause"), HaveField("Spec.Replicas", HaveValue(BeEquivalentTo(2)))))
		Expect(configMap(cluster)()).To(beAbsent())

		credentials := must(fetch[corev1.Secret](in, "trustyai-kubeconfigs")()).Data
		Expect(credentials).To(HaveLen(1))
		whoami := command("kubectl", "auth", "whoami", "--kubeconfig="+writeTemp(credentials["trustyai-operator.kubeconfig"]))
		Expect(whoami.CombinedOutput()).To(ContainSubstring("system:serviceaccount:souk-system:trustyai-operator"))
	})

	It("gets trustyai-dsc-config, with a key for each setting that is set, and no new release", func() {
		before := must(deployment())
		Expect(w.modules("set", sampleModule, allowCode+"=true")).To(printing("accepted"))
		Expect(configMap(cluster)()).To(haveData(allowCode, "true"))
		Expect(w.modules("set", sampleModule, allowOnline+"=false")).To(printing("accepted"))
		Expect(configMap(cluster)()).To(SatisfyAll(
			haveData(allowCode, "true", allowOnline, "false"),
			HaveField("Labels", SatisfyAll(
				HaveKeyWithValue("app.opendatahub.io/trustyai", "true"), HaveKeyWithValue("app.kubernetes.io/part-of", "trustyai"), HaveKeyWithValue("app.opendatahub.io/config-type", "dsc-config"))),
			HaveField("Annotations", Equal(map[string]string{"opendatahub.io/managed-by": "dsc-trustyai-controller", "opendatahub.io/config-source": "datasciencecluster"})),
			HaveField("ManagedFields", ConsistOf(HaveField("Operation", BeEquivalentTo("Apply")))),
		))
		Expect(configMap(w)()).To(beAbsent())
		Expect(deployment()).To(Equal(before))
		Expect(source.header("Accept")()).To(HaveLen(1), "the chart was fetched again")
	})

	It("has its chart replaced by devFlags, whatever its settings are", func() {
		before := must(configMap(cluster)())
		useChart("{uri: 'oci://%s/charts/trustyai:0.2.0-dev', plainHTTP: true}", source.Listener.Addr())
		Eventually(w.settings(sampleModule)).Should(haveVerdict(modules.VerdictAccepted, "spec.devFlags"))
		Expect(deployment()).To(SatisfyAll(haveImage("0.2.0-dev"), HaveField("Spec.Replicas", HaveValue(BeEquivalentTo(2)))))
		Expect(gone(&corev1.ServiceAccount{}, "dev")).To(BeFalse())
		Expect(configMap(cluster)()).To(Equal(before))

		useChart("")
		Eventually(deployment).Should(haveImage("pause"))
		Eventually(gone).WithArguments(&corev1.ServiceAccount{}, "dev").Should(BeTrue())
	})

	It("rolls back an upgrade that fails, and says why", func() {
		useChart("{uri: '%s', name: trustyai, version: 0.3.0-broken}", source.URL)
		Eventually(w.settings(sampleModule)).Should(beUnready(modules.ReasonFailed, "spec.ports[0].port"))
		Eventually(w.settings(sampleModule)).Should(haveVerdict(modules.VerdictAccepted, "the next try is"))
		Eventually(deployment).Should(haveImage("pause"))
		useChart("")
		Eventually(w.settings(sampleModule)).Should(beOn())
	})

	It("recovers from a crash in the middle of an upgrade", func() {
		useChart("{uri: '%s/trustyai-0.4.0-stuck.tgz'}", source.URL)
		Eventually(gone).WithArguments(&batchv1.Job{}, "hook").Should(BeFalse())
		Eventually(running.Kill()).Should(gexec.Exit())
		useChart("{uri: '%s/trustyai-0.2.0-dev.tgz'}", source.URL)
		run()
		Eventually(w.settings(sampleModule)).Should(beOn())
		Expect(deployment()).To(haveImage("0.2.0-dev"))
	})

	It("holds up no setting and no other module while its chart's server hangs", func() {
		fetched := len(source.header("Accept")())
		source.serve(hanging)
		useChart("")
		Eventually(source.header("Accept")).Should(HaveLen(fetched + 1))
		Expect(w.modules("set", sampleModule, allowOnline+"=true", "--wait=false")).To(printing("stored"))
		Eventually(configMap(cluster)).Should(haveData(allowCode, "true", allowOnline, "true"))
		Expect(w.applyFile(definitionFile("base", "{}"))).To(printing("created"))
		Expect(w.modules("enable", "base")).To(printing("The module is on"))
		Expect(w.settings(sampleModule)()).To(beUnready(modules.ReasonApplying, ""))
		source.serve(serving)
	})

	It("keeps its data while it is off, and has it again afterwards", func() {
		useChart("{uri: '%s/trustyai-0.5.0-data.tgz'}", source.URL)
		Eventually(w.settings(sampleModule)).Should(beOn())
		claim := fetch[corev1.PersistentVolumeClaim](in, "data")
		uid := must(claim()).UID
		for _, verb := range []string{"disable", "enable"} {
			Expect(w.modules(verb, sampleModule)).To(printing("accepted"))
			Expect(gone(&appsv1.Deployment{}, sampleModule)).To(Equal(verb == "disable"))
			Expect(claim()).To(SatisfyAll(HaveField("ObjectMeta.UID", uid), HaveField("DeletionTimestamp", BeNil())))
		}
	})

	It("loses its workload when it is off, and its ConfigMap with its settings, even while the controller is down", func() {
		Expect(w.modules("disable", sampleModule)).To(printing("The module is off"))
		Expect(gone(&appsv1.Deployment{}, sampleModule)).To(BeTrue())
		var secrets corev1.SecretList
		Expect(in.List(ctx, &secrets)).To(Succeed())
		Expect(secrets.Items).To(BeEmpty())
		Expect(configMap(cluster)()).NotTo(beAbsent())

		Eventually(running.Terminate()).Should(gexec.Exit(0))
		w.remove(&modules.ModuleSettings{}, sampleModule)
		run()
		Eventually(configMap(cluster)).Should(beAbsent())
	})

	It("touches no ConfigMap that is someone else's", func() {
		cluster.create("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: opendatahub, name: trustyai-dsc-config}, data: {mine: mine}}")
		Expect(w.modules("set", sampleModule, allowCode+"=true")).To(failWith("opendatahub/trustyai-dsc-config", "someone else's"))
		Expect(w.modules("set", sampleModule, "--unset="+allowCode)).To(printing("accepted"))
		Expect(configMap(cluster)()).To(haveData("mine", "mine"))
	})
})
