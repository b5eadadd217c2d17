package e2e_test

import (
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"regexp"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	"github.com/souk-project/souk/internal/localstack"
	. "github.com/souk-project/souk/test/framework"
)

var _ = Describe("souk login", Label("core"), func() {
	var (
		tenant                    *Workspace
		organization, email, home string
	)
	BeforeEach(func() {
		tenant, email, home = NewTenant(), Unique("kim")+"@example.com", GinkgoT().TempDir()
		_, organization = tenant.Path.Split()
		Must(localstack.EnsureOwned(Ctx, Shared.Root, tenant.Path, localstack.TenantType, email))
	})
	command := func(binary string, args ...string) *exec.Cmd {
		cmd := Command(binary, args...)
		cmd.Env = append(cmd.Env, "HOME="+home)
		return cmd
	}
	login := func() *exec.Cmd {
		trusted := WriteTemp([]byte(ReadFile(SSO.CAFile) + ReadFile(Shared.Root.Config.CAFile)))
		return command("souk", "login", Shared.MarketplaceURL(), "--organization", organization, "--no-browser", "--certificate-authority", trusted)
	}
	published := func() (Response, error) {
		return Get(Anonymous(), Shared.MarketplaceURL()+"/login-config?organization="+organization)()
	}

	It("gives a kubeconfig that holds no token, renews that, and revokes it", func() {
		Expect(Run(login())).To(FailWith("identity provider"))
		Configure("LoginConfig", organization, "{issuerURL: %q, clientID: %s}", SSO.URL, ClientID)
		Eventually(published).Should(HaveField("Body", ContainSubstring(SSO.URL)))

		// Each use then renews the token.
		SSO.Follow(Policy{Lifetime: 25 * time.Second})
		session := Start(login())
		Eventually(session.Err).Should(gbytes.Say(`To sign in, open \S+\n`))
		page := regexp.MustCompile(`open (\S+)`).FindSubmatch(session.Err.Contents())[1]
		Expect(Must(http.PostForm(string(page), url.Values{"email": {email}})).Body.Close()).To(Succeed())
		Eventually(session).Should(gexec.Exit(0))
		Expect(session.Out).To(gbytes.Say("Signed in as " + email))
		Expect(ReadFile(filepath.Join(home, ".kube/config"))).NotTo(ContainSubstring("eyJhbGci"))

		whoami := func() Result { return Run(command("kubectl", "auth", "whoami")) }
		refreshed := SSO.Refreshed()
		Expect(whoami()).To(Printing(email))
		Expect(Run(command("souk", "marketplace", "list"))).To(Printing("databases.example.com"))
		Expect(SSO.Refreshed()).To(BeNumerically(">=", refreshed+2))

		By("keeping a new refresh token that comes without an ID token")
		token := []string{"login", "token", "--issuer-url", SSO.URL, "--client-id", ClientID, "--certificate-authority", SSO.CAFile}
		SSO.Follow(Policy{Sparing: true})
		Run(command("souk", token...))
		SSO.Follow(Policy{Lifetime: time.Hour})
		refreshed = SSO.Refreshed()
		Expect(whoami()).To(Printing(email))
		Expect(SSO.Refreshed()).To(Equal(refreshed + 1))

		Expect(SSO.Grants(email)).To(Equal(1))
		Expect(Run(command("souk", "login", "token", "--forget"))).To(HaveCode(0))
		Expect(SSO.Grants(email)).To(BeZero())
		Expect(whoami()).To(FailWith("souk login"))
	})
})
