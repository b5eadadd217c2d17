package e2e_test

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	terminal "github.com/souk-project/souk/apis/terminal/v1alpha1"
	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/kit/helm"
	"github.com/souk-project/souk/internal/localstack"
	. "github.com/souk-project/souk/test/framework"
	"github.com/souk-project/souk/web"
)

var _ = Describe("The charts, on a real API server", Label("release"), OwnPlatform, Ordered, Long, func() {
	var (
		cluster   *RuntimeCluster
		workloads *Workloads
		p         *Platform
		home      *Workspace
		tenant    *Workspace
		sandboxes = map[string]PodSandbox{}
		trusting  = map[string][]byte{}
	)
	const validator = localstack.Validator
	// certify stores a certificate for a virtual workspace's address.
	certify := func(name string) {
		chain, key, err := cert.GenerateSelfSignedCertKey(name, []net.IP{net.ParseIP(sandboxes[name].BindAddress)}, nil)
		Expect(err).NotTo(HaveOccurred())
		Expect(client.IgnoreNotFound(cluster.System().Delete(Ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name + "-tls"}}))).To(Succeed())
		cluster.PutSecret(name+"-tls", map[string][]byte{corev1.TLSCertKey: chain, corev1.TLSPrivateKeyKey: key})
		trusting[name] = chain
	}
	ask := func(name, path string) func() (Response, error) {
		config := &rest.Config{BearerToken: tenant.Config.BearerToken, TLSClientConfig: rest.TLSClientConfig{CAData: trusting[name]}}
		return Get(Must(rest.HTTPClientFor(config)), "https://"+sandboxes[name].BindAddress+":8443"+ServicePaths[name]+tenant.Path.RequestPath()+path)
	}
	may := func(account, namespace, verb, resource string) bool {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: "system:serviceaccount:" + SystemNamespace + ":" + account, ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: namespace, Verb: verb, Resource: resource},
		}}
		Expect(cluster.Create(Ctx, review)).To(Succeed())
		return review.Status.Allowed
	}

	installCore := func(clusterAdmin bool) {
		cluster.HelmInstall("souk-core", "souk-core", `
kubernetesURL: %s
imagePullSecrets: [{name: registry}]
frontProxy: {clientCASecret: proxy-ca, allowedNames: [front-proxy]}
controller: {%s}
virtualWorkspace: {%s}
moduleController: {%s, clusterAdmin: %t, webhookURL: "https://%s:9443", chartValues: {contentController: {%s}, contentWorkspace: {%s}, validator: {%s}, terminal: {%s}, portal: {%s, hostnames: [portal.example]}, lookupService: {%s}, pluginController: {%s}}}`,
			cluster.Env.Config.Host, sandboxes[Controller], sandboxes[VirtualWorkspace], sandboxes[ModuleController], clusterAdmin, sandboxes[ModuleController].BindAddress,
			sandboxes[ContentController], sandboxes[ContentWorkspace], sandboxes[validator], sandboxes[TerminalController], sandboxes[localstack.Portal], sandboxes[localstack.LookupService], sandboxes[localstack.PluginController])
	}

	BeforeAll(func() {
		cluster = StartRuntimeCluster()
		workloads = cluster.RunWorkloads()
		p = Adopt(localstack.StartKCP(Ctx, StackOptions()))
		Expect(Run(p.Enter(localstack.Root, localstack.Admin).Command("souk", "install", "--kubeconfig-dir="+p.KubeconfigDir()))).To(Printing("The core is installed"))
		home, tenant = p.Enter(localstack.Platform, localstack.Admin), p.NewWorkspace(localstack.Acme, localstack.TenantType, localstack.AcmeAdmin)

		cluster.CreateYAML("{apiVersion: v1, kind: Namespace, metadata: {name: " + SystemNamespace + ", labels: {pod-security.kubernetes.io/enforce: restricted}}}")
		ca := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "kube-root-ca.crt"}, Data: map[string]string{"ca.crt": string(cluster.Env.Config.CAData)}}
		Expect(cluster.System().Create(Ctx, ca)).To(Succeed())
		kubeconfigs := map[string][]byte{}
		for _, file := range Must(os.ReadDir(p.KubeconfigDir())) {
			kubeconfigs[file.Name()] = []byte(ReadFile(filepath.Join(p.KubeconfigDir(), file.Name())))
		}
		cluster.PutSecret("souk-core-kubeconfigs", kubeconfigs)
		cluster.PutSecret("souk-admin-kubeconfig", map[string][]byte{"kubeconfig": KubeconfigFor(home.Config)})
		_, proxyCA := certifiedFor(p)
		cluster.PutSecret("proxy-ca", map[string][]byte{"tls.crt": []byte(ReadFile(proxyCA))})
		for _, name := range append([]string{validator, localstack.Portal, localstack.LookupService, localstack.PluginController}, Services...) {
			sandboxes[name] = NewPodSandbox()
		}
		certify(VirtualWorkspace)
		certify(ContentWorkspace)

		installCore(false)
		for _, name := range []string{Controller, VirtualWorkspace, ModuleController} {
			cluster.RunPod(name, sandboxes[name])
		}
	})

	It("runs the marketplace from the core chart alone", func() {
		Expect(cluster.Deployments()).To(ConsistOf(Controller, VirtualWorkspace, ModuleController))
		name := p.NewWorkspace(paths.ProvidersRoot.Join("shop"), localstack.ProviderType, localstack.ProviderAdmin).Publish(NewGroup())
		Eventually(ask(VirtualWorkspace, EntriesPath)).Should(Listing(name))
		Eventually(EntryNames(tenant)).Should(ContainElement(name))
		Expect(os.ReadDir(filepath.Join(sandboxes[VirtualWorkspace].MountPath, "kubeconfig"))).To(HaveLen(1), "a pod has only its own credentials")
	})

	It("serves a renewed certificate without a restart", func() {
		certify(VirtualWorkspace)
		Expect(ask(VirtualWorkspace, EntriesPath)()).Error().To(MatchError(ContainSubstring("certificate")))
		cluster.Mount(cluster.AdmitPod(VirtualWorkspace))
		Eventually(ask(VirtualWorkspace, EntriesPath)).Should(HaveCode(http.StatusOK))
	})

	It("gives the module ui its parts of the UI chart, and its settings", func() {
		By("saying why its pod does not start")
		release := workloads.Hold(ContentWorkspace)
		enabling := Start(home.Command("souk", "modules", "enable", "ui"))
		pod := cluster.StuckPod(ContentWorkspace, "{conditions: [{type: ContainersReady, status: 'False', reason: ContainersNotReady}]}")
		cluster.CreateYAML(fmt.Sprintf(`{apiVersion: v1, kind: Event, metadata: {namespace: %s, name: mount}, involvedObject: {namespace: %[1]s, uid: %s},
  type: Warning, reason: FailedMount, message: 'secret "tls" not found'}`, SystemNamespace, pod.UID))
		Eventually(enabling.Err).Should(gbytes.Say(`FailedMount: secret "tls" not found`))
		Expect(home.Modules("list").Out).To(MatchRegexp(`ui +true +accepted +False(?s:.*)FailedMount`))
		Expect(cluster.Delete(Ctx, pod)).To(Succeed())
		release()
		Eventually(enabling).Should(gexec.Exit(0))
		Expect(cluster.Deployments()).To(ConsistOf(Controller, VirtualWorkspace, ModuleController, ContentController, ContentWorkspace, validator))
		for _, name := range []string{ContentController, ContentWorkspace, validator} {
			cluster.RunPod(name, sandboxes[name])
		}
		home.Put("home", map[string]string{ui.EntityLabel: ui.EntityOrganization}, Remote(NewOrigin(Sending(Page("Home"))).URL))
		Eventually(home.Cc("home")).Should(BeUnready(ui.ReasonFetchFailed, "allow"))
		Expect(home.Modules("set", "ui", "content.allowNetworks=127.0.0.1")).To(Printing("accepted"))
		Eventually(ask(ContentWorkspace, ContentPath)).Should(Listing("home"))
	})

	It("takes Ready from a module whose workload fails later, with its last words", func() {
		release := workloads.Hold(validator)
		pod := cluster.StuckPod(validator, `{containerStatuses: [{name: main, image: a, imageID: "", ready: false, restartCount: 3,
  state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {exitCode: 1, reason: Error, message: "Starting\nthe port is taken\n"}}}]}`)
		Expect(cluster.System().Status().Patch(Ctx, Must(Fetch[appsv1.Deployment](cluster.System(), validator)()),
			MergePatch("status: {availableReplicas: 0, readyReplicas: 0, conditions: [{type: Progressing, status: 'False', reason: ProgressDeadlineExceeded}]}"))).To(Succeed())
		Eventually(home.Settings("ui")).Should(BeUnready(modules.ReasonUnavailable, "CrashLoopBackOff, after Error: the port is taken"))
		Expect(Run(home.Command("souk", "doctor")).Out).To(MatchRegexp(`FAILED +The module's workloads are not ready.*the port is taken`))
		Expect(cluster.Delete(Ctx, pod)).To(Succeed())
		release()
		Eventually(home.Settings("ui")).Should(BeOn())
	})

	It("gives the module portal its part, its route and its pages, and takes them away again", func() {
		if _, err := web.Portal(); err != nil {
			Skip(err.Error())
		}
		Expect(home.Modules("set", localstack.Portal, "oidc.required=true")).To(Printing("accepted"))
		Expect(home.Modules("enable", localstack.Portal)).To(Printing("The module is on"))
		Expect(cluster.Deployments()).To(ConsistOf(Controller, VirtualWorkspace, ModuleController, ContentController, ContentWorkspace, validator, localstack.Portal))
		for _, name := range []string{localstack.Portal, ContentController, ContentWorkspace} {
			cluster.RunPod(name, sandboxes[name])
		}
		Expect(Get(http.DefaultClient, "http://"+sandboxes[localstack.Portal].BindAddress+":8080/auth/methods")()).To(HaveField("Body", ContainSubstring(`"token":false`)))
		route := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "gateway.networking.k8s.io/v1", "kind": "HTTPRoute"}}
		Expect(cluster.System().Get(Ctx, client.ObjectKey{Name: localstack.Portal}, route)).To(Succeed())
		Eventually(home.Cc("portal-account")).Should(WarnOfNothing())
		Eventually(ask(ContentWorkspace, ContentPath)).Should(Listing("portal-main"))

		Expect(home.Modules("disable", localstack.Portal)).To(Printing("The module is off"))
		Expect(cluster.Deployments()).NotTo(ContainElement(localstack.Portal))
		Eventually(ask(ContentWorkspace, ContentPath)).Should(SatisfyAll(Listing("home"), Not(Listing("portal-main"))))
	})

	It("gives the module lookup its own chart, whose leader writes status", func() {
		certify(localstack.LookupService)
		Expect(home.Modules("enable", "lookup")).To(Printing("The module is on"))
		running := cluster.RunPod(localstack.LookupService, sandboxes[localstack.LookupService])
		Expect(home.ApplyFile(ConfigFile("ClusterConfig", "home", "{}"))).To(HaveCode(0))
		Eventually(Fetch[lookup.ClusterConfig](client.NewNamespacedClient(home, lookup.Namespace), "home")).Should(BeReady(lookup.ReasonReachable))
		running.Terminate().Wait()
		Expect(home.Modules("disable", "lookup")).To(Printing("The module is off"))
		Expect(cluster.Deployments()).NotTo(ContainElement(localstack.LookupService))
	})

	It("gives the module terminal its part, which makes pods, and takes it away again", func() {
		Expect(Run(home.Command("souk", "install", "terminal", "--webhook-url=https://"+sandboxes[TerminalController].BindAddress+":9443"))).To(Printing("is installed"))
		running := cluster.RunPod(TerminalController, sandboxes[TerminalController])
		export := Must(p.Enter(localstack.Platform.Join("ui"), localstack.Admin).Export(Ctx, terminal.ExportName))
		Expect(tenant.Bind(Ctx, localstack.Platform.Join("ui"), export)).To(Succeed())
		pod := Fetch[corev1.Pod](client.NewNamespacedClient(cluster, "terminal-sessions"), tenant.StartTerminal("mine", terminal.PhaseCreating).Status.PodName)
		Eventually(pod).Should(SatisfyAll(
			HaveField("Spec.Containers", ConsistOf(HaveField("Image", "souk-terminal:"+Version))), HaveField("Spec.ImagePullSecrets", ConsistOf(HaveField("Name", "registry"))),
		))

		By("having the Gateway refuse the namespace's routes")
		Eventually(home.Settings("terminal")).Should(BeOn())
		check := Must(Fetch[gatewayv1.HTTPRoute](client.NewNamespacedClient(cluster, "terminal-sessions"), "gateway-check")())
		Expect(cluster.Status().Patch(Ctx, check, RouteStatus(check, metav1.ConditionFalse, "NotAllowedByListeners"))).To(Succeed())
		Eventually(func() string { return Run(home.Command("souk", "doctor")).Out }).Should(MatchRegexp(`terminal\n +FAILED .*its Gateway says NotAllowedByListeners`))

		running.Terminate().Wait()
		Expect(home.Modules("disable", "terminal")).To(Printing("The module is off"))
		Expect(cluster.Deployments()).To(SatisfyAll(ContainElement(ContentController), Not(ContainElement(TerminalController))))
		_, err := pod()
		Expect(err).To(MatchError(ContainSubstring("not found")))
	})

	It("gives the module plugins its own chart, which only validates AdminPlugins without the cluster's admin rights", func() {
		at := sandboxes[localstack.PluginController]
		Expect(Run(home.Command("souk", "install", "plugins", "--webhook-url=https://"+at.BindAddress+":9443"))).To(Printing("is installed"))
		cluster.RunPod(localstack.PluginController, at)
		m := Member{Workspace: home}
		Eventually(func() Result { return m.ApplyFile(ReadFile(PluginSamples + "approved.yaml")) }).Should(HaveCode(0))
		Expect(m.Try("AdminPlugin", "alerts", "{definition: alerts}")).To(MatchError(ContainSubstring("this option is required")))
		m.Put("AdminPlugin", "plutono", "{definition: plutono}")
		Eventually(m.AdminPlugin("plutono")).Should(BeUnready(plugins.ReasonNoRuntimeCluster, "--runtime-kubeconfig"))
		m.Drop("AdminPlugin", "plutono")
		m.Loses("AdminPlugin", "plutono")
	})

	It("grants no right outside the modules' namespaces, and none to a part that needs none", func() {
		Expect([]bool{
			may(ModuleController, SystemNamespace, "create", "secrets"), may(ModuleController, "kube-system", "list", "secrets"),
			may(ContentController, SystemNamespace, "list", "configmaps"), may(VirtualWorkspace, SystemNamespace, "get", "secrets"),
		}).To(Equal([]bool{true, false, false, false}))
	})

	It("has AdminPlugins' rights go with the core's clusterAdmin", func() {
		for _, clusterAdmin := range []bool{true, false} {
			installCore(clusterAdmin)
			Eventually(may).WithArguments(localstack.PluginController, "kube-system", "list", "secrets").Should(Equal(clusterAdmin))
		}
	})

	It("has souk uninstall remove every release, and all their rights", func() {
		By("beside a release that has the labels of an AdminPlugin's")
		cluster.CreateYAML("{apiVersion: v1, kind: Namespace, metadata: {name: organization} }")
		theirs := helm.Release{NamespacedName: types.NamespacedName{Namespace: "organization", Name: "theirs"}, Source: helm.Source{URI: "builtin://souk-lookup"}, Labels: map[string]string{modules.PlatformLabel: home.Cluster.String()}}
		releases := helm.Cluster{Config: cluster.Env.Config, Fetch: helm.Fetcher{}.Fetch}
		Expect(releases.Ensure(Ctx, theirs)).To(Succeed())
		uninstall := Start(home.Command("souk", "uninstall", "--yes", "--runtime-kubeconfig="+cluster.Kubeconfig("operator", "system:masters")))
		Eventually(uninstall, "4m").Should(gexec.Exit(0))
		Expect(uninstall.Out).To(gbytes.Say("Helm release " + SystemNamespace + "/souk-core"))
		Expect(releases.Find(Ctx, metav1.NamespaceAll, nil)).To(ConsistOf(theirs.NamespacedName))
		var (
			secrets  corev1.SecretList
			bindings rbacv1.RoleBindingList
		)
		Expect(errors.Join(cluster.System().List(Ctx, &secrets), cluster.System().List(Ctx, &bindings))).To(Succeed())
		Expect(cluster.Deployments()).To(BeEmpty())
		Expect(bindings.Items).To(BeEmpty())
		Expect(secrets.Items).To(HaveEach(HaveField("Name", MatchRegexp(`^souk-(core|admin)-kubeconfig|-tls$|^proxy-ca$`))), "only the operator's own stay")
	})

	It("deploys only the gateway, with the marketplace's ClusterAccess", func() {
		crd := WriteTemp([]byte(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: clusteraccesses.gateway.platform-mesh.io}
spec:
  group: gateway.platform-mesh.io
  names: {plural: clusteraccesses, kind: ClusterAccess}
  scope: Cluster
  versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`))
		Expect(os.Rename(crd, crd+".yaml")).To(Succeed())
		Must(envtest.InstallCRDs(cluster.Env.Config, envtest.CRDInstallOptions{Paths: []string{crd + ".yaml"}}))
		before := Must(cluster.Deployments())
		cluster.HelmInstall("graphql", "souk-ui", "gatewayOnly: true")
		Expect(cluster.Deployments()).To(ConsistOf(append(before, "graphql-gateway", "graphql-listener")))
		for name, first := range map[string]string{"graphql-gateway": "gateway", "graphql-listener": "listener"} {
			container := cluster.AdmitPod(name).Spec.Containers[0]
			Expect(container).To(SatisfyAll(HaveField("Command", BeEmpty()), HaveField("Image", ContainSubstring("kubernetes-graphql-gateway")), HaveField("Args", ContainElement(first))))
		}
		access := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "gateway.platform-mesh.io/v1alpha1", "kind": "ClusterAccess"}}
		Expect(cluster.Get(Ctx, client.ObjectKey{Name: "marketplace"}, access)).To(Succeed())
		Expect(access.Object["spec"]).To(SatisfyAll(HaveKeyWithValue("introspectionPath", "/clusters/*"), HaveKeyWithValue("requestPathTemplate", "/clusters/{clusterTarget}")))
	})
})
