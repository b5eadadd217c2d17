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
	. "github.com/souk-project/souk/test/framework"
)

var _ = Describe("In place of Platform Mesh's services", Label("platformmesh"), OwnPlatform, Ordered, ContinueOnFailure, func() {
	var (
		p                      *UnsplitPlatform
		org, account, provider *Workspace
		operator, both         *gexec.Session
		proxy                  *http.Client
		services, proxyCA      string
		group                  = NewGroup()
	)
	const oldFinalizer = "extension-manager.platform-mesh.io/entity-type-registry"
	BeforeAll(func() {
		p = StartUnsplit()
		org, provider = p.Add(localstack.Acme, "org"), p.Add(paths.ProvidersRoot.Join("shop"), "provider")
		account = p.Add(localstack.AcmeWeb, "account")
		provider.PublishUnsplit(group, "Team")
		p.Home.Put("home", map[string]string{ui.EntityLabel: ui.EntityOrganization}, Inline(ui.ContentTypeJSON, Page("Home")))
		p.Home.PatchYAML(&ui.ContentConfiguration{}, "home", "metadata: {finalizers: ["+oldFinalizer+", example.com/mine]}")
		Expect(p.Home.Status().Patch(Ctx, Must(p.Home.Cc("home")()), MergePatch(`status: {nextReconcileTime: "2026-01-01T00:00:00Z", conditions: [
  {type: ContentConfigurationSubroutine, status: "True", reason: Complete, message: done, lastTransitionTime: "2026-01-01T00:00:00Z"}]}`))).To(Succeed())

		proxy, proxyCA = certifiedFor(p.Platform)
		operator = StartOperator(ContentController, p.Scoped, "--kcp-api-export-endpoint-slice-name="+UnsplitExport)
		both, services = p.StartVirtualWorkspaces(ContentWorkspace, proxyCA)
	})
	entryOf := func(w *Workspace, base string) func() (*marketplace.MarketplaceEntry, error) {
		return Fetch[marketplace.MarketplaceEntry](Must(kcpclient.New(w.ServedBy(base+"/marketplace"))), catalog.EntryName(provider.Cluster, group, "team"))
	}
	navigationOf := func(w *Workspace) func() (map[string]string, error) {
		return w.NavigationAt(services + "/contentconfigurations")
	}

	It("names each flag without a meaning once, and keeps them all out of --help", func() {
		for session, flags := range map[*gexec.Session][]string{operator: {"--region", "--image-name", "--shutdown-timeout"}, both: {"--client-ca-file", "--resource-schema-name"}} {
			logs := string(session.Err.Contents())
			for _, flag := range flags {
				Expect(strings.Count(logs, flag)).To(Equal(1), flag)
			}
			Expect(logs).NotTo(MatchRegexp("--no-json|--server-url|--kcp-api-export"))
		}
		for _, args := range [][]string{{ContentController}, {ContentController, "server"}, {ContentWorkspace}, {VirtualWorkspace}, {TerminalController}} {
			Expect(Run(Command(args[0], append(args[1:], "--help")...))).To(SatisfyAll(Printing("--log-level"), Not(HaveField("Out", MatchRegexp(`--region|--server-url|(?m)^  (operator|start) `)))))
		}
		Expect(Run(Command(VirtualWorkspace, "start", "--entity-label=example.com/entity"))).To(FailWith("--entity-label", ui.EntityLabel))
		Expect(Run(Command(ContentController, "operator"))).To(FailWith("--kcp-api-export-endpoint-slice-name", UnsplitExport))
	})

	It("runs the validation server", func() {
		common, _ := CommonFlags()
		port := FreePort()
		Start(Command(ContentController, append([]string{"server", "--bind-address=127.0.0.1", "--server-port=" + port}, common...)...))
		Eventually(Get(http.DefaultClient, "http://127.0.0.1:"+port+"/readyz")).Should(HaveField("Body", "OK"))
	})

	It("takes over content, and clears only the old finalizer and conditions", func() {
		Eventually(p.Home.Cc("home")).Should(SatisfyAll(
			BeComplete(Page("Home")), HaveField("Finalizers", ConsistOf("example.com/mine")), HaveField("Status.NextReconcileTime", BeNil()),
			HaveField("Status.Conditions", Not(ContainElement(HaveField("Type", "ContentConfigurationSubroutine")))),
		))
	})

	It("loads an internalUrl on a private address, whatever its authentication says", func() {
		source, spec := NewOrigin(Sending(Page("Shop"))), Remote("https://shop.invalid/content.json")
		spec.RemoteConfiguration.InternalURL = source.URL
		spec.RemoteConfiguration.Authentication = &ui.Authentication{Type: "Bearer", SecretRef: ui.SecretReference{Name: "missing"}}
		provider.Put("shop", ForExport(group, ui.EntityAccount), spec)
		Eventually(provider.Cc("shop")).Should(BeComplete(Page("Shop")))
	})

	It("serves the marketplace and the navigation on one port, and follows an installation", func() {
		Eventually(navigationOf(org)).Should(Equal(map[string]string{"home": Page("Home")}))
		Eventually(navigationOf(account)).Should(BeEmpty())
		Eventually(entryOf(account, services)).Should(SatisfyAll(Titled("Team"), AtPath(provider.Path), InPhase(marketplace.PhaseAvailable)))
		account.BindEntry("mine", Must(entryOf(account, services)()))
		Eventually(entryOf(account, services)).Should(HaveField("Spec.APIBindingName", "mine"))
		Eventually(navigationOf(account)).Should(Equal(map[string]string{"shop": Page("Shop")}))

		account.AnswerClaim(UnsplitExport, "secrets", "Rejected")
		account.Remove(account.Version.NewBinding(), "mine")
		Eventually(entryOf(account, services)).Should(InPhase(marketplace.PhaseAvailable), "a claim that it does not need is no error")
	})

	It("runs terminals with the old chart's rights, and clears what the old controller has left", func() {
		cluster := StartRuntimeCluster()
		cluster.CreateYAML(`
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
			account.ApplyYAML(`
apiVersion: terminal.platform-mesh.io/v1alpha1
kind: Terminal
metadata:
  name: %s
  annotations: {kcp.io/user-info: %s}
  finalizers: [terminal.platform-mesh.io/pod-finalizer, terminal.platform-mesh.io/service-finalizer, terminal.platform-mesh.io/httproute-finalizer]`, name, localstack.AcmeAdmin)
		}
		account.Remove(&terminal.Terminal{}, "stuck")
		flags := []string{
			"--kcp-kubeconfig=" + p.Admin, "--kcp-api-export-endpoint-slice-name=terminal.platform-mesh.io", "--terminal-image=souk-terminal", "--terminal-namespace=terminal-sessions",
			"--terminal-lifetime=0s", "--gateway-name=k8sapi-gateway", "--gateway-namespace=platform-mesh-system",
			"--subroutines-lifetime-enabled=true", "--subroutines-pod-enabled=true", "--subroutines-service-enabled=true", "--subroutines-httproute-enabled=true",
		}
		running := StartOperator(TerminalController, cluster.Kubeconfig("old"), flags...)

		account.LosesTerminal("stuck")
		Eventually(account.Terminal("open")).Should(SatisfyAll(HaveField("Finalizers", BeEmpty()), HaveField("Status.Phase", terminal.PhaseCreating), HaveField("Status.WorkspacePath", account.Path.String())))
		open, in := Must(account.Terminal("open")()), client.NewNamespacedClient(cluster, "terminal-sessions")
		Eventually(func() ([]corev1.Pod, error) {
			var pods corev1.PodList
			err := in.List(Ctx, &pods)
			return pods.Items, err
		}).Should(ConsistOf(SatisfyAll(HaveField("Name", open.Status.PodName), HaveField("Spec.ActiveDeadlineSeconds", HaveValue(BeNumerically("~", 7200, 300))))))
		Expect(in.Get(Ctx, client.ObjectKey{Name: open.Status.PodName}, &networkingv1.NetworkPolicy{})).To(MatchError(ContainSubstring("not found")))

		By("letting only the annotation's owner into a shell")
		Eventually(running.Terminate()).Should(gexec.Exit(0))
		address := "127.0.0.1:" + FreePort()
		StartOperator(TerminalController, "", append(flags, "--runtime=local", "--local-bind-address="+address, "--local-dir="+GinkgoT().TempDir())...)
		Eventually(account.Terminal("open")).Should(HaveField("Status.Phase", terminal.PhaseReady))
		url := "http://" + address + "/terminals/" + open.Status.SessionID + "/ws"
		Connect(url, p.Home.Config.BearerToken).ClosesWith(1008, "another user")
		Connect(url, account.Config.BearerToken).Run("kubectl get terminals -o name", "terminal.platform-mesh.io/open")
	})

	It("takes up the core once that is installed, where the new group wins, and lists a provider in both once", func() {
		_, alone := p.StartVirtualWorkspaces(VirtualWorkspace, proxyCA)
		Eventually(entryOf(org, alone)).Should(Titled("Team"))
		Expect(Run(p.Home.Command("souk", "install"))).To(Printing("The core is installed"))

		core := p.Enter(localstack.Platform.Join(paths.CoreWorkspace), localstack.Admin)
		Expect(provider.AsUser(localstack.Admin).Bind(Ctx, core.Path, Must(core.Export(Ctx, marketplace.ProviderExportName)))).To(Succeed())
		provider.Metadata("team", "Moved")
		for _, base := range []string{alone, services} {
			Eventually(entryOf(org, base)).Should(Titled("Moved"))
			Expect(EntryNames(Must(kcpclient.New(org.ServedBy(base + "/marketplace"))))()).To(HaveLen(1))
		}
		provider.Remove(&marketplace.ProviderMetadata{}, "team")
		Eventually(entryOf(org, alone)).Should(Titled("Team"))
	})

	It("asks kcp about each user, whether it goes by RBAC or by a webhook that lets members only read", func() {
		urls := []string{services + "/marketplace" + org.Path.RequestPath() + EntriesPath, services + "/contentconfigurations" + account.Path.RequestPath() + ContentPath}
		for _, url := range urls {
			Eventually(Get(proxy, url, "X-Remote-User: "+localstack.AcmeAdmin)).Should(HaveCode(http.StatusOK))
			Expect(Get(proxy, url, "X-Remote-User: "+localstack.GlobexAdmin)()).To(BeStatus(http.StatusForbidden, "may not enter"))
		}
		// kcp v0.26 takes no webhook.
		if p.Root.Version == kcpapi.V1alpha1 {
			return
		}
		p.AuthorizeAlso(func(review authorizationv1.SubjectAccessReviewSpec) bool {
			return review.User == localstack.GlobexAdmin && review.ResourceAttributes != nil && review.ResourceAttributes.Verb == "list"
		})
		for _, url := range urls {
			Eventually(Get(proxy, url, "X-Remote-User: "+localstack.GlobexAdmin)).Should(HaveCode(http.StatusOK))
			Eventually(Get(org.AsUser(localstack.GlobexAdmin).HTTP(), url)).Should(HaveCode(http.StatusOK))
			Expect(Get(proxy, url, "X-Remote-User: "+localstack.ProviderAdmin)()).To(BeStatus(http.StatusForbidden, "may not enter"))
		}
	})
})
