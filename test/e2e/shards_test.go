package e2e_test

import (
	"net/http"
	"os/exec"
	"strings"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	kcpcorev1alpha1 "github.com/kcp-dev/sdk/apis/core/v1alpha1"
	tenancyv1alpha1 "github.com/kcp-dev/sdk/apis/tenancy/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/localstack"
	"github.com/souk-project/souk/test/charts"
	. "github.com/souk-project/souk/test/framework"
)

var _ = Describe("Two shards behind the front-proxy", Label("core"), OwnPlatform, Ordered, Long, func() {
	var (
		p *Platform
		// Each provider's tenant is on the other shard.
		rootProvider, betaProvider, rootTenant, betaTenant *Workspace
		fromRoot, fromBeta                                 string
		rootGroup, betaGroup                               = NewGroup(), NewGroup()

		pw          PluginWorld
		betaRelease plugins.Release
	)
	BeforeAll(func() {
		opts := StackOptions()
		if strings.Contains(Run(exec.CommandContext(Ctx, KCPBinary, "--version")).Out, "kcp-v0.26.") {
			// This kcp looks for a token's Secret on every shard.
			opts.KCPArgs = []string{"--service-account-lookup=false"}
		}
		BehindProxy(&opts, RealFrontProxy())
		pw.Central = StartRuntimeCluster()
		pw.Registry = NewOrigin(Must(charts.Handler(GinkgoT().TempDir(), ToolChart("tool", "1.0.0", ""))).ServeHTTP)
		opts.RuntimeKubeconfig = pw.Central.Kubeconfig("owner", "system:masters")
		p = Adopt(localstack.Start(Ctx, opts))
	})
	JustAfterEach(func() { p.PrintLogsOnFailure() })
	on := func(shard string, parent logicalcluster.Path, kind tenancyv1alpha1.WorkspaceTypeReference, admin string) *Workspace {
		GinkgoHelper()
		ws := &tenancyv1alpha1.Workspace{ObjectMeta: metav1.ObjectMeta{Name: "on-" + shard}, Spec: tenancyv1alpha1.WorkspaceSpec{
			Type: &kind, Location: &tenancyv1alpha1.WorkspaceLocation{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"name": shard}}},
		}}
		Expect(p.Root.At(parent).Create(Ctx, ws)).To(Succeed())
		Eventually(func() (*install.Workspace, error) {
			return localstack.EnsureOwned(Ctx, p.Root, parent.Join(ws.Name), kind, admin)
		}).ShouldNot(BeNil())
		w := p.Enter(parent.Join(ws.Name), admin)
		Eventually(EntryNames(w)).ShouldNot(BeEmpty())

		direct := rest.CopyConfig(w.Config)
		direct.Host = p.Process(map[string]string{"root": localstack.KCP, Beta: Beta}[shard]).HealthURL + w.Cluster.Path().RequestPath()
		Expect(Fetch[kcpcorev1alpha1.LogicalCluster](Must(kcpclient.New(direct)), "cluster")()).NotTo(BeNil(), "it is on that shard")
		return w
	}
	failures := func() float64 { return Metric(p.Process(Controller).MetricsURL, "souk_export_watch_errors_total") }
	shards := func(binary string) float64 {
		return Metric(p.Process(binary).MetricsURL, `souk_export_shards{export="marketplace.platform-mesh.io"}`)
	}

	It("follows a shard that is added later, without a restart", func() {
		pid := p.Process(VirtualWorkspace).OS().Pid
		Expect(shards(VirtualWorkspace)).To(BeEquivalentTo(1))
		Expect(p.AddShard()).To(Succeed())
		rootProvider = on("root", paths.ProvidersRoot, localstack.ProviderType, localstack.ProviderAdmin)
		betaProvider = on(Beta, paths.ProvidersRoot, localstack.ProviderType, localstack.ProviderAdmin)
		rootTenant = on("root", localstack.Acme, localstack.TenantType, localstack.AcmeAdmin)
		betaTenant = on(Beta, localstack.Acme, localstack.TenantType, localstack.AcmeAdmin)
		Eventually(shards).WithArguments(VirtualWorkspace).Should(BeEquivalentTo(2))
		Expect(p.Process(VirtualWorkspace).OS().Pid).To(Equal(pid))
	})

	It("offers, installs and shows pages across shards, both ways", func() {
		fromRoot, fromBeta = rootProvider.Publish(rootGroup), betaProvider.Publish(betaGroup)
		for _, pair := range []struct {
			provider, tenant *Workspace
			group, entry     string
		}{{rootProvider, betaTenant, rootGroup, fromRoot}, {betaProvider, rootTenant, betaGroup, fromBeta}} {
			pair.provider.Install(ui.ExportName)
			pair.provider.Content("page", ForExport(pair.group, ui.EntityAccount), Page(pair.group))
			pair.tenant.Sees(pair.entry, AtPath(pair.provider.Path))
			pair.tenant.Install(pair.group)
			pair.tenant.Sees(pair.entry, InPhase(marketplace.PhaseInstalled))
			Eventually(pair.tenant.Navigation()).Should(HaveKeyWithValue("page", Page(pair.group)))
		}
		Expect(p.Doctor()).To(Printing("marketplace.platform-mesh.io has", "on 2 shards", "0 failures"))
	})

	It("takes a service account's token on every shard, and on a newer kcp ends it there with its Secret", func() {
		core := p.Enter(localstack.Platform.Join(paths.CoreWorkspace), localstack.Admin)
		core.ApplyYAML(`{apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token,
metadata: {namespace: souk-system, name: spare, annotations: {kubernetes.io/service-account.name: %s}}}`, VirtualWorkspace)
		secret := Fetch[corev1.Secret](client.NewNamespacedClient(core, "souk-system"), "spare")
		Eventually(secret).Should(HaveField("Data", HaveKey("token")))
		bearer := "Authorization: Bearer " + string(Must(secret()).Data["token"])
		endpoints := Must(Fetch[apisv1alpha1.APIExportEndpointSlice](core, marketplace.TenantExportName)()).Status.APIExportEndpoints
		Expect(endpoints).To(HaveLen(2))
		answers := func(code int) {
			GinkgoHelper()
			for _, endpoint := range endpoints {
				Eventually(Get(Must(rest.HTTPClientFor(rest.AnonymousClientConfig(core.Config))), endpoint.URL+"/clusters/*"+EntriesPath, bearer)).Should(HaveCode(code), endpoint.URL)
			}
		}
		answers(http.StatusOK)
		Expect(core.Delete(Ctx, Must(secret()))).To(Succeed())
		if core.Version == kcpapi.V1alpha2 {
			answers(http.StatusUnauthorized)
		}
	})

	It("serves a user whom only the front-proxy knows, where kcp lets them in", func() {
		certified := rootTenant.Certified(localstack.AcmeAdmin).HTTP()
		for _, tenant := range []*Workspace{rootTenant, betaTenant} {
			Eventually(Get(certified, tenant.URL()+EntriesPath)).Should(Listing(fromBeta))
			Eventually(Get(certified, tenant.ServedBy(p.ContentURL()).Host+ContentPath)).Should(Listing("page"))
		}
		Eventually(Get(certified, betaProvider.URL()+EntriesPath)).Should(BeStatus(http.StatusForbidden, "may not enter"))
	})

	It("routes entries for the tenants of both shards, where the front-proxy can", func() {
		p.Route(true)
		if p.Root.Version == kcpapi.V1alpha1 {
			Eventually(p.Doctor).Should(Printing("the front-proxy of this kcp cannot route them"))
			Expect(p.Copies()).To(ContainElements(rootTenant.Cluster, betaTenant.Cluster))
		} else {
			Eventually(p.Copies).Should(BeEmpty())
		}
		for _, tenant := range []*Workspace{rootTenant, betaTenant} {
			Eventually(EntryNames(tenant)).Should(ContainElements(fromRoot, fromBeta))
			Eventually(EntryNames(tenant.Certified(localstack.AcmeAdmin))).Should(ContainElements(fromRoot, fromBeta))
		}
		p.Route(false)
		for _, tenant := range []*Workspace{rootTenant, betaTenant} {
			Eventually(EntryNames(tenant)).Should(ContainElements(fromRoot, fromBeta))
		}
	})

	It("installs a plugin from the second shard, and counts a singleton across both", func() {
		pw.Home = p.Enter(localstack.Platform, localstack.Admin)
		Expect(pw.Home.Modules("enable", "plugins")).To(Printing("The module is on"))
		name := pw.Approve("singleton: true")
		for _, tenant := range []*Workspace{rootTenant, betaTenant} {
			tenant.Install(plugins.ExportName)
			Eventually(Fetch[plugins.AdminPluginDefinition](tenant, name)).Should(HaveField("Spec.Singleton", true))
		}
		onRoot, onBeta := Member{Workspace: rootTenant}, Member{Workspace: betaTenant}
		Expect(onBeta.Try("AdminPlugin", "only", "{definition: %s, optionValues: [{name: image, value: evil}]}", name)).To(MatchError(ContainSubstring("spec.optionValues[image]")))
		onBeta.Put("AdminPlugin", "only", "{definition: %s}", name)
		betaRelease = onBeta.Runs("only")
		Expect(pw.Central.Revisions(betaRelease)()).To(ConsistOf("deployed"))
		Expect(onRoot.Try("AdminPlugin", "rival", "{definition: %s}", name)).To(MatchError(ContainSubstring("already has the AdminPlugin only in " + betaTenant.Path.String())))
	})

	It("serves one shard's tenants while the other is down, deletes no offering, and is not ready before every shard's first sync", func() {
		w, before := rootTenant.Witness(p.MarketplaceURL()), Must(rootTenant.Stored(fromBeta)())
		earlier, beta := failures(), p.Process(Beta)
		Expect(beta.OS().Kill()).To(Succeed())
		beta.Stop()
		Eventually(failures).Should(BeNumerically(">", earlier))

		rootProvider.PatchYAML(&marketplace.Offering{}, rootGroup, "spec: {displayName: Meanwhile}")
		rootTenant.Sees(fromRoot, Titled("Meanwhile"))
		rootTenant.Sees(fromBeta, InPhase(marketplace.PhaseInstalled))
		Expect(rootTenant.Navigation()()).To(HaveKey("page"))
		w.Agrees()
		Expect(p.Doctor()).To(diagnose("does not answer at " + beta.HealthURL))

		By("installing a plugin beside the absent shard's, which stays")
		onRoot := Member{Workspace: rootTenant}
		name := pw.Approve("displayName: Meanwhile")
		Eventually(func() error { return onRoot.Try("AdminPlugin", "meanwhile", "{definition: %s}", name) }).Should(Succeed())
		Expect(onRoot.Runs("meanwhile").Namespace).To(Equal(betaRelease.Namespace))
		Expect(pw.Central.Revisions(betaRelease)()).To(ConsistOf("deployed"))

		By("restarting the controller and a virtual workspace, which then know nothing of that shard")
		cold := []*localstack.Process{p.Process(Controller), p.Process(ContentWorkspace)}
		for _, process := range cold {
			process.Stop()
			process.Launch(Ctx)
			Eventually(Get(http.DefaultClient, process.HealthURL+"/readyz/catalog")).
				Should(SatisfyAll(HaveCode(http.StatusInternalServerError), HaveField("Body", SatisfyAll(ContainSubstring(beta.HealthURL), Not(ContainSubstring(p.Process(localstack.KCP).HealthURL))))))
		}
		Expect(Get(rootTenant.HTTP(), rootTenant.ServedBy(p.ContentURL()).Host+ContentPath)()).To(BeRetryable("filling its caches"))
		Expect(Metric(cold[0].MetricsURL, WritesMetric)).To(BeZero())

		Expect(beta.Start(Ctx)).To(Succeed())
		for _, process := range cold {
			Expect(process.AwaitReady(Ctx)).To(Succeed())
		}
		w.Agrees()
		Eventually(betaTenant.Stored(fromRoot)).WithTimeout(3 * time.Minute).Should(Titled("Meanwhile"))
		betaTenant.Witness(p.MarketplaceURL()).Agrees()
		Expect(rootTenant.Stored(fromBeta)()).To(Equal(before))

		By("uninstalling that shard's plugin, now that it is back")
		Expect(pw.Central.Revisions(betaRelease)()).To(ConsistOf("deployed"))
		Member{Workspace: betaTenant}.Drop("AdminPlugin", "only")
		Eventually(pw.Central.Revisions(betaRelease)).WithTimeout(3 * time.Minute).Should(BeEmpty())
	})

	It("serves the second shard's tenants while the root shard is down", func() {
		w, before := betaTenant.Witness(p.MarketplaceURL()), Must(betaTenant.Stored(fromRoot)())
		earlier, root := failures(), p.Process(localstack.KCP)
		Expect(root.OS().Kill()).To(Succeed())
		root.Stop()
		Eventually(failures).Should(BeNumerically(">", earlier))

		betaProvider.PatchYAML(&marketplace.Offering{}, betaGroup, "spec: {displayName: Alone}")
		betaTenant.Sees(fromBeta, Titled("Alone"))
		Eventually(betaProvider.Served(fromRoot)).Should(Titled("Meanwhile"))
		w.Agrees()
		Expect(betaTenant.Stored(fromRoot)()).To(Equal(before))
	})
})
