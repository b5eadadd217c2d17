package e2e_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/kit/pki"
	"github.com/souk-project/souk/internal/localstack"
	. "github.com/souk-project/souk/test/framework"
)

var _ = Describe("souk install, given a cluster", Label("release"), OwnPlatform, Ordered, Long, func() {
	var (
		cluster          *RuntimeCluster
		workloads        *Workloads
		p                *Platform
		root             *Workspace
		operator, values string
		first            []string
		ca               string
		sandboxes        = map[string]PodSandbox{}
	)
	const certificate = VirtualWorkspace + "-tls"
	souk := func(args ...string) Result {
		return Run(root.Command("souk", append([]string{"--runtime-kubeconfig=" + operator}, args...)...))
	}
	check := func(args ...string) Result { return souk(append(append([]string{"check"}, first...), args...)...) }
	finding := func(texts ...string) OmegaMatcher { return EndWith(1, "Out", texts) }
	secret := func(name string) func() (*corev1.Secret, error) { return Fetch[corev1.Secret](cluster.System(), name) }
	pod := func(name string) corev1.PodTemplateSpec {
		return Must(Fetch[appsv1.Deployment](cluster.System(), name)()).Spec.Template
	}
	// relabel makes a Secret one of another platform, and returns the platform that it was of.
	relabel := func(name, platform string) string {
		stored := Must(secret(name)())
		was := stored.Labels[modules.PlatformLabel]
		Expect(cluster.Patch(Ctx, stored, MergePatch(fmt.Sprintf("metadata: {labels: {%s: %s}}", modules.PlatformLabel, platform)))).To(Succeed())
		return was
	}
	printedCA := func(out string) string { return out[strings.LastIndex(out, "-----BEGIN"):] }
	// ask is the front-proxy, as far as trust goes.
	ask := func() (Response, error) {
		tls := rest.TLSClientConfig{CAData: []byte(ca), ServerName: VirtualWorkspace + "." + SystemNamespace + ".svc"}
		url := "https://" + sandboxes[VirtualWorkspace].BindAddress + ":8443/services/marketplace" + localstack.Platform.RequestPath() + EntriesPath
		return Get(Must(rest.HTTPClientFor(&rest.Config{BearerToken: root.Config.BearerToken, TLSClientConfig: tls})), url)()
	}

	BeforeAll(func() {
		cluster = StartRuntimeCluster()
		workloads, operator = cluster.RunWorkloads(), cluster.Kubeconfig("operator", "system:masters")
		p = Adopt(localstack.StartKCP(Ctx, StackOptions()))
		root = p.Enter(localstack.Root, localstack.Admin)
		sandboxes[VirtualWorkspace], sandboxes[ModuleController] = NewPodSandbox(), NewPodSandbox()
		values = WriteTemp(fmt.Appendf(nil, `{kubernetesURL: %q, virtualWorkspace: {%s}, moduleController: {%s, webhookURL: "https://%s:9443"}}`,
			cluster.Env.Config.Host, sandboxes[VirtualWorkspace], sandboxes[ModuleController], sandboxes[ModuleController].BindAddress))

		cluster.CreateYAML("{apiVersion: v1, kind: Namespace, metadata: {name: kcp} }")
		proxy := Must(pki.NewAuthority("proxy", time.Now()))
		Expect(cluster.Create(Ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: "kcp", Name: "proxy-ca"}, Data: map[string][]byte{corev1.TLSCertKey: append(proxy.Cert, proxy.Key...), corev1.TLSPrivateKeyKey: proxy.Key},
		})).To(Succeed())
		first = []string{"--image=registry.example.com:5000/souk", "--kcp-url=" + p.KCPURL(), "--front-proxy-ca-secret=kcp/proxy-ca", "--values=" + values}
	})

	It("refuses bad input and missing prerequisites before it changes anything", func() {
		for flag, want := range map[string]string{
			"--image=Souk:":                           "--image: ",
			"--kcp-url=":                              "--kcp-url: pods cannot reach",
			"--front-proxy-ca-secret=kcp/none":        "found no Secret kcp/none",
			"--set=logLevel=null":                     "use --unset",
			"--set=logLevel=loud":                     "logLevel",
			"--set=moduleController.chartValues.no=1": "correct moduleController.chartValues",
			"--set=tls.issuerRef.name=ca":             "install cert-manager",
			"--set=imagePullSecrets[0].name=pull":     "found no Secret " + SystemNamespace + "/pull",
			"--set=moduleController.enabled=false":    "found no Secret " + SystemNamespace + "/" + certificate,
			"--front-proxy-ca-secret=":                "would get 401",
		} {
			Expect(souk(append(append([]string{"install"}, first...), flag)...)).To(FailWith(want), flag)
		}
		Expect(Run(root.Command("souk", "install", "--image=souk"))).To(FailWith("--image: also pass --runtime-kubeconfig"))
		Expect(cluster.Get(Ctx, client.ObjectKey{Name: SystemNamespace}, &corev1.Namespace{})).To(MatchError(ContainSubstring("not found")))
		Expect(Run(root.Command("souk", "doctor"))).To(finding("run `souk install` first"))
		Expect(check("ui")).To(Printing("0 failures"))
	})

	It("names each right that is missing", func() {
		cluster.CreateYAML(`
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: nearly}
rules:
  - {apiGroups: [""], resources: [secrets, configmaps, serviceaccounts, services, events], verbs: ["*"]}
  - {apiGroups: [""], resources: [namespaces], verbs: [get]}
  - {apiGroups: [rbac.authorization.k8s.io, policy, networking.k8s.io, gateway.networking.k8s.io, cert-manager.io, apps], resources: ["*"], verbs: [get, list, watch, create, update, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: nearly}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: nearly}
subjects: [{kind: User, name: nearly}]`)
		Eventually(check).WithArguments("--runtime-kubeconfig=" + cluster.Kubeconfig("nearly")).Should(SatisfyAll(
			finding("you may not create namespaces", "you may not create, delete, get, list, patch, update, watch pods in the namespace "+SystemNamespace), FailWith("2 failures")))
		stranger := root.Command("souk", append([]string{"check", "--runtime-kubeconfig=" + operator}, first...)...)
		stranger.Args = append(stranger.Args, "--token="+p.Config(localstack.AcmeAdmin, localstack.Root).BearerToken)
		Expect(Run(stranger)).To(finding("pass the kubeconfig of kcp's admin"))
	})

	It("names what terminals lack, one step after another", func() {
		terminals := "--values=" + WriteTemp([]byte("moduleController: {chartValues: {terminal: {gatewayNamespace: kcp, gatewayName: public}}}"))
		kubectl := func(args ...string) Result { return Run(Command("kubectl", append(args, "--kubeconfig="+operator)...)) }
		Expect(kubectl("delete", "crd", "httproutes.gateway.networking.k8s.io")).To(HaveCode(0))
		Eventually(check).WithArguments("terminal").Should(finding("install the Gateway API", "no rights in the namespace terminal-sessions"))
		Expect(check()).To(Printing("0 failures"), "an API-only platform needs none of it")

		crds := filepath.Join(GoCommand("list", "-m", "-f={{.Dir}}", "sigs.k8s.io/gateway-api"), "config/crd/standard/gateway.networking.k8s.io_")
		Must(envtest.InstallCRDs(cluster.Env.Config, envtest.CRDInstallOptions{Paths: []string{crds + "httproutes.yaml", crds + "gateways.yaml"}}))
		Eventually(check).WithArguments(terminals).Should(finding("the Gateway kcp/public cannot be read"))
		cluster.CreateYAML(`{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {namespace: kcp, name: public},
  spec: {gatewayClassName: any, listeners: [{name: web, port: 80, protocol: HTTP}]} }`)
		refused := check(terminals)
		Expect(refused).To(finding("admits no route from the namespace terminal-sessions: the listener web allows only its own namespace"))

		By("following the fix to the letter")
		_, fix, _ := strings.Cut(refused.Out, "listener allowedRoutes: ")
		fix, _, _ = strings.Cut(fix, ".\n")
		patch := "spec: {listeners: [{name: web, port: 80, protocol: HTTP, allowedRoutes: " + fix + "}]}"
		Expect(kubectl("patch", "gateway", "public", "--namespace=kcp", "--type=merge", "--patch="+patch)).To(HaveCode(0))
		Expect(check(terminals)).To(Printing("admits routes from the namespace terminal-sessions", "is not programmed"))

		By("with a null for the Gateway's namespace, and with a namespace for terminals that is already there")
		Expect(check("--values=" + WriteTemp([]byte("moduleController: {chartValues: {terminal: {gatewayNamespace: null, gatewayName: public}}}")))).To(finding("a null removes a default", "gatewayNamespace"))
		cluster.CreateYAML("{apiVersion: v1, kind: Namespace, metadata: {name: terminal-sessions} }")
		Expect(check("terminal")).To(SatisfyAll(finding("the Gateway "+SystemNamespace+"/"), Not(finding("no rights in the namespace"))))

		// The next specs are of an API-only install, and this cluster has no controller that finishes a namespace's deletion.
		Expect(kubectl("delete", "namespace", "terminal-sessions", "--wait=false")).To(HaveCode(0))
		going := Must(Fetch[corev1.Namespace](cluster, "terminal-sessions")())
		going.Spec.Finalizers = nil
		Expect(cluster.SubResource("finalize").Update(Ctx, going)).To(Succeed())
		Expect(cluster.Get(Ctx, client.ObjectKeyFromObject(going), going)).To(MatchError(ContainSubstring("not found")))
	})

	It("makes the namespace and the Secrets, says what it waits for, and prints the mappings", func() {
		release := workloads.Hold(VirtualWorkspace)
		cmd := root.Command("souk", append([]string{"install", "--runtime-kubeconfig=" + operator}, first...)...)
		installing := Start(cmd)
		Eventually(installing.Err, "5m").Should(gbytes.Say("Waiting for .*Deployment " + SystemNamespace + "/" + VirtualWorkspace))
		release()
		Eventually(installing, "5m").Should(gexec.Exit(0))
		out := string(installing.Out.Contents())
		Expect(out).To(MatchRegexp(`(?s)\n  additionalPathMappings:\n    - path: /services/marketplace\n.*\n- path: /services/marketplace\n`))
		ca = printedCA(out)
		Expect(filepath.Join(cmd.Dir, "souk-kubeconfigs")).NotTo(BeADirectory(), "no credentials are left on the disk")
		Expect(secret("souk-front-proxy-ca")()).To(HaveField("Data", ConsistOf(SatisfyAll(ContainSubstring("CERTIFICATE"), Not(ContainSubstring("KEY"))))))
		Expect(pod(Controller).Spec.Containers[0].Image).To(Equal("registry.example.com:5000/souk:" + Version))
	})

	It("has the module controller issue, renew and replace the certificates, but not the operator's own", func() {
		roots := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "kube-root-ca.crt"}, Data: map[string]string{"ca.crt": string(cluster.Env.Config.CAData)}}
		Expect(cluster.System().Create(Ctx, roots)).To(Succeed())
		cluster.PutSecret("own-tls", map[string][]byte{corev1.TLSCertKey: []byte("mine")})
		for _, namespace := range []string{SystemNamespace, "kcp"} {
			cluster.CreateYAML(fmt.Sprintf(`{apiVersion: v1, kind: Service, metadata: {namespace: %s, name: own, labels: {%s: "true"} }, spec: {ports: [{port: 1}]} }`, namespace, install.CertificateLabel))
		}
		By("taking over what cert-manager has left")
		left := metav1.ObjectMeta{Name: certificate, Annotations: map[string]string{"cert-manager.io/certificate-name": VirtualWorkspace}}
		Expect(cluster.System().Create(Ctx, &corev1.Secret{ObjectMeta: left})).To(Succeed())
		cluster.RunPod(ModuleController, sandboxes[ModuleController])
		Eventually(secret(certificate)).Should(HaveField("Data", HaveKeyWithValue("ca.crt", BeEquivalentTo(ca))))
		cluster.RunPod(VirtualWorkspace, sandboxes[VirtualWorkspace])
		Eventually(ask).Should(HaveCode(http.StatusOK))

		By("ageing the certificate")
		platform := Must(install.OpenPlatform(Ctx, root.Config, localstack.Platform))
		authority, hosts := Must(platform.Authority(Ctx)), []string{VirtualWorkspace + "." + SystemNamespace, VirtualWorkspace + "." + SystemNamespace + ".svc"}
		old, aged := Must(authority.Issue(hosts, time.Now().Add(24*time.Hour-pki.Lifetime))), Must(secret(certificate)())
		aged.Data[corev1.TLSCertKey], aged.Data[corev1.TLSPrivateKeyKey] = old.Cert, old.Key
		Expect(cluster.Update(Ctx, aged)).To(Succeed())
		Eventually(secret(certificate)).Should(Satisfy(func(s *corev1.Secret) bool {
			return authority.IsCurrent(pki.Pair{Cert: s.Data[corev1.TLSCertKey], Key: s.Data[corev1.TLSPrivateKeyKey]}, hosts, time.Now().AddDate(0, 1, 0))
		}))

		By("replacing the CA")
		Expect(platform.Core.Delete(Ctx, install.AuthoritySecret())).To(Succeed())
		serving := pod(VirtualWorkspace)
		next := printedCA(souk("install").Out)
		Expect(next).NotTo(Equal(ca))
		Expect(pod(VirtualWorkspace)).NotTo(Equal(serving))
		ca = next
		Eventually(secret(certificate)).Should(HaveField("Data", HaveKeyWithValue("ca.crt", BeEquivalentTo(ca))))
		cluster.Mount(cluster.AdmitPod(VirtualWorkspace))
		Eventually(ask).Should(HaveCode(http.StatusOK))

		Expect(secret("own-tls")()).To(HaveField("Data", ConsistOf(BeEquivalentTo("mine"))))
		Expect(cluster.Get(Ctx, client.ObjectKey{Namespace: "kcp", Name: "own-tls"}, &corev1.Secret{})).To(MatchError(ContainSubstring("not found")))
	})

	It("keeps its values in later runs, and restarts only the pods whose credentials have changed", func() {
		before, other := pod(Controller), pod(ModuleController)
		By("as another admin, after someone has deleted a Deployment")
		Expect(cluster.System().Delete(Ctx, &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: Controller}})).To(Succeed())
		colleague := root.Command("souk", "install", "--runtime-kubeconfig="+operator)
		colleague.Args = append(colleague.Args, "--as=colleague", "--as-group=system:kcp:admin")
		Expect(Run(colleague)).To(Printing(ca))
		Expect([]any{pod(Controller), pod(ModuleController)}).To(Equal([]any{before, other}))

		token := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: kcpclient.SystemNamespace, Name: install.CatalogReader + "-token"}}
		Expect(p.Enter(localstack.Platform.Join("core"), localstack.Admin).Delete(Ctx, token)).To(Succeed())
		Expect(souk("install", "--set=controller.storeEntries=false")).To(HaveCode(0))
		Expect(pod(Controller).Annotations).NotTo(Equal(before.Annotations))
		Expect(pod(Controller).Spec.Containers[0].Args).To(ContainElement("--store-entries=false"))
		Expect(pod(ModuleController)).To(Equal(other))

		Expect(souk("install", "--unset=controller.storeEntries")).To(HaveCode(0))
		Expect(pod(Controller).Spec).To(Equal(before.Spec))
		Expect(souk("install", "--platform-workspace=root:other")).To(FailWith("serves " + localstack.Platform.String()))
		Expect(souk("install", "--reset-values")).To(FailWith("--image: "))

		By("with the kubeconfig of another kcp")
		defer relabel("souk-core-kubeconfigs", relabel("souk-core-kubeconfigs", "elsewhere"))
		Expect(souk("install")).To(FailWith("is for another kcp"))
	})

	It("replaces the stored credentials only if kcp refuses them, and shows them to no other kcp", func() {
		var tries, answer atomic.Int64
		kcp := p.NewBalancer(p.KCPURL())
		// Only the stored credentials impersonate nobody.
		door := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Impersonate-User") != "" {
				kcp.Config.Handler.ServeHTTP(w, r)
				return
			}
			tries.Add(1)
			w.WriteHeader(int(answer.Load()))
		}))
		door.TLS = kcp.TLS
		door.StartTLS()
		DeferCleanup(door.Close)
		checkAt := func(code int64) Result {
			answer.Store(code)
			cmd := root.Command("souk", "check", "--runtime-kubeconfig="+operator)
			cmd.Args = append(cmd.Args, "--as=colleague", "--as-group=system:kcp:admin", "--server="+door.URL+localstack.Root.RequestPath())
			return Run(cmd)
		}
		Expect(checkAt(http.StatusUnauthorized)).To(Printing("the module controller gets your credentials"))
		Expect(checkAt(http.StatusServiceUnavailable)).To(FailWith("kcp has not said whether the credentials in the Secret souk-admin-kubeconfig still work"))

		Expect(tries.Swap(0)).NotTo(BeZero())
		defer relabel("souk-admin-kubeconfig", relabel("souk-admin-kubeconfig", "elsewhere"))
		Expect(checkAt(http.StatusUnauthorized)).To(FailWith("is for another kcp"))
		Expect(tries.Load()).To(BeZero())
	})

	It("exports the same objects for GitOps, and the same files each time", func() {
		dir := filepath.Join(GinkgoT().TempDir(), "souk")
		export := func(args ...string) Result {
			return Run(root.Command("souk", append([]string{"install", "--export=" + dir}, args...)...))
		}
		build := func() string { return Run(Command("kubectl", "kustomize", dir)).Out }
		proxyCA := WriteTemp(Must(secret("souk-front-proxy-ca")()).Data[corev1.TLSCertKey])
		Expect(export(first[0], first[1], first[3], "--front-proxy-ca="+proxyCA)).To(Printing("Encrypt them"))
		built := build()
		Expect(ReadFile(filepath.Join(dir, "front-proxy", "ca.crt"))).To(Equal(ca))
		Expect(ReadFile(filepath.Join(dir, "souk-core.yaml"))).NotTo(ContainSubstring("kind: Secret"))
		Expect(built).To(SatisfyAll(ContainSubstring("name: souk-admin-kubeconfig\n"), ContainSubstring("kind: Deployment")))
		Expect(ReadFile(filepath.Join(dir, "namespaces.yaml"))).To(SatisfyAll(ContainSubstring("prune: disabled"), Not(ContainSubstring("pod-security"))))
		for _, file := range append(Must(filepath.Glob(filepath.Join(dir, "secret-*"))), filepath.Join(dir, "souk-core.yaml")) {
			Expect(Run(Command("kubectl", "diff", "--filename="+file, "--server-side", "--force-conflicts", "--kubeconfig="+operator))).To(Equal(Result{}))
		}

		checkedOut := filepath.Join(dir, "secret-souk-core-kubeconfigs.yaml")
		Expect(os.Chmod(checkedOut, 0o644)).To(Succeed()) //nolint:gosec // Git leaves it so.
		Expect(export()).To(HaveCode(0))
		Expect(build()).To(Equal(built))
		Expect(Must(os.Stat(checkedOut)).Mode().Perm()).To(BeEquivalentTo(0o600))
		encrypted := filepath.Join(dir, "secret-souk-admin-kubeconfig.yaml")
		Expect(os.WriteFile(encrypted, []byte("data: ENC[abc]"), 0o600)).To(Succeed())
		Expect(export()).To(HaveCode(0))
		Expect(ReadFile(encrypted)).To(Equal("data: ENC[abc]"))
		Expect(os.Remove(filepath.Join(dir, "values.yaml"))).To(Succeed())
		Expect(export()).To(FailWith("neither an empty folder nor an earlier export"))
	})

	It("gives the modules' pods the front-proxy's CA too, if the core is in another namespace", func() {
		dir := filepath.Join(GinkgoT().TempDir(), "souk")
		proxyCA := WriteTemp(Must(secret("souk-front-proxy-ca")()).Data[corev1.TLSCertKey])
		Expect(Run(root.Command("souk", "install", "--export="+dir, "--release-namespace=elsewhere", first[0], first[1], "--front-proxy-ca="+proxyCA))).To(HaveCode(0))
		Expect(ReadFile(filepath.Join(dir, "front-proxy", "mappings.yaml"))).
			To(SatisfyAll(ContainSubstring(VirtualWorkspace+".elsewhere.svc"), ContainSubstring(ContentWorkspace+"."+SystemNamespace+".svc")))
		var names []string
		for _, obj := range Objects("%s", Run(Command("kubectl", "kustomize", dir)).Out) {
			names = append(names, obj.GetKind()+" "+path.Join(obj.GetNamespace(), obj.GetName()))
		}
		Expect(names).To(ContainElements("Namespace elsewhere", "Namespace "+SystemNamespace, "Deployment elsewhere/"+Controller,
			"Secret elsewhere/souk-front-proxy-ca", "Secret "+SystemNamespace+"/souk-front-proxy-ca", "Secret elsewhere/souk-admin-kubeconfig"))
		Expect(names).NotTo(ContainElement("Secret " + SystemNamespace + "/souk-admin-kubeconfig"))
	})

	It("has souk uninstall delete its Secrets, and its namespaces unless they hold anything else", func() {
		By("with an outdated Secret of the operator's own")
		cluster.PutSecret("own-kubeconfigs", map[string][]byte{Controller + ".kubeconfig": []byte("old"), VirtualWorkspace + ".kubeconfig": []byte("old")})
		Expect(souk("install", "--set=kubeconfigSecret=own-kubeconfigs,moduleController.namespaces={"+SystemNamespace+",empty}")).
			To(EndWith(0, "Err", []string{"lacks the current token of " + Controller}))
		Expect(souk("uninstall", "--yes")).To(EndWith(0, "Err", []string{"Deleting the namespace empty", "Leaving the namespace " + SystemNamespace + ", which holds the"}))
		var secrets corev1.SecretList
		Expect(cluster.System().List(Ctx, &secrets)).To(Succeed())
		// This cluster has no garbage collector for the last.
		Expect(secrets.Items).To(ConsistOf(HaveField("Name", "own-tls"), HaveField("Name", "own-kubeconfigs"), HaveField("OwnerReferences", ConsistOf(HaveField("Name", VirtualWorkspace)))))
		for name, going := range map[string]bool{"empty": true, SystemNamespace: false, "kcp": false} {
			Expect(Must(Fetch[corev1.Namespace](cluster, name)()).DeletionTimestamp != nil).To(Equal(going), name)
		}
	})
})
