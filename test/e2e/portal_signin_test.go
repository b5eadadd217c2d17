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
)

var _ = Describe("Signing in to the portal", Label("portal"), Ordered, ContinueOnFailure, func() {
	const email = "dana@example.com"
	BeforeAll(needBrowser)
	member := func() *workspace {
		w := newTenant()
		must(localstack.EnsureOwned(ctx, stack.root, w.Path, localstack.TenantType, email))
		return w
	}
	logIn := func(t *tab, as string) {
		GinkgoHelper()
		t.press("Continue with single sign-on")
		t.fill("Email", as)
		t.press("Log in")
	}

	It("works once for each link, and keeps the token out of the browser", func() {
		link := must(stack.SignInLinks(ctx))[0]
		t, late := newTab(), newTab()
		t.visit(link.URL)
		t.shows(".card", "PostgreSQL databases")
		t.shows("header", "acme-admin")
		Expect(must(t.Info()).URL).To(Equal(stack.PortalURL() + "/workspaces/root:orgs:acme#/marketplace"))
		token := stack.Config(link.User, localstack.Acme).BearerToken
		Expect(t.eval(`() => JSON.stringify([document.cookie, localStorage, sessionStorage, document.body.outerHTML])`)()).NotTo(ContainSubstring(token))
		Expect(t.Cookies([]string{stack.PortalURL()})).To(ConsistOf(SatisfyAll(
			HaveField("HTTPOnly", true), HaveField("SameSite", proto.NetworkCookieSameSiteStrict), HaveField("Value", Not(ContainSubstring(token))))))

		late.visit(link.URL)
		late.shows("main", "Sign in", "already used")
		Expect(must(late.Info()).Title).To(Equal("Sign in"))
		late.fill("Token", "wrong")
		late.press("Sign in")
		late.shows("main", "kcp does not accept this token")
		late.isAccessible()

		By("finding the workspace of a user who names none")
		late.fill("Token", " Bearer "+stack.Config(localstack.GlobexAdmin, localstack.Globex).BearerToken)
		late.press("Sign in")
		late.shows(".switcher", "globex")
		late.press("Sign out")
		late.shows("h1", "Sign in")
	})

	It("goes by OIDC to the page that was asked for, renews the token of pages and terminal, and ends when the issuer says so", func() {
		tenant, t := member(), newTab()
		tenant.install(terminal.ExportName)
		sso.follow(policy{lifetime: 14 * time.Second})
		portal := startReplica(localstack.Portal, "--oidc-issuer-url="+sso.URL, "--ca-file="+sso.CAFile)
		t.visit(portal.url + "/workspaces/" + tenant.Path.String() + "#/members")
		t.focus("Continue with single sign-on")
		t.isAccessible()
		logIn(t, email)
		t.shows("tbody", email+" You")
		t.press("Terminal")
		t.runs("kubectl auth whoami", email)

		// By the third renewal, the token that the shell started with is over.
		Eventually(sso.refreshed).Should(BeNumerically(">=", sso.refreshed()+3))
		t.runs("kubectl get namespace default -o name", "namespace/default")
		t.press("Marketplace")
		t.shows(".card", "PostgreSQL")

		sso.follow(policy{revoked: true})
		t.shows("main", "Your session has ended")
		Expect(string(portal.Err.Contents())).To(SatisfyAll(ContainSubstring(email), Not(ContainSubstring("eyJ"))))
	})

	It("takes an organization's own issuer and secret from the module's settings, and says what is wrong with a login", func() {
		tenant, unknown, secrets, t := member(), newIssuer(), GinkgoT().TempDir(), newTab()
		_, organization := tenant.Path.Split()
		Expect(os.WriteFile(filepath.Join(secrets, "client-secret."+organization), []byte("sesame\r\n"), 0o600)).To(Succeed())
		Expect(operator().modules("set", localstack.Portal, "oidc.issuerURL=http://example.com")).To(failWith("spec.settings.oidc.issuerURL", "https://HOST"))
		setFor(localstack.Portal, "oidc.issuerURL="+unknown.URL)
		setFor(localstack.Portal, `oidc.organizations=[{"name":"`+organization+`","issuerURL":"`+sso.URL+`"}]`)
		setFor(localstack.Portal, "oidc.required=true")
		portal := startReplica(localstack.Portal, "--ca-file="+sso.CAFile, "--oidc-client-secrets-dir="+secrets).url
		t.visit(portal)
		logIn(t, email)
		t.shows("main", "kcp does not accept logins from "+unknown.URL)
		Eventually(t.text("label")).Should(Equal("Organization"))
		Expect(post(http.DefaultClient, portal, "/auth/token", `{"token":"`+tenant.Config.BearerToken+`"}`)).To(beStatus(http.StatusForbidden, "single sign-on"))

		t.fill("Organization", organization)
		forging := func(key string, value any) policy {
			return policy{lifetime: time.Hour, secret: "sesame", forge: func(claims map[string]any) { claims[key] = value }}
		}
		for _, c := range []struct {
			policy
			as, problem string
		}{
			{policy{}, "", "refused: <b>no such user</b>"},
			{policy{secret: "rotated"}, email, "invalid_client"},
			{forging("nonce", "another"), email, "start again"},
			{forging("aud", "another"), email, "ID token is not valid"},
		} {
			sso.follow(c.policy)
			logIn(t, c.as)
			t.shows("[role=alert]", c.problem)
		}
		t.visit(portal + "/auth/callback?code=planted&state=planted")
		t.shows("[role=alert]", "did not start in this tab")

		sso.follow(forging("name", "Dana"))
		logIn(t, email)
		t.shows("header", organization, email)
	})
})
