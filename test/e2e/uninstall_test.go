package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	kcpcorev1alpha1 "github.com/kcp-dev/sdk/apis/core/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/kit/lease"
	"github.com/souk-project/souk/internal/localstack"
	. "github.com/souk-project/souk/test/framework"
)

var _ = Describe("Leaving a platform, and coming back", Label("release"), OwnPlatform, Ordered, Long, func() {
	var (
		opts                   localstack.Options
		p                      *Platform
		home, tenant, provider *Workspace
		group, entry, file     string
		closed                 = NewGroup()
	)
	enter := func() {
		home, tenant = p.Enter(localstack.Platform, localstack.Admin), p.Enter(localstack.Acme, localstack.AcmeAdmin)
		provider = p.Enter(paths.ProvidersRoot.Join("shop"), localstack.ProviderAdmin)
	}
	souk := func(args ...string) Result { return Run(home.Command("souk", args...)) }
	inbox := func() []marketplace.ConsumerRequest {
		var requests marketplace.ConsumerRequestList
		Expect(provider.List(Ctx, &requests)).To(Succeed())
		return requests.Items
	}
	deny := func() {
		Expect(provider.Provider("deny", inbox()[0].Name, "-m", "Not yet.", "--yes")).To(Printing("Denied"))
	}
	BeforeAll(func() {
		opts, group, file = StackOptions(), NewGroup(), filepath.Join(GinkgoT().TempDir(), "backup.json")
		opts.APIOnly, opts.Enable = true, []string{"plugins"}
		p = Adopt(localstack.Start(Ctx, opts))
		Must(localstack.EnsureOwned(Ctx, p.Root, paths.ProvidersRoot.Join("shop"), localstack.ProviderType, localstack.ProviderAdmin))
		enter()
		// The command replaces the stack's definitions, but keeps this URL.
		hook := home.Kubectl("", "get", "moduledefinition", "plugins", "-o=jsonpath={.spec.workspaces[0].webhookServer.url}").Out
		Expect(souk("install", "plugins", "--webhook-url="+hook)).To(HaveCode(0))
		Expect(souk("install", "--max-offerings=7")).To(HaveCode(0))
		entry = provider.Publish(group)
		tenant.Install(group)
		tenant.CreateWidgets(group, "kept")

		provider.ApplyYAML("{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: bind}, rules: []}")
		provider.EmptyExport(closed)
		tenant.Sees(provider.Offer(closed, "team"))
		Expect(tenant.Marketplace("request", closed, "--reason=Please.")).To(Printing("Pending"))
		deny()

		tenant.Install(plugins.ExportName)
		Expect(tenant.ApplyFile(PluginObject("Cluster", "qa", "{kubeconfig: {secretRef: {name: qa} } }"))).To(HaveCode(0))
		Expect(tenant.ApplyFile(PluginObject("PluginDefinition", "tool", "{helmChart: {repository: 'https://127.0.0.1:1', name: tool, version: 1.0.0} }"))).To(HaveCode(0))
		Eventually(func() Result {
			return tenant.ApplyFile(PluginObject("Plugin", "tool", "{definition: tool, cluster: qa}"))
		}).Should(HaveCode(0))
		Expect(tenant.Kubectl("", "patch", "plugin", "tool", "--type=merge", `-p={"metadata":{"finalizers":["plugins.platform-mesh.io/held"]}}`)).To(HaveCode(0))
		tenant.ApplyYAML(`{apiVersion: v1, kind: Secret, stringData: {kubeconfig: hush}, metadata: {namespace: default, name: qa, labels: {%s: "true"},
  ownerReferences: [{apiVersion: %s, kind: Cluster, name: qa, uid: %s}]} }`, plugins.CredentialsLabel, plugins.GroupVersion, tenant.Kubectl("", "get", "clusters.plugins.platform-mesh.io", "qa", "-o=jsonpath={.metadata.uid}").Out)
		Expect(home.Modules("set", "plugins", "allowNetworks=127.0.0.9")).To(HaveCode(0))
	})
	JustAfterEach(func() { p.PrintLogsOnFailure() })

	It("backs up, and restores what has been deleted since, but nothing else", func() {
		saved := filepath.Join(GinkgoT().TempDir(), "daily.json")
		Expect(souk("backup", saved)).To(Printing("1 AccessRequest", "1 Cluster", "1 Secret"))
		Expect(Must(os.Stat(saved)).Mode().Perm()).To(BeEquivalentTo(0o600))
		Expect(souk("backup", saved)).To(FailWith("choose a new file"))
		Expect(souk("restore", WriteTemp([]byte(`{"version": 2}`)))).To(FailWith("version 2"))
		Expect(souk("restore", WriteTemp([]byte(ReadFile(saved)[:500])))).To(FailWith("damaged"))
		Expect(souk("restore", saved, "--kubeconfig-dir=")).To(FailWith("--kubeconfig-dir: must not be empty"))

		provider.Remove(&marketplace.Offering{}, group)
		provider.Metadata("team", "Renamed")
		By("asking again after the saved refusal has run out")
		Expect(tenant.Kubectl("", "delete", "accessrequests", "--all")).To(HaveCode(0))
		Expect(provider.Kubectl("", "patch", "consumerrequest", inbox()[0].Name, "--subresource=status", "--type=merge", `--patch={"status":{"decisionTime":"2020-01-01T00:00:00Z"}}`)).To(HaveCode(0))
		Eventually(inbox).Should(BeEmpty())
		Expect(tenant.Marketplace("request", closed, "--reason=Please.")).To(HaveCode(0))
		pending := ConsistOf(HaveField("Status", BeZero()))
		Eventually(inbox).Should(pending)
		Expect(home.Kubectl("", "patch", "moduledefinition", "lookup", "--type=merge", `-p={"spec":{"description":"Ours."}}`)).To(HaveCode(0))
		Expect(souk("restore", saved)).To(Printing("Restored 1 object."))
		Expect(home.Kubectl("", "get", "moduledefinition", "lookup", "-o=jsonpath={.spec.description}")).To(Printing("Ours."))
		tenant.Sees(entry, Titled("Renamed"))
		Expect(inbox()).To(pending)
		deny()
		Expect(souk("uninstall", "--save", saved, "--yes")).To(FailWith("choose a new file"))
	})

	It("shows its plan, and changes nothing without a yes", func() {
		Expect(souk("uninstall", "--save", file, "--dry-run")).To(Printing("switch off the modules plugins", "1 ConsumerRequest", "delete the workspaces", CorePath))
		Expect(souk("uninstall", "--save", file)).To(FailWith("--yes"))
		core := p.Enter(localstack.Platform.Join("core"), localstack.Admin)
		core.EmptyExport("theirs")
		Expect(souk("uninstall", "--save", file, "--yes")).To(FailWith("the APIExport theirs", "is not Souk's"))
		core.Remove(core.Version.NewExport(), "theirs")
		Expect(file).NotTo(BeAnExistingFile())
		Expect(home.Settings("plugins")()).To(BeOn())
	})

	It("uninstalls across an interruption, and leaves tenants' workspaces working", func() {
		By("deleting a Cluster that a Plugin still needs")
		qa := Fetch[plugins.Cluster](client.NewNamespacedClient(tenant, "default"), "qa")
		Eventually(qa).Should(HaveField("Finalizers", Not(BeEmpty())))
		Expect(tenant.Delete(Ctx, Must(qa()))).To(Succeed())

		By("holding one binding up")
		provider.PatchYAML(&marketplace.Offering{}, group, "metadata: {finalizers: [example.com/hold]}")

		By("waiting for a plugin controller whose clock is behind")
		crash := p.Enter(localstack.Platform.Join("plugins"), localstack.Admin).HoldLease(localstack.PluginController, -time.Hour)
		first := Start(home.Command("souk", "uninstall", "--save", file, "--yes"))
		Eventually(first.Err, "3m").Should(gbytes.Say("plugin-controller-manager still runs"))
		Consistently(first.Err, lease.Turn+5*time.Second).ShouldNot(gbytes.Say("Adding to the backup"))
		Expect(tenant.Kubectl("", "get", "plugin", "tool", "-o=jsonpath=<{.metadata.deletionTimestamp}>")).To(Printing("<>"))
		crash()
		Eventually(first.Err).Should(gbytes.Say("Deleting the bindings"))
		Eventually(provider.OfferingNamed(group), "3m").Should(HaveField("DeletionTimestamp", Not(BeNil())))
		Eventually(first.Kill()).Should(gexec.Exit())
		provider.PatchYAML(&marketplace.Offering{}, group, "metadata: {finalizers: null}")

		second := Start(home.Command("souk", "uninstall", "--save", file, "--yes"))
		Eventually(second, "4m").Should(gexec.Exit(0))
		Expect(second.Out).To(gbytes.Say("that only an earlier try has saved"))
		for _, name := range []string{"core", "plugins"} {
			Expect(kcpclient.Exists(Ctx, p.Root.Config, localstack.Platform.Join(name))).To(BeFalse())
		}
		for _, w := range []*Workspace{home, tenant, provider} {
			Expect(w.PlatformMeshResources()).To(BeEmpty())
		}
		Expect(tenant.Widgets(group)()).To(HaveKey("kept"))
		Expect(tenant.ApplyFile("{apiVersion: tenancy.kcp.io/v1alpha1, kind: Workspace, metadata: {name: later} }")).To(HaveCode(0))
		Expect(tenant.Kubectl("", "wait", "workspace/later", "--for=jsonpath={.status.phase}=Ready", "--timeout=80s")).To(HaveCode(0))
	})

	It("restores all of it", func() {
		p.Stop()
		p = Adopt(localstack.StartKCP(Ctx, opts))
		enter()
		Expect(souk("restore", file)).To(Printing("Restored"))
		Expect(p.Enter(localstack.Platform.Join("core"), localstack.Admin).Kubectl("", "get", "configmaps", "-n=souk-system", "souk-platform", "-o=jsonpath={.data.maxOfferings}")).To(Printing("7"))
		Expect(home.Kubectl("", "get", "modulesettings", "plugins", "-o=jsonpath={.spec}")).To(Printing(`"enabled":true`, "127.0.0.9"))
		Expect(tenant.Kubectl("", "get", "plugin", "tool")).To(HaveCode(0))
		Expect(p.Enter(localstack.Platform.Join("plugins"), localstack.Admin).Kubectl("", "get", "validatingwebhookconfigurations")).To(Printing("plugins"))
		uid := tenant.Kubectl("", "get", "clusters.plugins.platform-mesh.io", "qa", "-o=jsonpath={.metadata.uid}").Out
		Expect(tenant.Kubectl("", "get", "secret", "qa", "-o=jsonpath={.data.kubeconfig} {.metadata.ownerReferences[0].uid}")).To(Printing(fmt.Sprint("aHVzaA== ", uid)))

		By("running the binaries again")
		p.Stop()
		p = Adopt(localstack.Start(Ctx, opts))
		enter()
		tenant.Sees(entry, Titled("Renamed"), InPhase(marketplace.PhaseInstalled))
		Eventually(provider.OfferingNamed(closed)).Should(BeReady(marketplace.ReasonListed))
		tenant.Sees(Must(provider.OfferingNamed(closed)()).Status.EntryName, HaveField("Status.AccessRequests", ConsistOf(SatisfyAll(
			HaveField("Phase", marketplace.RequestDenied), HaveField("Message", ContainSubstring("Not yet.")), HaveField("Subject.Kind", rbacv1.UserKind)))))
		Eventually(func() Result { return p.Doctor() }).Should(Printing("0 failures"))
	})

	It("works from outside kcp's cluster, where its one shard has only a Service's address", func() {
		const inner = "https://root-kcp.kcp.svc.cluster.local:6443"
		p.Stop()
		p = Adopt(localstack.StartKCP(Ctx, opts))
		enter()
		root := p.Enter(localstack.Root, localstack.Admin)
		// Only loopback is exempt from this proxy, so no other name is looked up.
		outside := func(w *Workspace, args ...string) Result {
			cmd := w.Command("souk", args...)
			cmd.Env = append(cmd.Env, "HTTPS_PROXY=http://127.0.0.1:"+FreePort(), "NO_PROXY=", "no_proxy=")
			return Run(cmd)
		}
		var saved string
		backup := func() Result {
			saved = filepath.Join(GinkgoT().TempDir(), "backup.json")
			return outside(home, "backup", saved)
		}
		By("saving all or nothing while kcp starts to serve the exports")
		Eventually(backup).Should(HaveCode(0))
		first := ReadFile(saved)
		for _, kind := range []string{"AccessRequest", "ConsumerRequest", "ModuleSettings", "Plugin"} {
			Expect(strings.Contains(first, `"kind":"`+kind+`"`)).To(BeTrue(), kind)
		}
		whole := backup()
		Expect(whole).To(Printing("1 Plugin"))
		// Only a newer kcp has made it.
		slice := Objects("{apiVersion: apis.kcp.io/v1alpha1, kind: APIExportEndpointSlice, metadata: {name: %s}, spec: {export: {name: %[1]s} } }", group)[0]
		Expect(client.IgnoreAlreadyExists(provider.Create(Ctx, slice))).To(Succeed())

		root.PatchYAML(&kcpcorev1alpha1.Shard{}, "root", "spec: {virtualWorkspaceURL: '"+inner+"'}")
		Eventually(func(g Gomega) {
			for _, w := range []*Workspace{p.Enter(localstack.Platform.Join("core"), localstack.Admin), provider} {
				// A newer kcp looks at the Shard only when a slice changes.
				g.Expect(w.Kubectl("", "annotate", "apiexportendpointslices", "--all", "--overwrite", "example.com/touch="+Unique("at"))).To(HaveCode(0))
				urls := strings.Fields(w.Kubectl("", "get", "apiexportendpointslices", "-o=jsonpath={..endpoints[*].url}").Out)
				g.Expect(urls).To(HaveEach(HavePrefix(inner)))
			}
		}).Should(Succeed())
		Expect(backup()).To(Printing(whole.Out))
		Expect(outside(home, "platform", "usage")).To(Printing(group, localstack.Acme.String()))
		Expect(outside(home, "doctor").Out).To(MatchRegexp(marketplace.TenantExportName + ` has \d+ bindings, on 1 shard`))
		Expect(outside(provider, "provider", "consumers", group)).To(Printing(tenant.Cluster.String()))

		By("saving no part of a backup once there is a second shard")
		root.ApplyYAML("{apiVersion: core.kcp.io/v1alpha1, kind: Shard, metadata: {name: second}, spec: {baseURL: %q} }", p.KCPURL())
		Expect(backup()).To(FailWith("kcp has 2 shards", "shardBaseURL"))
		Expect(saved).NotTo(BeAnExistingFile())
	})
})
