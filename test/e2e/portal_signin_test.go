package e2e_test

import (
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/go-rod/rod/lib/proto"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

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
