package e2e_test

import (
	"net/http"
	"os"
	"path/filepath"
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
	"github.com/souk-project/souk/test/framework"
)

// frontProxy returns the binary of $SOUK_KCP_FRONT_PROXY, or else builds the pinned one.
func frontProxy() string {
	path := os.Getenv("SOUK_KCP_FRONT_PROXY")
	if path == "" {
		path = filepath.Join(toolsDir(), framework.FrontProxy)
		goCommand("build", "-modfile=tools/kcp.mod", "-ldflags=-s -w", "-o", path, "github.com/kcp-dev/kcp/cmd/kcp-front-proxy")
	}
	return path
}

var _ = Describe("Two shards behind the front-proxy", Label("core"), Ordered, func() {
	var (
		p     *platform
		proxy *framework.Sharded
		// Each provider's tenant is on the other shard.
		rootProvider, betaProvider, rootTenant, betaTenant *workspace
		fromRoot, fromBeta                                 string
		rootGroup, betaGroup                               = newGroup(), newGroup()

		pw          pluginWorld
		betaRelease plugins.Release
	)
	BeforeAll(func() {
		opts := stackOptions()
		proxy = framework.NewSharded(frontProxy(), freePort)
		opts.Proxy = proxy
		if stack.root.Version == kcpapi.V1alpha1 {
			// This kcp looks for a token's Secret on every shard.
			opts.KCPArgs = []string{"--service-account-lookup=false"}
		}
		pw.central = startRuntimeCluster()
		pw.registry = newOrigin(must(charts.Handler(GinkgoT().TempDir(), toolChart("tool", "1.0.0", ""))).ServeHTTP)
		opts.RuntimeKubeconfig = pw.central.kubeconfig("owner", "system:masters")
		p = adopt(localstack.Start(ctx, opts))
	})
	JustAfterEach(func() { p.printLogsOnFailure() })
	on := func(shard string, parent logicalcluster.Path, kind tenancyv1alpha1.WorkspaceTypeReference, admin string) *workspace {
		GinkgoHelper()
		ws := &tenancyv1alpha1.Workspace{ObjectMeta: metav1.ObjectMeta{Name: "on-" + shard}, Spec: tenancyv1alpha1.WorkspaceSpec{
			Type: &kind, Location: &tenancyv1alpha1.WorkspaceLocation{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"name": shard}}},
		}}
		Expect(p.root.At(parent).Create(ctx, ws)).To(Succeed())
		Eventually(func() (*install.Workspace, error) {
			return localstack.EnsureOwned(ctx, p.root, parent.Join(ws.Name), kind, admin)
		}).ShouldNot(BeNil())
		w := p.enter(parent.Join(ws.Name), admin)
		Eventually(entryNames(w)).ShouldNot(BeEmpty())

		direct := rest.CopyConfig(w.Config)
		direct.Host = p.Process(map[string]string{"root": localstack.KCP, framework.Beta: framework.Beta}[shard]).HealthURL + w.cluster.Path().RequestPath()
		Expect(fetch[kcpcorev1alpha1.LogicalCluster](must(kcpclient.New(direct)), "cluster")()).NotTo(BeNil(), "it is on that shard")
		return w
	}
	failures := func() float64 { return metric(p.Process(controller).MetricsURL, "souk_export_watch_errors_total") }
	shards := func(binary string) float64 {
		return metric(p.Process(binary).MetricsURL, `souk_export_shards{export="marketplace.platform-mesh.io"}`)
	}

	It("follows a shard that is added later, without a restart", func() {
		pid := p.Process(virtualWorkspace).OS().Pid
		Expect(shards(virtualWorkspace)).To(BeEquivalentTo(1))
		Expect(proxy.AddShard(ctx, p.Stack, kcpBinary)).To(Succeed())
		rootProvider = on("root", paths.ProvidersRoot, localstack.ProviderType, localstack.ProviderAdmin)
		betaProvider = on(framework.Beta, paths.ProvidersRoot, localstack.ProviderType, localstack.ProviderAdmin)
		rootTenant = on("root", localstack.Acme, localstack.TenantType, localstack.AcmeAdmin)
		betaTenant = on(framework.Beta, localstack.Acme, localstack.TenantType, localstack.AcmeAdmin)
		Eventually(shards).WithArguments(virtualWorkspace).Should(BeEquivalentTo(2))
		Expect(p.Process(virtualWorkspace).OS().Pid).To(Equal(pid))
	})

	It("offers, installs and shows pages across shards, both ways", func() {
		fromRoot, fromBeta = rootProvider.publish(rootGroup), betaProvider.publish(betaGroup)
		for _, pair := range []struct {
			provider, tenant *workspace
			group, entry     string
		}{{rootProvider, betaTenant, rootGroup, fromRoot}, {betaProvider, rootTenant, betaGroup, fromBeta}} {
			pair.provider.install(ui.ExportName)
			pair.provider.content("page", forExport(pair.group, ui.EntityAccount), page(pair.group))
			pair.tenant.sees(pair.entry, atPath(pair.provider.Path))
			pair.tenant.install(pair.group)
			pair.tenant.sees(pair.entry, inPhase(marketplace.PhaseInstalled))
			Eventually(pair.tenant.navigation()).Should(HaveKeyWithValue("page", page(pair.group)))
		}
		Expect(p.doctor()).To(printing("marketplace.platform-mesh.io has", "on 2 shards", "0 failures"))
	})

	It("takes a service account's token on every shard, and on a newer kcp ends it there with its Secret", func() {
		core := p.enter(localstack.Platform.Join(paths.CoreWorkspace), localstack.Admin)
		core.apply(`{apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token,
metadata: {namespace: souk-system, name: spare, annotations: {kubernetes.io/service-account.name: %s}}}`, virtualWorkspace)
		secret := fetch[corev1.Secret](client.NewNamespacedClient(core, "souk-system"), "spare")
		Eventually(secret).Should(HaveField("Data", HaveKey("token")))
		bearer := "Authorization: Bearer " + string(must(secret()).Data["token"])
		endpoints := must(fetch[apisv1alpha1.APIExportEndpointSlice](core, marketplace.TenantExportName)()).Status.APIExportEndpoints
		Expect(endpoints).To(HaveLen(2))
		answers := func(code int) {
			GinkgoHelper()
			for _, endpoint := range endpoints {
				Eventually(get(must(rest.HTTPClientFor(rest.AnonymousClientConfig(core.Config))), endpoint.URL+"/clusters/*"+entriesPath, bearer)).Should(haveCode(code), endpoint.URL)
			}
		}
		answers(http.StatusOK)
		Expect(core.Delete(ctx, must(secret()))).To(Succeed())
		if core.Version == kcpapi.V1alpha2 {
			answers(http.StatusUnauthorized)
		}
	})

	It("serves a user whom only the front-proxy knows, where kcp lets them in", func() {
		certified := must(rest.HTTPClientFor(framework.CertifiedConfig(p.Stack, localstack.Root)))
		for _, tenant := range []*workspace{rootTenant, betaTenant} {
			Eventually(get(certified, tenant.url()+entriesPath)).Should(listing(fromBeta))
			Eventually(get(certified, tenant.servedBy(p.ContentURL()).Host+contentPath)).Should(listing("page"))
		}
		Eventually(get(certified, betaProvider.url()+entriesPath)).Should(beStatus(http.StatusForbidden, "may not enter"))
	})

	It("installs a plugin from the second shard, and counts a singleton across both", func() {
		pw.home = p.enter(localstack.Platform, localstack.Admin)
		Expect(pw.home.modules("enable", "plugins")).To(printing("The module is on"))
		name := pw.approve("singleton: true")
		for _, tenant := range []*workspace{rootTenant, betaTenant} {
			tenant.install(plugins.ExportName)
			Eventually(fetch[plugins.AdminPluginDefinition](tenant, name)).Should(HaveField("Spec.Singleton", true))
		}
		onRoot, onBeta := member{workspace: rootTenant}, member{workspace: betaTenant}
		Expect(onBeta.try("AdminPlugin", "only", "{definition: %s, optionValues: [{name: image, value: evil}]}", name)).To(MatchError(ContainSubstring("spec.optionValues[image]")))
		onBeta.put("AdminPlugin", "only", "{definition: %s}", name)
		betaRelease = onBeta.runs("only")
		Expect(pw.central.revisions(betaRelease)()).To(ConsistOf("deployed"))
		Expect(onRoot.try("AdminPlugin", "rival", "{definition: %s}", name)).To(MatchError(ContainSubstring("already has the AdminPlugin only in " + betaTenant.Path.String())))
	})

	It("serves one shard's tenants while the other is down, deletes no offering, and is not ready before every shard's first sync", func() {
		w, before := rootTenant.witness(p.MarketplaceURL()), must(rootTenant.stored(fromBeta)())
		earlier, beta := failures(), p.Process(framework.Beta)
		Expect(beta.OS().Kill()).To(Succeed())
		beta.Stop()
		Eventually(failures).Should(BeNumerically(">", earlier))

		rootProvider.patch(&marketplace.Offering{}, rootGroup, "spec: {displayName: Meanwhile}")
		rootTenant.sees(fromRoot, titled("Meanwhile"))
		rootTenant.sees(fromBeta, inPhase(marketplace.PhaseInstalled))
		Expect(rootTenant.navigation()()).To(HaveKey("page"))
		w.agrees()
		Expect(p.doctor()).To(diagnose("does not answer at " + beta.HealthURL))

		By("installing a plugin beside the absent shard's, which stays")
		onRoot := member{workspace: rootTenant}
		name := pw.approve("displayName: Meanwhile")
		Eventually(func() error { return onRoot.try("AdminPlugin", "meanwhile", "{definition: %s}", name) }).Should(Succeed())
		Expect(onRoot.runs("meanwhile").Namespace).To(Equal(betaRelease.Namespace))
		Expect(pw.central.revisions(betaRelease)()).To(ConsistOf("deployed"))

		By("restarting the controller and a virtual workspace, which then know nothing of that shard")
		cold := []*localstack.Process{p.Process(controller), p.Process(contentWorkspace)}
		for _, process := range cold {
			process.Stop()
			process.Launch(ctx)
			Eventually(get(http.DefaultClient, process.HealthURL+"/readyz/catalog")).
				Should(SatisfyAll(haveCode(http.StatusInternalServerError), HaveField("Body", SatisfyAll(ContainSubstring(beta.HealthURL), Not(ContainSubstring(p.Process(localstack.KCP).HealthURL))))))
		}
		Expect(get(rootTenant.http(), rootTenant.servedBy(p.ContentURL()).Host+contentPath)()).To(beRetryable("filling its caches"))
		Expect(metric(cold[0].MetricsURL, writesMetric)).To(BeZero())

		Expect(beta.Start(ctx)).To(Succeed())
		for _, process := range cold {
			Expect(process.AwaitReady(ctx)).To(Succeed())
		}
		w.agrees()
		Eventually(betaTenant.stored(fromRoot)).WithTimeout(3 * time.Minute).Should(titled("Meanwhile"))
		betaTenant.witness(p.MarketplaceURL()).agrees()
		Expect(rootTenant.stored(fromBeta)()).To(Equal(before))

		By("uninstalling that shard's plugin, now that it is back")
		Expect(pw.central.revisions(betaRelease)()).To(ConsistOf("deployed"))
		member{workspace: betaTenant}.drop("AdminPlugin", "only")
		Eventually(pw.central.revisions(betaRelease)).WithTimeout(3 * time.Minute).Should(BeEmpty())
	})

	It("serves the second shard's tenants while the root shard is down", func() {
		w, before := betaTenant.witness(p.MarketplaceURL()), must(betaTenant.stored(fromRoot)())
		earlier, root := failures(), p.Process(localstack.KCP)
		Expect(root.OS().Kill()).To(Succeed())
		root.Stop()
		Eventually(failures).Should(BeNumerically(">", earlier))

		betaProvider.patch(&marketplace.Offering{}, betaGroup, "spec: {displayName: Alone}")
		betaTenant.sees(fromBeta, titled("Alone"))
		Eventually(betaProvider.served(fromRoot)).Should(titled("Meanwhile"))
		w.agrees()
		Expect(betaTenant.stored(fromRoot)()).To(Equal(before))
	})
})
