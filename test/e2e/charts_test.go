package e2e_test

import (
	"net"
	"net/http"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	terminal "github.com/souk-project/souk/apis/terminal/v1alpha1"
	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/localstack"
	"github.com/souk-project/souk/web"
)

var _ = Describe("The charts, on a real API server", Label("release"), Ordered, func() {
	var (
		cluster  *runtimeCluster
		p        *platform
		home     *workspace
		tenant   *workspace
		seats    = map[string]seat{}
		trusting = map[string][]byte{}
	)
	const validator = localstack.Validator
	// certify stores a certificate for a virtual workspace's address.
	certify := func(name string) {
		chain, key, err := cert.GenerateSelfSignedCertKey(name, []net.IP{net.ParseIP(seats[name].BindAddress)}, nil)
		Expect(err).NotTo(HaveOccurred())
		Expect(client.IgnoreNotFound(cluster.system().Delete(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name + "-tls"}}))).To(Succeed())
		cluster.putSecret(name+"-tls", map[string][]byte{corev1.TLSCertKey: chain, corev1.TLSPrivateKeyKey: key})
		trusting[name] = chain
	}
	ask := func(name, path string) func() (response, error) {
		config := &rest.Config{BearerToken: tenant.Config.BearerToken, TLSClientConfig: rest.TLSClientConfig{CAData: trusting[name]}}
		return get(must(rest.HTTPClientFor(config)), "https://"+seats[name].BindAddress+":8443"+servicePaths[name]+tenant.Path.RequestPath()+path)
	}
	may := func(account, namespace, verb, resource string) bool {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: "system:serviceaccount:" + systemNamespace + ":" + account, ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: namespace, Verb: verb, Resource: resource},
		}}
		Expect(cluster.Create(ctx, review)).To(Succeed())
		return review.Status.Allowed
	}

	BeforeAll(func() {
		cluster = startRuntimeCluster()
		p = adopt(localstack.StartKCP(ctx, stackOptions()))
		Expect(run(p.enter(localstack.Root, localstack.Admin).command("souk", "install", "--kubeconfig-dir="+p.KubeconfigDir()))).To(printing("The core is installed"))
		home, tenant = p.enter(localstack.Platform, localstack.Admin), p.newWorkspace(localstack.Acme, localstack.TenantType, localstack.AcmeAdmin)

		cluster.create("{apiVersion: v1, kind: Namespace, metadata: {name: " + systemNamespace + ", labels: {pod-security.kubernetes.io/enforce: restricted}}}")
		ca := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "kube-root-ca.crt"}, Data: map[string]string{"ca.crt": string(cluster.env.Config.CAData)}}
		Expect(cluster.system().Create(ctx, ca)).To(Succeed())
		kubeconfigs := map[string][]byte{}
		for _, file := range must(os.ReadDir(p.KubeconfigDir())) {
			kubeconfigs[file.Name()] = []byte(readFile(filepath.Join(p.KubeconfigDir(), file.Name())))
		}
		cluster.putSecret("souk-core-kubeconfigs", kubeconfigs)
		cluster.putSecret("souk-admin-kubeconfig", map[string][]byte{"kubeconfig": kubeconfigFor(home.Config)})
		_, proxyCA := certifiedFor(p)
		cluster.putSecret("proxy-ca", map[string][]byte{"tls.crt": []byte(readFile(proxyCA))})
		for _, name := range append([]string{validator, localstack.Portal, localstack.LookupService, localstack.PluginController}, services...) {
			seats[name] = newSeat()
		}
		certify(virtualWorkspace)
		certify(contentWorkspace)

		cluster.helmInstall("souk-core", "souk-core", `
kubernetesURL: %s
imagePullSecrets: [{name: registry}]
frontProxy: {clientCASecret: proxy-ca, allowedNames: [front-proxy]}
controller: {%s}
virtualWorkspace: {%s}
moduleController: {%s, webhookURL: "https://%s:9443", chartValues: {contentController: {%s}, contentWorkspace: {%s}, validator: {%s}, terminal: {%s}, portal: {%s, hostnames: [portal.example]}, lookupService: {%s}, pluginController: {%s}}}`,
			cluster.env.Config.Host, seats[controller], seats[virtualWorkspace], seats[moduleController], seats[moduleController].BindAddress,
			seats[contentController], seats[contentWorkspace], seats[validator], seats[terminalController], seats[localstack.Portal], seats[localstack.LookupService], seats[localstack.PluginController])
		for _, name := range []string{controller, virtualWorkspace, moduleController} {
			cluster.runPod(name, seats[name])
		}
	})

	It("runs the marketplace from the core chart alone", func() {
		Expect(cluster.deployments()).To(ConsistOf(controller, virtualWorkspace, moduleController))
		name := p.newWorkspace(paths.ProvidersRoot.Join("shop"), localstack.ProviderType, localstack.ProviderAdmin).publish(newGroup())
		Eventually(ask(virtualWorkspace, entriesPath)).Should(listing(name))
		Eventually(entryNames(tenant)).Should(ContainElement(name))
		Expect(os.ReadDir(filepath.Join(seats[virtualWorkspace].MountPath, "kubeconfig"))).To(HaveLen(1), "a pod has only its own credentials")
	})

	It("serves a renewed certificate without a restart", func() {
		certify(virtualWorkspace)
		Expect(ask(virtualWorkspace, entriesPath)()).Error().To(MatchError(ContainSubstring("certificate")))
		cluster.mount(cluster.admitPod(virtualWorkspace))
		Eventually(ask(virtualWorkspace, entriesPath)).Should(haveCode(http.StatusOK))
	})

	It("gives the module ui its parts of the UI chart, and its settings", func() {
		Expect(home.modules("enable", "ui")).To(printing("The module is on"))
		Expect(cluster.deployments()).To(ConsistOf(controller, virtualWorkspace, moduleController, contentController, contentWorkspace, validator))
		for _, name := range []string{contentController, contentWorkspace, validator} {
			cluster.runPod(name, seats[name])
		}
		home.put("home", map[string]string{ui.EntityLabel: ui.EntityOrganization}, remote(newOrigin(sending(page("Home"))).URL))
		Eventually(home.cc("home")).Should(beUnready(ui.ReasonFetchFailed, "allow"))
		Expect(home.modules("set", "ui", "content.allowNetworks=127.0.0.1")).To(printing("accepted"))
		Eventually(ask(contentWorkspace, contentPath)).Should(listing("home"))
	})

	It("gives the module portal its part, its route and its pages, and takes them away again", func() {
		if _, err := web.Portal(); err != nil {
			Skip(err.Error())
		}
		Expect(home.modules("set", localstack.Portal, "oidc.required=true")).To(printing("accepted"))
		Expect(home.modules("enable", localstack.Portal)).To(printing("The module is on"))
		Expect(cluster.deployments()).To(ConsistOf(controller, virtualWorkspace, moduleController, contentController, contentWorkspace, validator, localstack.Portal))
		for _, name := range []string{localstack.Portal, contentController, contentWorkspace} {
			cluster.runPod(name, seats[name])
		}
		Expect(get(http.DefaultClient, "http://"+seats[localstack.Portal].BindAddress+":8080/auth/methods")()).To(HaveField("Body", ContainSubstring(`"token":false`)))
		route := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "gateway.networking.k8s.io/v1", "kind": "HTTPRoute"}}
		Expect(cluster.system().Get(ctx, client.ObjectKey{Name: localstack.Portal}, route)).To(Succeed())
		Eventually(home.cc("portal-account")).Should(warnOfNothing())
		Eventually(ask(contentWorkspace, contentPath)).Should(listing("portal-main"))

		Expect(home.modules("disable", localstack.Portal)).To(printing("The module is off"))
		Expect(cluster.deployments()).NotTo(ContainElement(localstack.Portal))
		Eventually(ask(contentWorkspace, contentPath)).Should(SatisfyAll(listing("home"), Not(listing("portal-main"))))
	})

	It("gives the module lookup its own chart, whose leader writes status", func() {
		certify(localstack.LookupService)
		Expect(home.modules("enable", "lookup")).To(printing("The module is on"))
		running := cluster.runPod(localstack.LookupService, seats[localstack.LookupService])
		Expect(home.applyFile(configFile("ClusterConfig", "home", "{}"))).To(haveCode(0))
		Eventually(fetch[lookup.ClusterConfig](client.NewNamespacedClient(home, lookup.Namespace), "home")).Should(beReady(lookup.ReasonReachable))
		running.Terminate().Wait()
		Expect(home.modules("disable", "lookup")).To(printing("The module is off"))
		Expect(cluster.deployments()).NotTo(ContainElement(localstack.LookupService))
	})

	It("gives the module terminal its part, which makes pods, and takes it away again", func() {
		Expect(run(home.command("souk", "install", "terminal", "--webhook-url=https://"+seats[terminalController].BindAddress+":9443"))).To(printing("is installed"))
		running := cluster.runPod(terminalController, seats[terminalController])
		export := must(p.enter(localstack.Platform.Join("ui"), localstack.Admin).Export(ctx, terminal.ExportName))
		Expect(tenant.Bind(ctx, localstack.Platform.Join("ui"), export)).To(Succeed())
		pod := fetch[corev1.Pod](client.NewNamespacedClient(cluster, "terminal-sessions"), tenant.startTerminal("mine", terminal.PhaseCreating).Status.PodName)
		Eventually(pod).Should(SatisfyAll(
			HaveField("Spec.Containers", ConsistOf(HaveField("Image", "souk-terminal:"+builtVersion()))), HaveField("Spec.ImagePullSecrets", ConsistOf(HaveField("Name", "registry"))),
		))

		running.Terminate().Wait()
		Expect(home.modules("disable", "terminal")).To(printing("The module is off"))
		Expect(cluster.deployments()).To(SatisfyAll(ContainElement(contentController), Not(ContainElement(terminalController))))
		_, err := pod()
		Expect(err).To(MatchError(ContainSubstring("not found")))
	})

	It("gives the module plugins its own chart, which only validates AdminPlugins without the cluster's admin rights", func() {
		at := seats[localstack.PluginController]
		Expect(run(home.command("souk", "install", "plugins", "--webhook-url=https://"+at.BindAddress+":9443"))).To(printing("is installed"))
		cluster.runPod(localstack.PluginController, at)
		m := member{workspace: home}
		Eventually(func() result { return m.applyFile(readFile(pluginSamples + "approved.yaml")) }).Should(haveCode(0))
		Expect(m.try("AdminPlugin", "alerts", "{definition: alerts}")).To(MatchError(ContainSubstring("this option is required")))
		m.put("AdminPlugin", "plutono", "{definition: plutono}")
		Eventually(m.adminPlugin("plutono")).Should(beUnready(plugins.ReasonNoRuntimeCluster, "--runtime-kubeconfig"))
		m.drop("AdminPlugin", "plutono")
		m.loses("AdminPlugin", "plutono")
	})

	It("grants no right outside the modules' namespaces, and none to a part that needs none", func() {
		Expect([]bool{
			may(moduleController, systemNamespace, "create", "secrets"), may(moduleController, "kube-system", "list", "secrets"),
			may(contentController, systemNamespace, "list", "configmaps"), may(virtualWorkspace, systemNamespace, "get", "secrets"),
		}).To(Equal([]bool{true, false, false, false}))
	})

	It("deploys only the gateway, with the marketplace's ClusterAccess", func() {
		crd := writeTemp([]byte(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: clusteraccesses.gateway.platform-mesh.io}
spec:
  group: gateway.platform-mesh.io
  names: {plural: clusteraccesses, kind: ClusterAccess}
  scope: Cluster
  versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`))
		Expect(os.Rename(crd, crd+".yaml")).To(Succeed())
		must(envtest.InstallCRDs(cluster.env.Config, envtest.CRDInstallOptions{Paths: []string{crd + ".yaml"}}))
		before := must(cluster.deployments())
		cluster.helmInstall("graphql", "souk-ui", "gatewayOnly: true")
		Expect(cluster.deployments()).To(ConsistOf(append(before, "graphql-gateway", "graphql-listener")))
		for name, first := range map[string]string{"graphql-gateway": "gateway", "graphql-listener": "listener"} {
			container := cluster.admitPod(name).Spec.Containers[0]
			Expect(container).To(SatisfyAll(HaveField("Command", BeEmpty()), HaveField("Image", ContainSubstring("kubernetes-graphql-gateway")), HaveField("Args", ContainElement(first))))
		}
		access := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "gateway.platform-mesh.io/v1alpha1", "kind": "ClusterAccess"}}
		Expect(cluster.Get(ctx, client.ObjectKey{Name: "marketplace"}, access)).To(Succeed())
		Expect(access.Object["spec"]).To(SatisfyAll(HaveKeyWithValue("introspectionPath", "/clusters/*"), HaveKeyWithValue("requestPathTemplate", "/clusters/{clusterTarget}")))
	})
})
