package e2e_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-rod/rod/lib/proto"
	"github.com/kcp-dev/logicalcluster/v3"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	terminal "github.com/souk-project/souk/apis/terminal/v1alpha1"
	"github.com/souk-project/souk/internal/localstack"
	. "github.com/souk-project/souk/test/framework"
)

var _ = Describe("Signing in to the portal", Label("portal"), Ordered, ContinueOnFailure, func() {
	const email = "dana@example.com"
	BeforeAll(NeedBrowser)
	member := func() *Workspace {
		w := NewTenant()
		Must(localstack.EnsureOwned(Ctx, Shared.Root, w.Path, localstack.TenantType, email))
		return w
	}
	logIn := func(t *Tab, as string) {
		GinkgoHelper()
		t.Press("Continue with single sign-on")
		t.Fill("Email", as)
		t.Press("Log in")
	}

	It("works once for each link, and keeps the token out of the browser", func() {
		link := Must(Shared.SignInLinks(Ctx))[0]
		t, late := NewTab(), NewTab()
		t.Visit(link.URL)
		t.Press("Browse the marketplace")
		t.Shows(".card", "PostgreSQL databases")
		t.Shows("header", "acme-admin")
		Expect(Must(t.Info()).URL).To(Equal(Shared.PortalURL() + "/workspaces/root:orgs:acme#/marketplace"))
		token := Shared.Config(link.User, localstack.Acme).BearerToken
		Expect(t.Script(`() => JSON.stringify([document.cookie, localStorage, sessionStorage, document.body.outerHTML])`)()).NotTo(ContainSubstring(token))
		Expect(t.Cookies([]string{Shared.PortalURL()})).To(ConsistOf(SatisfyAll(
			HaveField("HTTPOnly", true), HaveField("SameSite", proto.NetworkCookieSameSiteStrict), HaveField("Value", Not(ContainSubstring(token))))))

		late.Visit(link.URL)
		late.Shows("main", "Sign in", "already used")
		Expect(Must(late.Info()).Title).To(Equal("Sign in"))
		late.Fill("Token", "wrong")
		late.Press("Sign in")
		late.Shows("main", "kcp does not accept this token")
		late.IsAccessible()

		By("finding the workspace of a user who names none")
		late.Fill("Token", " Bearer "+Shared.Config(localstack.GlobexAdmin, localstack.Globex).BearerToken)
		late.Press("Sign in")
		late.Shows(".switcher", "globex")
		late.Press("Sign out")
		late.Shows("h1", "Sign in")
	})

	It("goes by OIDC to the page that was asked for, renews the token of pages and terminal, and ends when the issuer says so", func() {
		tenant, t := member(), NewTab()
		tenant.Install(terminal.ExportName)
		SSO.Follow(Policy{Lifetime: 14 * time.Second})
		portal := StartReplica(localstack.Portal, "--oidc-issuer-url="+SSO.URL, "--ca-file="+SSO.CAFile)
		t.Visit(portal.URL + "/workspaces/" + tenant.Path.String() + "#/members")
		t.Focus("Continue with single sign-on")
		t.IsAccessible()
		logIn(t, email)
		t.Shows("tbody", email+" You")
		t.Press("Terminal")
		t.Runs("kubectl auth whoami", email)

		// By the third renewal, the token that the shell started with is over.
		Eventually(SSO.Refreshed).Should(BeNumerically(">=", SSO.Refreshed()+3))
		t.Runs("kubectl get namespace default -o name", "namespace/default")
		t.Press("Marketplace")
		t.Shows(".card", "PostgreSQL")

		SSO.Follow(Policy{Revoked: true})
		t.Shows("main", "Your session has ended")
		Expect(string(portal.Err.Contents())).To(SatisfyAll(ContainSubstring(email), Not(ContainSubstring("eyJ"))))
	})

	It("keeps a login and its terminal across replicas and restarts, and signs out on all of them", func() {
		name := Unique("erin") + "@example.com"
		tenant, t := NewTerminalUser(), NewTab()
		Must(localstack.EnsureOwned(Ctx, Shared.Root, tenant.Path, localstack.TenantType, name))
		SSO.Follow(Policy{Lifetime: 14 * time.Second})
		start := func() *Replica {
			return StartReplica(localstack.Portal, "--oidc-issuer-url="+SSO.URL, "--ca-file="+SSO.CAFile)
		}
		var (
			replicas atomic.Pointer[[]*Replica]
			turn     atomic.Int64
		)
		first := []*Replica{start(), start()}
		replicas.Store(&first)
		front := NewOrigin((&httputil.ReverseProxy{ErrorLog: log.New(GinkgoWriter, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(Must(url.Parse((*replicas.Load())[turn.Add(1)%2].URL)))
			r.Out.Host = r.In.Host
		}}).ServeHTTP)
		t.Visit(front.URL + "/workspaces/" + tenant.Path.String())
		logIn(t, name)
		t.Press("Terminal")
		t.Runs("word=kept; echo $word-1", "kept-1")
		Expect(Shared.Enter(logicalcluster.NewPath(CorePath), localstack.Admin).Kubectl("", "get", "secrets", "-n=souk-portal", `-o=go-template={{range .items}}{{range .data}}{{base64decode .}}{{end}}{{end}}`)).
			To(SatisfyAll(HaveCode(0), HaveField("Out", Not(BeEmpty())), HaveField("Out", Not(MatchRegexp(`eyJhbGci|erin-`)))))

		second := []*Replica{start(), start()}
		replicas.Store(&second)
		for _, replica := range first {
			Eventually(replica.Terminate()).Should(gexec.Exit(0))
		}
		// The issuer takes each refresh token once, whichever replica has it.
		Eventually(SSO.Refreshed).Should(BeNumerically(">=", SSO.Refreshed()+2))
		Eventually(t.Text(".terminal-panel [role=status]")).ShouldNot(ContainSubstring("onnecting"))
		t.Runs("echo $word-2", "kept-2")
		t.Press("Members")
		t.Shows("tbody", name+" You")

		cookie := Must(t.Cookies([]string{front.URL}))[0]
		proof := []string{"Cookie: " + cookie.Name + "=" + cookie.Value, fmt.Sprint("X-Souk-Key: ", Must(t.Script(`() => localStorage["souk.key"]`)()))}
		ask := func(r *Replica) (Response, error) {
			return Get(http.DefaultClient, r.URL+"/api/session", append(proof, "Host: "+strings.TrimPrefix(front.URL, "http://"))...)()
		}
		Expect(ask(second[0])).To(HaveCode(http.StatusOK))
		Expect(SSO.Grants(name)).To(Equal(1))
		t.Press("Sign out")
		t.Shows("h1", "Sign in")
		for _, replica := range second {
			Eventually(ask).WithArguments(replica).Should(HaveCode(http.StatusUnauthorized))
		}
		Eventually(SSO.Grants).WithArguments(name).Should(BeZero())
	})

	It("finds the organization of a group that has a prefix, and lets it in as a member", func() {
		tenant, t := NewTenant(), NewTab()
		_, organization := tenant.Path.Split()
		admin := tenant.Browse()
		admin.Press("Members")
		admin.Press("Add a member")
		admin.Choose("Type", "Group")
		admin.Fill("Name", "oidc:"+organization)
		admin.Tick("Admin")
		admin.Confirm("Add")
		Eventually(admin.Text("tbody tr")).Should(MatchRegexp(`oidc:%s\s+Group\s+Admin`, organization))

		SSO.Follow(Policy{Lifetime: time.Hour, Forge: func(claims map[string]any) { claims["groups"] = []string{organization} }})
		t.Visit(StartReplica(localstack.Portal, "--oidc-issuer-url="+SSO.URL, "--ca-file="+SSO.CAFile).URL)
		logIn(t, "lee@example.com")
		t.Shows("h1", organization)
		t.Press("Members")
		t.Press("Add a member")
		t.Fill("Name", "lee@example.com")
		t.Confirm("Add")
		t.Shows("tbody", "lee@example.com You")
	})

	It("takes an organization's own issuer and secret from the module's settings, and says what is wrong with a login", func() {
		tenant, unknown, secrets, t := member(), NewIssuer(), GinkgoT().TempDir(), NewTab()
		_, organization := tenant.Path.Split()
		Expect(os.WriteFile(filepath.Join(secrets, "client-secret."+organization), []byte("sesame\r\n"), 0o600)).To(Succeed())
		Expect(Operator().Modules("set", localstack.Portal, "oidc.issuerURL=http://example.com")).To(FailWith("spec.settings.oidc.issuerURL", "https://HOST"))
		SetFor(localstack.Portal, "oidc.issuerURL="+unknown.URL)
		SetFor(localstack.Portal, `oidc.organizations=[{"name":"`+organization+`","issuerURL":"`+SSO.URL+`"}]`)
		SetFor(localstack.Portal, "oidc.required=true")
		portal := StartReplica(localstack.Portal, "--ca-file="+SSO.CAFile, "--oidc-client-secrets-dir="+secrets).URL
		t.Visit(portal)
		logIn(t, email)
		t.Shows("main", "kcp does not accept logins from "+unknown.URL)
		Eventually(t.Text("label")).Should(Equal("Organization"))
		Expect(Post(http.DefaultClient, portal, "/auth/token", `{"token":"`+tenant.Config.BearerToken+`"}`)).To(BeStatus(http.StatusForbidden, "single sign-on"))

		t.Fill("Organization", organization)
		forging := func(key string, value any) Policy {
			return Policy{Lifetime: time.Hour, Secret: "sesame", Forge: func(claims map[string]any) { claims[key] = value }}
		}
		for _, c := range []struct {
			Policy
			as, problem string
		}{
			{Policy{}, "", "refused: <b>no such user</b>"},
			{Policy{Secret: "rotated"}, email, "invalid_client"},
			{forging("nonce", "another"), email, "start again"},
			{forging("aud", "another"), email, "ID token is not valid"},
		} {
			SSO.Follow(c.Policy)
			logIn(t, c.as)
			t.Shows("[role=alert]", c.problem)
		}
		t.Visit(portal + "/auth/callback?code=planted&state=planted")
		t.Shows("[role=alert]", "did not start in this tab")

		SSO.Follow(forging("name", "Dana"))
		logIn(t, email)
		t.Shows("header", organization, email)
	})
})
