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
	"github.com/souk-project/souk/test/framework"
)

// certifiedFor returns a client with a self-signed certificate for the name front-proxy, and the file that holds it.
func certifiedFor(p *platform) (*http.Client, string) { return certifiedAs(p, framework.FrontProxy) }

func certifiedAs(p *platform, name string) (*http.Client, string) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(time.Hour),
		IsCA: true, BasicConstraintsValid: true, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	config := rest.AnonymousClientConfig(p.root.Config)
	config.CertData = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))})
	config.KeyData = must(keyutil.MarshalPrivateKeyToPEM(key))
	return must(rest.HTTPClientFor(config)), writeTemp(config.CertData)
}

// stream opens a watch, and returns its body.
func stream(c *http.Client, url string) io.ReadCloser {
	GinkgoHelper()
	resp := must(c.Do(must(http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)))) //nolint:bodyclose // It is closed after the spec.
	DeferCleanup(resp.Body.Close)
	Expect(resp.StatusCode).To(Equal(http.StatusOK))
	return resp.Body
}

var _ = Describe("Access to the virtual workspace", Label("core"), func() {
	var acme, globex *workspace
	BeforeEach(func() {
		acme, globex = stack.enter(localstack.Acme, localstack.AcmeAdmin), stack.enter(localstack.Globex, localstack.GlobexAdmin)
	})
	at := func(base, workspace string) string { return base + "/clusters/" + workspace + entriesPath }

	It("answers 401 without good credentials, wherever they are shown", func() {
		for _, header := range []string{"X-None: none", "Authorization: Bearer wrong", "Authorization: Basic YTpi", "X-Remote-User: admin"} {
			for _, workspace := range []string{acme.Path.String(), acme.cluster.String(), "root:orgs:nowhere", "*"} {
				for _, path := range []string{entriesPath, "/apis"} {
					Expect(get(anonymous(), stack.MarketplaceURL()+"/clusters/"+workspace+path, header)()).To(beStatus(http.StatusUnauthorized, ""), "%s at %s", header, workspace)
				}
			}
		}
	})

	It("gives the same 403 for a stranger's workspace and for none", func() {
		refusal := must(get(globex.http(), acme.url()+entriesPath)())
		Expect(refusal).To(beStatus(http.StatusForbidden, "may not enter"))
		for _, workspace := range []string{acme.cluster.String(), "root:orgs:nowhere", "root:nowhere:deep", "0000000000000000", corePath} {
			Expect(get(globex.http(), at(stack.MarketplaceURL(), workspace))()).To(HaveField("Body", refusal.Body), workspace)
		}
	})

	It("serves a workspace by path and by cluster alike", func() {
		Eventually(func(g Gomega) {
			byCluster := must(get(acme.http(), at(stack.MarketplaceURL(), acme.cluster.String()))())
			g.Expect(must(acme.get(entriesPath)()).list()).To(SatisfyAll(Equal(byCluster.list()), HaveField("Items", Not(BeEmpty()))))
		}).Should(Succeed())
	})

	It("serves only discovery for the workspace *, even to kcp's admin", func() {
		admin := acme.as(localstack.Admin).http()
		Expect(get(admin, stack.MarketplaceURL()+"/clusters/*"+groupVersionPath)()).To(SatisfyAll(haveCode(http.StatusOK), HaveField("Body", ContainSubstring("marketplaceentries"))))
		for _, suffix := range []string{"", "?watch=true", "/some-name"} {
			Expect(get(admin, at(stack.MarketplaceURL(), "*")+suffix)()).To(beStatus(http.StatusForbidden, "name a workspace"))
		}
	})

	It("lets a guest read, and ends their watch once they may no longer enter", func() {
		tenant := newTenant()
		guest := tenant.as(localstack.GlobexAdmin)
		tenant.grant(localstack.GlobexAdmin, "")
		Eventually(guest.get(entriesPath)).Should(haveCode(http.StatusOK))
		events := gbytes.BufferReader(stream(guest.http(), guest.url()+entriesPath+"?watch=true"))
		Eventually(events).Should(gbytes.Say(`"ADDED"`))

		tenant.remove(&rbacv1.ClusterRoleBinding{}, "guest")
		Eventually(guest.get(entriesPath)).Should(beStatus(http.StatusForbidden, "may not enter"))
		Eventually(events).Should(gbytes.Say(`"ERROR".*"code":403`))
		Eventually(events.Closed).Should(BeTrue())
	})

	It("lets kcp judge impersonation", func() {
		admin := acme.as(localstack.Admin)
		Expect(admin.get(entriesPath, "Impersonate-User: "+localstack.AcmeAdmin)()).To(haveCode(http.StatusOK))
		Expect(admin.get(entriesPath, "Impersonate-User: "+localstack.GlobexAdmin)()).To(haveCode(http.StatusForbidden))
		Expect(get(globex.http(), acme.url()+entriesPath, "Impersonate-User: "+localstack.AcmeAdmin)()).To(haveCode(http.StatusForbidden))
	})

	It("does not call kcp for a warm request", func() {
		calls := func() float64 {
			return metric(stack.Process(virtualWorkspace).MetricsURL, "rest_client_requests_total")
		}
		// A round in which the cached decision expires is tried again.
		Eventually(func() float64 {
			must(acme.get(entriesPath)()).list()
			before := calls()
			Expect(before).To(BeNumerically(">", 0))
			for range 20 {
				must(acme.get(entriesPath)()).list()
			}
			return calls() - before
		}).Should(BeZero())
	})

	It("demands the verb under --authorization=rbac", func() {
		proxy, ca := certifiedFor(stack)
		tenant, strict := newTenant(), startReplica(virtualWorkspace, "--authorization=rbac", "--requestheader-client-ca-file="+ca)
		url, guest := at(strict.url, tenant.Path.String()), tenant.as(localstack.GlobexAdmin).http()
		tenant.grant(localstack.GlobexAdmin, "{apiGroups: [marketplace.platform-mesh.io], resources: [marketplaceentries], verbs: [list]}")

		for c, header := range map[*http.Client]string{guest: "X-None: none", proxy: "X-Remote-User: " + localstack.GlobexAdmin} {
			Eventually(get(c, url, header)).Should(haveCode(http.StatusOK))
			Expect(get(c, url+"?watch=true", header)()).To(beStatus(http.StatusForbidden, "may not watch"))
			Expect(get(c, url+"/some-name", header)()).To(beStatus(http.StatusForbidden, "may not get"))
		}
	})

	It("takes headers from no other certificate of the front-proxy's CA, unless it is named", func() {
		other, ca := certifiedAs(stack, "other")
		tenant, owner := newTenant(), "X-Remote-User: "+localstack.AcmeAdmin
		for flag, code := range map[string]int{"--requestheader-allowed-names=other": http.StatusOK, "--authorization=workspace": http.StatusUnauthorized} {
			url := at(startReplica(virtualWorkspace, "--requestheader-client-ca-file="+ca, flag).url, tenant.Path.String())
			Eventually(get(tenant.http(), url)).Should(haveCode(http.StatusOK))
			Eventually(get(other, url, owner)).Should(haveCode(code))
		}
		Expect(run(command(virtualWorkspace, "--kubeconfig="+install.KubeconfigPath(stack.KubeconfigDir(), virtualWorkspace), "--requestheader-allowed-names="))).To(failWith("--requestheader-allowed-names", "any user"))
	})

	It("trusts the front-proxy's headers only with its certificate, and asks kcp about access", func() {
		proxy, ca := certifiedFor(stack)
		impostor, _ := certifiedFor(stack)
		behind, tenant := startReplica(virtualWorkspace, "--requestheader-client-ca-file="+ca), newTenant()
		url, owner := at(behind.url, tenant.Path.String()), "X-Remote-User: "+localstack.AcmeAdmin

		Eventually(get(proxy, url, owner)).Should(haveCode(http.StatusOK))
		Expect(get(proxy, url, "X-Remote-User: "+localstack.GlobexAdmin)()).To(beStatus(http.StatusForbidden, "may not enter"))
		Expect(get(proxy, url, "X-Remote-User: someone", "X-Remote-Group: system:kcp:admin")()).To(haveCode(http.StatusOK))
		Expect(get(proxy, url)()).To(haveCode(http.StatusUnauthorized))
		Expect(get(anonymous(), url, owner)()).To(haveCode(http.StatusUnauthorized))
		Expect(get(impostor, url, owner)()).To(haveCode(http.StatusUnauthorized))

		By("giving one answer for an unbound workspace and an unknown one")
		unbound := stack.newWorkspace(paths.OrgsRoot.Join(unique("plain")), install.Universal, localstack.AcmeAdmin)
		unknown := must(get(proxy, at(behind.url, "root:orgs:nowhere"), owner)())
		Expect(unknown).To(beRetryable(""))
		Expect(get(proxy, at(behind.url, unbound.Path.String()), owner)()).To(HaveField("Body", unknown.Body))
		Eventually(unbound.get(entriesPath)).Should(beRetryable("bind the APIExport"), "a caller known to have access is told the cause")

		By("naming the claim without which access cannot be asked")
		tenant.answerClaim(marketplace.TenantExportName, "subjectaccessreviews", "Rejected")
		Eventually(get(proxy, url, owner)).Should(beStatus(http.StatusForbidden, "subjectaccessreviews.authorization.k8s.io"))
	})
})
