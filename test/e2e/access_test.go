package e2e_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"math/big"
	"net/http"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/keyutil"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/localstack"
	. "github.com/souk-project/souk/test/framework"
)

// certifiedFor returns a client with a self-signed certificate for the name front-proxy, and the file that holds it.
func certifiedFor(p *Platform) (*http.Client, string) { return certifiedAs(p, FrontProxy) }

func certifiedAs(p *Platform, name string) (*http.Client, string) {
	key := Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	config := rest.AnonymousClientConfig(p.Root.Config)
	config.CertData = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: Must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))})
	config.KeyData = Must(keyutil.MarshalPrivateKeyToPEM(key))
	return Must(rest.HTTPClientFor(config)), WriteTemp(config.CertData)
}

// stream opens a watch, and returns its body.
func stream(c *http.Client, url string) io.ReadCloser {
	GinkgoHelper()
	resp := Must(c.Do(Must(http.NewRequestWithContext(Ctx, http.MethodGet, url, http.NoBody)))) //nolint:bodyclose // It is closed after the spec.
	DeferCleanup(resp.Body.Close)
	Expect(resp.StatusCode).To(Equal(http.StatusOK))
	return resp.Body
}

var _ = Describe("Access to the virtual workspace", Label("core"), func() {
	var acme, globex *Workspace
	BeforeEach(func() {
		acme, globex = Shared.Enter(localstack.Acme, localstack.AcmeAdmin), Shared.Enter(localstack.Globex, localstack.GlobexAdmin)
	})
	at := func(base, workspace string) string { return base + "/clusters/" + workspace + EntriesPath }

	It("answers 401 without good credentials, wherever they are shown", func() {
		for _, header := range []string{"X-None: none", "Authorization: Bearer wrong", "Authorization: Basic YTpi", "X-Remote-User: admin"} {
			for _, workspace := range []string{acme.Path.String(), acme.Cluster.String(), "root:orgs:nowhere", "*"} {
				for _, path := range []string{EntriesPath, "/apis"} {
					Expect(Get(Anonymous(), Shared.MarketplaceURL()+"/clusters/"+workspace+path, header)()).To(BeStatus(http.StatusUnauthorized, ""), "%s at %s", header, workspace)
				}
			}
		}
	})

	It("gives the same 403 for a stranger's workspace and for none", func() {
		refusal := Must(Get(globex.HTTP(), acme.URL()+EntriesPath)())
		Expect(refusal).To(BeStatus(http.StatusForbidden, "may not enter"))
		for _, workspace := range []string{acme.Cluster.String(), "root:orgs:nowhere", "root:nowhere:deep", "0000000000000000", CorePath} {
			Expect(Get(globex.HTTP(), at(Shared.MarketplaceURL(), workspace))()).To(HaveField("Body", refusal.Body), workspace)
		}
	})

	It("serves a workspace by path and by cluster alike", func() {
		Eventually(func(g Gomega) {
			byCluster := Must(Get(acme.HTTP(), at(Shared.MarketplaceURL(), acme.Cluster.String()))())
			g.Expect(Must(acme.Fetching(EntriesPath)()).List()).To(SatisfyAll(Equal(byCluster.List()), HaveField("Items", Not(BeEmpty()))))
		}).Should(Succeed())
	})

	It("serves only discovery for the workspace *, even to kcp's admin", func() {
		admin := acme.AsUser(localstack.Admin).HTTP()
		Expect(Get(admin, Shared.MarketplaceURL()+"/clusters/*"+GroupVersionPath)()).To(SatisfyAll(HaveCode(http.StatusOK), HaveField("Body", ContainSubstring("marketplaceentries"))))
		for _, suffix := range []string{"", "?watch=true", "/some-name"} {
			Expect(Get(admin, at(Shared.MarketplaceURL(), "*")+suffix)()).To(BeStatus(http.StatusForbidden, "name a workspace"))
		}
	})

	It("lets a guest read, and ends their watch once they may no longer enter", func() {
		tenant := NewTenant()
		guest := tenant.AsUser(localstack.GlobexAdmin)
		tenant.Grant(localstack.GlobexAdmin, "")
		Eventually(guest.Fetching(EntriesPath)).Should(HaveCode(http.StatusOK))
		events := gbytes.BufferReader(stream(guest.HTTP(), guest.URL()+EntriesPath+"?watch=true"))
		Eventually(events).Should(gbytes.Say(`"ADDED"`))

		tenant.Remove(&rbacv1.ClusterRoleBinding{}, "guest")
		Eventually(guest.Fetching(EntriesPath)).Should(BeStatus(http.StatusForbidden, "may not enter"))
		Eventually(events).Should(gbytes.Say(`"ERROR".*"code":403`))
		Eventually(events.Closed).Should(BeTrue())
	})

	It("lets kcp judge impersonation", func() {
		admin := acme.AsUser(localstack.Admin)
		Expect(admin.Fetching(EntriesPath, "Impersonate-User: "+localstack.AcmeAdmin)()).To(HaveCode(http.StatusOK))
		Expect(admin.Fetching(EntriesPath, "Impersonate-User: "+localstack.GlobexAdmin)()).To(HaveCode(http.StatusForbidden))
		Expect(Get(globex.HTTP(), acme.URL()+EntriesPath, "Impersonate-User: "+localstack.AcmeAdmin)()).To(HaveCode(http.StatusForbidden))
	})

	It("does not call kcp for a warm request", func() {
		calls := func() float64 {
			return Metric(Shared.Process(VirtualWorkspace).MetricsURL, "rest_client_requests_total")
		}
		// A round in which the cached decision expires is tried again.
		Eventually(func() float64 {
			Must(acme.Fetching(EntriesPath)()).List()
			before := calls()
			Expect(before).To(BeNumerically(">", 0))
			for range 20 {
				Must(acme.Fetching(EntriesPath)()).List()
			}
			return calls() - before
		}).Should(BeZero())
	})

	It("demands the verb under --authorization=rbac", func() {
		proxy, ca := certifiedFor(Shared)
		tenant, strict := NewTenant(), StartReplica(VirtualWorkspace, "--authorization=rbac", "--requestheader-client-ca-file="+ca)
		url, guest := at(strict.URL, tenant.Path.String()), tenant.AsUser(localstack.GlobexAdmin).HTTP()
		tenant.Grant(localstack.GlobexAdmin, "{apiGroups: [marketplace.platform-mesh.io], resources: [marketplaceentries], verbs: [list]}")

		for c, header := range map[*http.Client]string{guest: "X-None: none", proxy: "X-Remote-User: " + localstack.GlobexAdmin} {
			Eventually(Get(c, url, header)).Should(HaveCode(http.StatusOK))
			Expect(Get(c, url+"?watch=true", header)()).To(BeStatus(http.StatusForbidden, "may not watch"))
			Expect(Get(c, url+"/some-name", header)()).To(BeStatus(http.StatusForbidden, "may not get"))
		}
	})

	It("takes headers from no other certificate of the front-proxy's CA, unless it is named", func() {
		other, ca := certifiedAs(Shared, "other")
		tenant, owner := NewTenant(), "X-Remote-User: "+localstack.AcmeAdmin
		for flag, code := range map[string]int{"--requestheader-allowed-names=other": http.StatusOK, "--authorization=workspace": http.StatusUnauthorized} {
			url := at(StartReplica(VirtualWorkspace, "--requestheader-client-ca-file="+ca, flag).URL, tenant.Path.String())
			Eventually(Get(tenant.HTTP(), url)).Should(HaveCode(http.StatusOK))
			Eventually(Get(other, url, owner)).Should(HaveCode(code))
		}
		Expect(Run(Command(VirtualWorkspace, "--kubeconfig="+install.KubeconfigPath(Shared.KubeconfigDir(), VirtualWorkspace), "--requestheader-allowed-names="))).To(FailWith("--requestheader-allowed-names", "any user"))
	})

	It("trusts the front-proxy's headers only with its certificate, and asks kcp about access", func() {
		proxy, ca := certifiedFor(Shared)
		impostor, _ := certifiedFor(Shared)
		behind, tenant := StartReplica(VirtualWorkspace, "--requestheader-client-ca-file="+ca), NewTenant()
		url, owner := at(behind.URL, tenant.Path.String()), "X-Remote-User: "+localstack.AcmeAdmin

		Eventually(Get(proxy, url, owner)).Should(HaveCode(http.StatusOK))
		Expect(Get(proxy, url, "X-Remote-User: "+localstack.GlobexAdmin)()).To(BeStatus(http.StatusForbidden, "may not enter"))
		Expect(Get(proxy, url, "X-Remote-User: someone", "X-Remote-Group: system:kcp:admin")()).To(HaveCode(http.StatusOK))
		Expect(Get(proxy, url)()).To(HaveCode(http.StatusUnauthorized))
		Expect(Get(Anonymous(), url, owner)()).To(HaveCode(http.StatusUnauthorized))
		Expect(Get(impostor, url, owner)()).To(HaveCode(http.StatusUnauthorized))

		By("giving one answer for an unbound workspace and an unknown one")
		unbound := Shared.NewWorkspace(paths.OrgsRoot.Join(Unique("plain")), install.Universal, localstack.AcmeAdmin)
		unknown := Must(Get(proxy, at(behind.URL, "root:orgs:nowhere"), owner)())
		Expect(unknown).To(BeRetryable(""))
		Expect(Get(proxy, at(behind.URL, unbound.Path.String()), owner)()).To(HaveField("Body", unknown.Body))
		Eventually(unbound.Fetching(EntriesPath)).Should(BeRetryable("bind the APIExport"), "a caller known to have access is told the cause")

		By("naming the claim without which access cannot be asked")
		tenant.AnswerClaim(marketplace.TenantExportName, "subjectaccessreviews", "Rejected")
		Eventually(Get(proxy, url, owner)).Should(BeStatus(http.StatusForbidden, "subjectaccessreviews.authorization.k8s.io"))
	})
})
