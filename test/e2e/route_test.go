package e2e_test

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"github.com/kcp-dev/logicalcluster/v3"
	tenancyv1alpha1 "github.com/kcp-dev/sdk/apis/tenancy/v1alpha1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/core/route"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/localstack"
	. "github.com/souk-project/souk/test/framework"
)

var _ = Describe("Entries at kcp's own URL", Label("core"), OwnPlatform, Ordered, Long, func() {
	var (
		p                *Platform
		provider, tenant *Workspace
		name, group      string
		informed         func() map[string]string
		routed           = route.Record{Routed: true, Copies: route.WhereNeeded}
	)
	const icon = "data:,icon"
	whole := HaveField("Spec.ProviderMetadata.Spec.Icon.Light.Data", icon)
	workspace := func(path logicalcluster.Path) *Workspace {
		GinkgoHelper()
		return p.NewWorkspace(path, localstack.TenantType, localstack.AcmeAdmin)
	}
	restart := func(binary string, edit func([]string) []string) {
		GinkgoHelper()
		process := p.Process(binary)
		process.Stop()
		process.Args = edit(slices.Clone(process.Args))
		Expect(process.Start(Ctx)).To(Succeed())
	}
	with := func(flags ...string) func([]string) []string {
		return func(args []string) []string { return append(args, flags...) }
	}
	writes := func() float64 {
		return Metric(p.Process(Controller).MetricsURL, WritesMetric+`{kind="MarketplaceEntry"`)
	}
	probes := func(result string) float64 {
		return Metric(p.Process(Controller).MetricsURL, `souk_route_probes_total{result="`+result)
	}
	retitle := func(title string) {
		GinkgoHelper()
		provider.PatchYAML(&marketplace.Offering{}, group, "spec: {displayName: "+title+"}")
		Eventually(tenant.Stored(name)).Should(Titled(title))
	}

	BeforeAll(func() {
		opts := StackOptions()
		opts.APIOnly = true
		BehindProxy(&opts, cmp.Or(os.Getenv("SOUK_KCP_FRONT_PROXY"), filepath.Join(BinDir, "routingproxy")))
		p = Adopt(localstack.Start(Ctx, opts))
		provider, tenant, group = p.NewWorkspace(paths.ProvidersRoot.Join("shop"), localstack.ProviderType, localstack.ProviderAdmin), workspace(localstack.Acme.Join("team")), NewGroup()
		name = provider.Publish(group)
		provider.PatchYAML(&marketplace.ProviderMetadata{}, "team", "spec: {icon: {light: {data: '"+icon+"'}, dark: {}}}")
		// This informer outlives its spec.
		own := Ctx
		lasting, stop := context.WithCancel(context.Background())
		DeferCleanup(stop)
		Ctx = lasting
		informed = Inform(tenant.Config, route.Entries, "", func(entry *unstructured.Unstructured) string {
			title, _, _ := unstructured.NestedString(entry.Object, "spec", "displayName")
			return title
		})
		Ctx = own
	})

	JustAfterEach(func() { p.PrintLogsOnFailure() })

	It("are stored while the mapping is missing, which the doctor prints", func() {
		Eventually(tenant.Stored(name)).Should(HaveField("Spec.ProviderMetadata.Spec.Icon", BeNil()))
		Eventually(p.RouteRecord).Should(Equal(route.Record{Copies: route.Everywhere}))
		Expect(p.Doctor()).To(Printing("are stored copies"))
		if p.Root.Version == kcpapi.V1alpha2 {
			Expect(p.Doctor()).To(Printing("\n- path: /clusters/{cluster}/apis/marketplace.platform-mesh.io/v1alpha1/marketplaceentries\n  backend: " + p.Stack.MarketplaceURL() + "\n"))
		}
		Expect(p.Doctor("--max-stored-entries=3")).To(diagnose("kcp stores over 3 copies"))
	})

	It("stay stored while the virtual workspace would refuse those whom the proxy signs in", func() {
		restart(VirtualWorkspace, with("--requestheader-allowed-names=other"))
		p.Route(true)
		Eventually(probes).WithArguments("untrusted").Should(BeNumerically(">", 15))
		Expect(p.Copies()).To(ContainElement(tenant.Cluster))
		Expect(p.Doctor()).To(diagnose("does not accept the front-proxy's client certificate"))
		restart(VirtualWorkspace, func(args []string) []string { return args[:len(args)-1] })
	})

	It("come whole once the route works, with nothing stored and no write for an edit", func() {
		Eventually(p.RouteRecord).Should(Equal(routed))
		Eventually(p.Copies).Should(BeEmpty())
		Expect(p.Doctor("--max-stored-entries=3")).To(Printing("are routed to the virtual workspace", "stores 0 of at most 3"))
		before := writes()
		retitle("Routed")
		Expect(tenant.Stored(name)()).To(whole)
		Eventually(informed).Should(HaveKeyWithValue(name, "Routed"))
		Eventually(EntryNames(workspace(localstack.Acme.Join("late")))).Should(ContainElement(name))
		Expect(writes()).To(Equal(before))
	})

	It("work with kubectl and souk, and cannot be deleted", func() {
		Expect(tenant.Kubectl("", "get", "marketplaceentries")).To(Printing("PHASE", name))
		Expect(tenant.Kubectl("", "describe", "marketplaceentry", name)).To(Printing(icon))
		Expect(tenant.Kubectl("", "explain", "marketplaceentries.status.phase")).To(Printing("how far this workspace has installed"))
		Expect(tenant.PlatformMeshResources()).To(ContainElement("marketplace/marketplaceentries"))
		Expect(tenant.Kubectl("", "delete", "marketplaceentry", name)).To(FailWith("read-only", "souk marketplace uninstall"))
		Expect(tenant.Marketplace("install", name, "--yes")).To(Printing("Installed"))
		Eventually(tenant.Stored(name)).Should(InPhase(marketplace.PhaseInstalled))
	})

	It("reach client certificates, service accounts and impersonated users, and no stranger", func() {
		tenant.ApplyYAML(`{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: default, name: robot}}`)
		token := Must(kubernetes.NewForConfigOrDie(tenant.Config).CoreV1().ServiceAccounts("default").CreateToken(Ctx, "robot", &authenticationv1.TokenRequest{}, metav1.CreateOptions{}))
		url, guest := tenant.Config.Host+EntriesPath, tenant.Certified(CertifiedGuest).HTTP()
		for _, args := range [][]string{nil, p.SignInAtProxy()} {
			p.Route(true, args...)
			for _, user := range []*Workspace{tenant, tenant.Certified(localstack.AcmeAdmin), tenant.WithToken(token.Status.Token)} {
				Eventually(user.Stored(name)).Should(whole)
			}
			Eventually(Get(tenant.WithToken(token.Status.Token).HTTP(), p.KCPURL()+localstack.Globex.RequestPath()+EntriesPath)).Should(HaveCode(http.StatusForbidden))
			Eventually(Get(tenant.AsUser(localstack.GlobexAdmin).HTTP(), url)).Should(HaveCode(http.StatusForbidden))
			Eventually(Get(guest, url)).Should(HaveCode(http.StatusForbidden))
		}

		By("judging impersonation as kcp does")
		tenant.Grant(CertifiedGuest, "")
		Eventually(Get(guest, url)).Should(Listing(name))
		admin, as := tenant.Certified(localstack.AcmeAdmin).HTTP(), "Impersonate-User: "
		for _, c := range []struct {
			caller  *http.Client
			headers []string
			code    int
		}{
			{admin, []string{as + CertifiedGuest}, http.StatusOK},
			{admin, []string{as + "stranger"}, http.StatusForbidden},
			{admin, []string{as + "stranger", "Impersonate-Group: system:masters"}, http.StatusForbidden},
			{guest, []string{as + localstack.AcmeAdmin}, http.StatusForbidden},
		} {
			Expect(Get(c.caller, url, c.headers...)()).To(HaveCode(c.code), "%v", c.headers)
			// For groups, Souk follows the rules of kcp v0.32.
			if p.Root.Version == kcpapi.V1alpha2 || len(c.headers) == 1 {
				Expect(Get(c.caller, tenant.Config.Host+"/apis", c.headers...)()).To(HaveCode(c.code), "kcp, for %v", c.headers)
			}
		}
	})

	It("are still listed, from copies, where the virtual workspace cannot serve", func() {
		outside, withholding := workspace(localstack.Root.Join("outside")), workspace(localstack.Acme.Join("withholding"))
		withholding.AnswerClaim(marketplace.TenantExportName, "subjectaccessreviews", "Rejected")
		for _, w := range []*Workspace{outside, withholding} {
			for _, user := range []*Workspace{w, w.Certified(localstack.AcmeAdmin)} {
				Eventually(EntryNames(user)).Should(ContainElement(name))
			}
			Eventually(Get(w.Certified(CertifiedGuest).HTTP(), w.Config.Host+EntriesPath)).Should(HaveCode(http.StatusForbidden))
		}
		Expect(withholding.Kubectl("", "get", "marketplaceentries", name)).To(Printing("Blocked"))
		Expect(p.Copies()).To(HaveEach(BeElementOf(outside.Cluster, withholding.Cluster)))
		staying := *withholding.Certified(localstack.AcmeAdmin).HTTP()
		staying.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		for asked, given := range map[string]string{"": "30", "&timeoutSeconds=0": "30", "&timeoutSeconds=600": "30", "&timeoutSeconds=5": "5"} {
			answer := Must(Get(&staying, withholding.Config.Host+EntriesPath+"?watch=true"+asked)())
			Expect(answer.Header.Get("Location")).To(ContainSubstring("timeoutSeconds="+given+"&"), "a watch of copies must come back soon")
		}
		watching := Inform(outside.Certified(localstack.AcmeAdmin).Config, route.Entries, "", func(entry *unstructured.Unstructured) string { return fmt.Sprint(entry.Object["spec"]) })
		retitle("Outside")
		Eventually(watching).Should(HaveKeyWithValue(name, ContainSubstring("Outside")))

		withholding.AnswerClaim(marketplace.TenantExportName, "subjectaccessreviews", "Accepted")
		Eventually(withholding.Stored(name)).Should(whole)
		Eventually(p.Copies).ShouldNot(ContainElement(withholding.Cluster))

		By("holding up the deletion of neither a binding nor a workspace")
		withholding.Remove(withholding.Version.NewBinding(), withholding.BindingTo(marketplace.TenantExportName))
		Eventually(withholding.PlatformMeshResources).Should(BeEmpty())
		Eventually(Get(withholding.HTTP(), withholding.Config.Host+EntriesPath)).ShouldNot(HaveCode(http.StatusOK))
		for _, path := range []logicalcluster.Path{outside.Path, workspace(localstack.Acme.Join("brief")).Path} {
			parent, child := path.Split()
			Expect(p.Root.At(parent).Delete(Ctx, &tenancyv1alpha1.Workspace{ObjectMeta: metav1.ObjectMeta{Name: child}})).To(Succeed())
			Eventually(func() error {
				return p.Root.At(parent).Get(Ctx, client.ObjectKey{Name: child}, &tenancyv1alpha1.Workspace{})
			}).Should(Satisfy(apierrors.IsNotFound))
		}
		Eventually(p.Copies).Should(BeEmpty())
	})

	It("are not stored for an outage of the proxy or the virtual workspace, even if the controller restarts in it", func() {
		before, proxy := writes(), p.Process(FrontProxy)
		Expect(proxy.OS().Kill()).To(Succeed())
		proxy.Stop()
		Eventually(probes).WithArguments("unknown").Should(BeNumerically(">", probes("unknown")+15))
		Expect(writes()).To(Equal(before))

		p.Process(VirtualWorkspace).Stop()
		p.Route(true)
		restart(Controller, with())
		Eventually(probes).WithArguments("unknown").Should(BeNumerically(">", 15))
		Expect(writes()).To(BeZero())
		Expect(p.Doctor()).To(diagnose("entries are not served at kcp's own URL"))
		Expect(p.Process(VirtualWorkspace).Start(Ctx)).To(Succeed())
		Expect(p.RouteRecord()).To(Equal(routed))
	})

	It("follow an explicit --store-entries, and come back when the mapping goes", func() {
		restart(Controller, with("--store-entries"))
		Eventually(p.Copies).Should(ContainElement(tenant.Cluster))
		Eventually(tenant.Stored(name)).Should(whole)
		restart(Controller, with("--store-entries=auto"))
		Eventually(p.Copies).Should(BeEmpty())

		p.Route(false)
		Eventually(tenant.Stored(name)).Should(SatisfyAll(InPhase(marketplace.PhaseInstalled), HaveField("Spec.ProviderMetadata.Spec.Icon", BeNil())))
		retitle("Stored")

		restart(Controller, with("--store-entries=false"))
		Eventually(p.Copies).Should(BeEmpty())
		Eventually(p.Doctor).Should(Printing("lists no entries"))
	})
})
