package e2e_test

import (
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	terminal "github.com/souk-project/souk/apis/terminal/v1alpha1"
	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/localstack"
)

var _ = Describe("In place of Platform Mesh's services", Label("platformmesh"), Ordered, ContinueOnFailure, func() {
	var (
		p                      *unsplitPlatform
		org, account, provider *workspace
		operator, both         *gexec.Session
		proxy                  *http.Client
		services, proxyCA      string
		group                  = newGroup()
	)
	const oldFinalizer = "extension-manager.platform-mesh.io/entity-type-registry"
	BeforeAll(func() {
		p = startUnsplit()
		org, provider = p.add(localstack.Acme, "org"), p.add(paths.ProvidersRoot.Join("shop"), "provider")
		account = p.add(localstack.AcmeWeb, "account")
		provider.publishUnsplit(group, "Team")
		p.home.put("home", map[string]string{ui.EntityLabel: ui.EntityOrganization}, inline(ui.ContentTypeJSON, page("Home")))
		p.home.patch(&ui.ContentConfiguration{}, "home", "metadata: {finalizers: ["+oldFinalizer+", example.com/mine]}")
		Expect(p.home.Status().Patch(ctx, must(p.home.cc("home")()), mergePatch(`status: {nextReconcileTime: "2026-01-01T00:00:00Z", conditions: [
  {type: ContentConfigurationSubroutine, status: "True", reason: Complete, message: done, lastTransitionTime: "2026-01-01T00:00:00Z"}]}`))).To(Succeed())

		proxy, proxyCA = certifiedFor(p.platform)
		operator = startOperator(contentController, p.scoped, "--kcp-api-export-endpoint-slice-name="+unsplitExport)
		both, services = p.startVirtualWorkspaces(contentWorkspace, proxyCA)
	})
	entryOf := func(w *workspace, base string) func() (*marketplace.MarketplaceEntry, error) {
		return fetch[marketplace.MarketplaceEntry](must(kcpclient.New(w.servedBy(base+"/marketplace"))), catalog.EntryName(provider.cluster, group, "team"))
	}
	navigationOf := func(w *workspace) func() (map[string]string, error) {
		return w.navigationAt(services + "/contentconfigurations")
	}

	It("names each flag without a meaning once, and keeps them all out of --help", func() {
		for session, flags := range map[*gexec.Session][]string{operator: {"--region", "--image-name", "--shutdown-timeout"}, both: {"--client-ca-file", "--resource-schema-name"}} {
			logs := string(session.Err.Contents())
			for _, flag := range flags {
				Expect(strings.Count(logs, flag)).To(Equal(1), flag)
			}
			Expect(logs).NotTo(MatchRegexp("--no-json|--server-url|--kcp-api-export"))
		}
		for _, args := range [][]string{{contentController}, {contentController, "server"}, {contentWorkspace}, {virtualWorkspace}, {terminalController}} {
			Expect(run(command(args[0], append(args[1:], "--help")...))).To(SatisfyAll(printing("--log-level"), Not(HaveField("Out", MatchRegexp(`--region|--server-url|(?m)^  (operator|start) `)))))
		}
		Expect(run(command(virtualWorkspace, "start", "--entity-label=example.com/entity"))).To(failWith("--entity-label", ui.EntityLabel))
		Expect(run(command(contentController, "operator"))).To(failWith("--kcp-api-export-endpoint-slice-name", unsplitExport))
	})

	It("runs the validation server", func() {
		common, _ := commonFlags()
		port := freePort()
		start(command(contentController, append([]string{"server", "--bind-address=127.0.0.1", "--server-port=" + port}, common...)...))
		Eventually(get(http.DefaultClient, "http://127.0.0.1:"+port+"/readyz")).Should(HaveField("Body", "OK"))
	})

	It("takes over content, and clears only the old finalizer and conditions", func() {
		Eventually(p.home.cc("home")).Should(SatisfyAll(
			beComplete(page("Home")), HaveField("Finalizers", ConsistOf("example.com/mine")), HaveField("Status.NextReconcileTime", BeNil()),
			HaveField("Status.Conditions", Not(ContainElement(HaveField("Type", "ContentConfigurationSubroutine")))),
		))
	})

	It("loads an internalUrl on a private address, whatever its authentication says", func() {
		source, spec := newOrigin(sending(page("Shop"))), remote("https://shop.invalid/content.json")
		spec.RemoteConfiguration.InternalURL = source.URL
		spec.RemoteConfiguration.Authentication = &ui.Authentication{Type: "Bearer", SecretRef: ui.SecretReference{Name: "missing"}}
		provider.put("shop", forExport(group, ui.EntityAccount), spec)
		Eventually(provider.cc("shop")).Should(beComplete(page("Shop")))
	})

	It("serves the marketplace and the navigation on one port, and follows an installation", func() {
		Eventually(navigationOf(org)).Should(Equal(map[string]string{"home": page("Home")}))
		Eventually(navigationOf(account)).Should(BeEmpty())
		Eventually(entryOf(account, services)).Should(SatisfyAll(titled("Team"), atPath(provider.Path), inPhase(marketplace.PhaseAvailable)))
		account.bind("mine", must(entryOf(account, services)()))
		Eventually(entryOf(account, services)).Should(HaveField("Spec.APIBindingName", "mine"))
		Eventually(navigationOf(account)).Should(Equal(map[string]string{"shop": page("Shop")}))

		account.answerClaim(unsplitExport, "secrets", "Rejected")
		account.remove(account.Version.NewBinding(), "mine")
		Eventually(entryOf(account, services)).Should(inPhase(marketplace.PhaseAvailable), "a claim that it does not need is no error")
	})

	It("runs terminals with the old chart's rights, and clears what the old controller has left", func() {
		cluster := startRuntimeCluster()
		cluster.create(`
{apiVersion: v1, kind: Namespace, metadata: {name: terminal-sessions}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {namespace: terminal-sessions, name: old}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, create, delete]}
  - {apiGroups: ["", gateway.networking.k8s.io], resources: [services, httproutes], verbs: ["*"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: terminal-sessions, name: old}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: old}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: old}]
---
apiVersion: v1
kind: Pod
metadata: {namespace: terminal-sessions, name: terminal-open, labels: {terminal.platform-mesh.io/terminal-name: open}}
spec: {containers: [{name: terminal, image: old}]}`)
		for _, name := range []string{"open", "stuck"} {
			account.apply(`
apiVersion: terminal.platform-mesh.io/v1alpha1
kind: Terminal
metadata:
  name: %s
  annotations: {kcp.io/user-info: %s}
  finalizers: [terminal.platform-mesh.io/pod-finalizer, terminal.platform-mesh.io/service-finalizer, terminal.platform-mesh.io/httproute-finalizer]`, name, localstack.AcmeAdmin)
		}
		account.remove(&terminal.Terminal{}, "stuck")
		flags := []string{
			"--kcp-kubeconfig=" + p.admin, "--kcp-api-export-endpoint-slice-name=terminal.platform-mesh.io", "--terminal-image=souk-terminal", "--terminal-namespace=terminal-sessions",
			"--terminal-lifetime=0s", "--gateway-name=k8sapi-gateway", "--gateway-namespace=platform-mesh-system",
			"--subroutines-lifetime-enabled=true", "--subroutines-pod-enabled=true", "--subroutines-service-enabled=true", "--subroutines-httproute-enabled=true",
		}
		running := startOperator(terminalController, cluster.kubeconfig("old"), flags...)

		account.losesTerminal("stuck")
		Eventually(account.terminal("open")).Should(SatisfyAll(HaveField("Finalizers", BeEmpty()), HaveField("Status.Phase", terminal.PhaseCreating), HaveField("Status.WorkspacePath", account.Path.String())))
		open, in := must(account.terminal("open")()), client.NewNamespacedClient(cluster, "terminal-sessions")
		Eventually(func() ([]corev1.Pod, error) {
			var pods corev1.PodList
			err := in.List(ctx, &pods)
			return pods.Items, err
		}).Should(ConsistOf(SatisfyAll(HaveField("Name", open.Status.PodName), HaveField("Spec.ActiveDeadlineSeconds", HaveValue(BeNumerically("~", 7200, 300))))))
		Expect(in.Get(ctx, client.ObjectKey{Name: open.Status.PodName}, &networkingv1.NetworkPolicy{})).To(MatchError(ContainSubstring("not found")))

		By("letting only the annotation's owner into a shell")
		Eventually(running.Terminate()).Should(gexec.Exit(0))
		address := "127.0.0.1:" + freePort()
		startOperator(terminalController, "", append(flags, "--runtime=local", "--local-bind-address="+address, "--local-dir="+GinkgoT().TempDir())...)
		Eventually(account.terminal("open")).Should(HaveField("Status.Phase", terminal.PhaseReady))
		url := "http://" + address + "/terminals/" + open.Status.SessionID + "/ws"
		connect(url, p.home.Config.BearerToken).closesWith(1008, "another user")
		connect(url, account.Config.BearerToken).run("kubectl get terminals -o name", "terminal.platform-mesh.io/open")
	})

	It("takes up the core once that is installed, where the new group wins, and lists a provider in both once", func() {
		_, alone := p.startVirtualWorkspaces(virtualWorkspace, proxyCA)
		Eventually(entryOf(org, alone)).Should(titled("Team"))
		Expect(run(p.home.command("souk", "install"))).To(printing("The core is installed"))

		core := p.enter(localstack.Platform.Join(paths.CoreWorkspace), localstack.Admin)
		Expect(provider.as(localstack.Admin).Bind(ctx, core.Path, must(core.Export(ctx, marketplace.ProviderExportName)))).To(Succeed())
		provider.metadata("team", "Moved")
		for _, base := range []string{alone, services} {
			Eventually(entryOf(org, base)).Should(titled("Moved"))
			Expect(entryNames(must(kcpclient.New(org.servedBy(base + "/marketplace"))))()).To(HaveLen(1))
		}
		provider.remove(&marketplace.ProviderMetadata{}, "team")
		Eventually(entryOf(org, alone)).Should(titled("Team"))
	})

	It("asks kcp about each user, whether it goes by RBAC or by a webhook that lets members only read", func() {
		urls := []string{services + "/marketplace" + org.Path.RequestPath() + entriesPath, services + "/contentconfigurations" + account.Path.RequestPath() + contentPath}
		for _, url := range urls {
			Eventually(get(proxy, url, "X-Remote-User: "+localstack.AcmeAdmin)).Should(haveCode(http.StatusOK))
			Expect(get(proxy, url, "X-Remote-User: "+localstack.GlobexAdmin)()).To(beStatus(http.StatusForbidden, "may not enter"))
		}
		// kcp v0.26 takes no webhook.
		if p.root.Version == kcpapi.V1alpha1 {
			return
		}
		p.authorizeAlso(func(review authorizationv1.SubjectAccessReviewSpec) bool {
			return review.User == localstack.GlobexAdmin && review.ResourceAttributes != nil && review.ResourceAttributes.Verb == "list"
		})
		for _, url := range urls {
			Eventually(get(proxy, url, "X-Remote-User: "+localstack.GlobexAdmin)).Should(haveCode(http.StatusOK))
			Eventually(get(org.as(localstack.GlobexAdmin).http(), url)).Should(haveCode(http.StatusOK))
			Expect(get(proxy, url, "X-Remote-User: "+localstack.ProviderAdmin)()).To(beStatus(http.StatusForbidden, "may not enter"))
		}
	})
})
