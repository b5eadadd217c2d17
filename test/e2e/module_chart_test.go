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
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/test/charts"
	. "github.com/souk-project/souk/test/framework"
)

var _ = Describe("A third party's module, with a runtime cluster", Label("core"), Ordered, func() {
	var (
		cluster    *RuntimeCluster
		in         client.Client
		w          *Workspace
		source     *Origin
		serving    http.HandlerFunc
		kubeconfig string
		running    *Replica
	)
	// variant is the sample chart with another image, and one more template.
	variant := func(version, extra string) *chart.Chart {
		c := Must(loader.LoadDir(ModuleSamples + "chart"))
		c.Metadata.Version = version
		c.Raw[slices.IndexFunc(c.Raw, func(f *common.File) bool { return f.Name == "values.yaml" })].Data = []byte("image: operator:" + version)
		c.Templates = append(c.Templates, &common.File{Name: "templates/extra.yaml", Data: []byte(extra)})
		return c
	}
	run := func() { running = StartReplica(ModuleController, "--runtime-kubeconfig="+kubeconfig) }
	BeforeAll(func() {
		cluster = StartRuntimeCluster()
		cluster.RunWorkloads()
		in, w, kubeconfig = client.NewNamespacedClient(cluster, "opendatahub"), Operator(), cluster.Kubeconfig("operator", "system:masters")
		serving = Must(charts.Handler(GinkgoT().TempDir(), Must(loader.LoadDir(ModuleSamples+"chart")),
			variant("0.2.0-dev", `{apiVersion: v1, kind: ServiceAccount, metadata: {name: dev}}`),
			variant("0.6.0-rights", `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: wide}}`),
			variant("0.5.0-data", `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}`),
			variant("0.3.0-broken", "{apiVersion: v1, kind: Service, metadata: {name: broken}, spec: {ports: [{port: 0}]}}"),
			variant("0.4.0-stuck", `{apiVersion: batch/v1, kind: Job, metadata: {name: hook, annotations: {helm.sh/hook: pre-upgrade}},
  spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}`),
		)).ServeHTTP
		source = NewOrigin(serving)
		Pause(ModuleController)
		ForgetLater("base", SampleModule)
	})
	BeforeEach(run)

	deployment := func() (*appsv1.Deployment, error) { return Fetch[appsv1.Deployment](in, SampleModule)() }
	haveImage := func(image string) OmegaMatcher {
		return HaveField("Spec.Template.Spec.Containers", ConsistOf(HaveField("Image", ContainSubstring(image))))
	}
	gone := func(obj client.Object, name string) bool {
		return apierrors.IsNotFound(in.Get(Ctx, client.ObjectKey{Name: name}, obj))
	}
	useChart := func(format string, args ...any) {
		GinkgoHelper()
		w.PatchYAML(&modules.ModuleSettings{}, SampleModule, "spec: {devFlags: {manifests: ["+fmt.Sprintf(format, args...)+"]}}")
	}

	It("gets its chart, its credentials, and no ConfigMap while nothing is set", func() {
		Expect(w.ApplyFile(strings.Replace(ReadFile(ModuleSamples+"definition.yaml"), "http://127.0.0.1:8879", source.URL, 1))).To(Printing("created"))
		Expect(w.Modules("enable", SampleModule)).To(Printing("The module is on"))
		Expect(deployment()).To(SatisfyAll(haveImage("pause"), HaveField("Spec.Replicas", HaveValue(BeEquivalentTo(2)))))
		Expect(ConfigMap(cluster)()).To(BeAbsent())

		credentials := Must(Fetch[corev1.Secret](in, "trustyai-kubeconfigs")()).Data
		Expect(credentials).To(HaveLen(1))
		whoami := Command("kubectl", "auth", "whoami", "--kubeconfig="+WriteTemp(credentials["trustyai-operator.kubeconfig"]))
		Expect(whoami.CombinedOutput()).To(ContainSubstring("system:serviceaccount:souk-system:trustyai-operator"))
	})

	It("gets trustyai-dsc-config, with a key for each setting that is set, and no new release", func() {
		before := Must(deployment())
		Expect(w.Modules("set", SampleModule, AllowCode+"=true")).To(Printing("accepted"))
		Expect(ConfigMap(cluster)()).To(HaveData(AllowCode, "true"))
		Expect(w.Modules("set", SampleModule, AllowOnline+"=false")).To(Printing("accepted"))
		Expect(ConfigMap(cluster)()).To(SatisfyAll(
			HaveData(AllowCode, "true", AllowOnline, "false"),
			HaveField("Labels", SatisfyAll(
				HaveKeyWithValue("app.opendatahub.io/trustyai", "true"), HaveKeyWithValue("app.kubernetes.io/part-of", "trustyai"), HaveKeyWithValue("app.opendatahub.io/config-type", "dsc-config"))),
			HaveField("Annotations", Equal(map[string]string{"opendatahub.io/managed-by": "dsc-trustyai-controller", "opendatahub.io/config-source": "datasciencecluster"})),
			HaveField("ManagedFields", ConsistOf(HaveField("Operation", BeEquivalentTo("Apply")))),
		))
		Expect(ConfigMap(w)()).To(BeAbsent())
		Expect(deployment()).To(Equal(before))
		Expect(source.Header("Accept")()).To(HaveLen(1), "the chart was fetched again")
	})

	It("has its chart replaced by devFlags, whatever its settings are", func() {
		before := Must(ConfigMap(cluster)())
		useChart("{uri: 'oci://%s/charts/trustyai:0.2.0-dev', plainHTTP: true}", source.Listener.Addr())
		Eventually(w.Settings(SampleModule)).Should(HaveVerdict(modules.VerdictAccepted, "spec.devFlags"))
		Expect(deployment()).To(SatisfyAll(haveImage("0.2.0-dev"), HaveField("Spec.Replicas", HaveValue(BeEquivalentTo(2)))))
		Expect(gone(&corev1.ServiceAccount{}, "dev")).To(BeFalse())
		Expect(ConfigMap(cluster)()).To(Equal(before))

		useChart("")
		Eventually(deployment).Should(haveImage("pause"))
		Eventually(gone).WithArguments(&corev1.ServiceAccount{}, "dev").Should(BeTrue())
	})

	It("rolls back an upgrade that fails, and says why", func() {
		useChart("{uri: '%s', name: trustyai, version: 0.3.0-broken}", source.URL)
		Eventually(w.Settings(SampleModule)).Should(BeUnready(modules.ReasonFailed, "spec.ports[0].port"))
		Eventually(w.Settings(SampleModule)).Should(HaveVerdict(modules.VerdictAccepted, "the next try is"))
		Eventually(deployment).Should(haveImage("pause"))
		useChart("")
		Eventually(w.Settings(SampleModule)).Should(BeOn())
	})

	It("recovers from a crash in the middle of an upgrade", func() {
		useChart("{uri: '%s/trustyai-0.4.0-stuck.tgz'}", source.URL)
		Eventually(gone).WithArguments(&batchv1.Job{}, "hook").Should(BeFalse())
		Eventually(running.Kill()).Should(gexec.Exit())
		useChart("{uri: '%s/trustyai-0.2.0-dev.tgz'}", source.URL)
		run()
		Eventually(w.Settings(SampleModule)).Should(BeOn())
		Expect(deployment()).To(haveImage("0.2.0-dev"))
	})

	It("holds up no setting and no other module while its chart's server hangs", func() {
		fetched := len(source.Header("Accept")())
		source.Serve(Hanging)
		useChart("")
		Eventually(source.Header("Accept")).Should(HaveLen(fetched + 1))
		Expect(w.Modules("set", SampleModule, AllowOnline+"=true", "--wait=false")).To(Printing("stored"))
		Eventually(ConfigMap(cluster)).Should(HaveData(AllowCode, "true", AllowOnline, "true"))
		Expect(w.ApplyFile(DefinitionFile("base", "{}"))).To(Printing("created"))
		Expect(w.Modules("enable", "base")).To(Printing("The module is on"))
		Expect(w.Settings(SampleModule)()).To(BeUnready(modules.ReasonApplying, ""))
		source.Serve(serving)
	})

	It("leaves no right behind without saying so", func() {
		useChart("{uri: '%s/trustyai-0.6.0-rights.tgz'}", source.URL)
		Eventually(w.Settings(SampleModule)).Should(BeOn())
		Eventually(running.Terminate()).Should(gexec.Exit(0))
		cluster.CreateYAML(`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: lesser},
  rules: [{apiGroups: ["", apps, batch], resources: ["*"], verbs: ["*"]}, {apiGroups: [rbac.authorization.k8s.io], resources: ["*"], verbs: [get]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: lesser}, roleRef: {kind: ClusterRole, name: lesser}, subjects: [{kind: User, name: lesser}]}`)
		running = StartReplica(ModuleController, "--runtime-kubeconfig="+cluster.Kubeconfig("lesser"))
		Expect(w.Modules("disable", SampleModule)).To(FailWith("ClusterRole wide would be left behind", "helm uninstall trustyai --namespace opendatahub"))
		Eventually(running.Terminate()).Should(gexec.Exit(0))
		run()
		Eventually(gone).WithArguments(&rbacv1.ClusterRole{}, "wide").Should(BeTrue())
		Expect(w.Modules("enable", SampleModule)).To(Printing("The module is on"))
	})

	It("keeps its data while it is off, and has it again afterwards", func() {
		useChart("{uri: '%s/trustyai-0.5.0-data.tgz'}", source.URL)
		Eventually(w.Settings(SampleModule)).Should(BeOn())
		claim := Fetch[corev1.PersistentVolumeClaim](in, "data")
		uid := Must(claim()).UID
		for _, verb := range []string{"disable", "enable"} {
			Expect(w.Modules(verb, SampleModule)).To(Printing("accepted"))
			Expect(gone(&appsv1.Deployment{}, SampleModule)).To(Equal(verb == "disable"))
			Expect(claim()).To(SatisfyAll(HaveField("ObjectMeta.UID", uid), HaveField("DeletionTimestamp", BeNil())))
		}
	})

	It("loses its workload when it is off, and its ConfigMap with its settings, even while the controller is down", func() {
		Expect(w.Modules("disable", SampleModule)).To(Printing("The module is off"))
		Expect(gone(&appsv1.Deployment{}, SampleModule)).To(BeTrue())
		var secrets corev1.SecretList
		Expect(in.List(Ctx, &secrets)).To(Succeed())
		Expect(secrets.Items).To(BeEmpty())
		Expect(ConfigMap(cluster)()).NotTo(BeAbsent())

		Eventually(running.Terminate()).Should(gexec.Exit(0))
		w.Remove(&modules.ModuleSettings{}, SampleModule)
		run()
		Eventually(ConfigMap(cluster)).Should(BeAbsent())
	})

	It("touches no ConfigMap that is someone else's", func() {
		cluster.CreateYAML("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: opendatahub, name: trustyai-dsc-config}, data: {mine: mine}}")
		Expect(w.Modules("set", SampleModule, AllowCode+"=true")).To(FailWith("opendatahub/trustyai-dsc-config", "someone else's"))
		Expect(w.Modules("set", SampleModule, "--unset="+AllowCode)).To(Printing("accepted"))
		Expect(ConfigMap(cluster)()).To(HaveData("mine", "mine"))
	})
})
