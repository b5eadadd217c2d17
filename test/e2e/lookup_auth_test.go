package e2e_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	"github.com/souk-project/souk/internal/localstack"
	"github.com/souk-project/souk/internal/lookup/token"
	. "github.com/souk-project/souk/test/framework"
)

func revocationsOf(client string) int {
	stored := Operator().Kubectl("", "get", "configmaps", "--namespace="+token.Namespace, "-o=jsonpath={.items[*].data.client}").Out
	return len(slices.DeleteFunc(strings.Fields(stored), func(other string) bool { return other != client }))
}

var _ = Describe("The lookup service's logins", Label("lookup"), Ordered, ContinueOnFailure, func() {
	const inlineClient = "{client: {password: %s}, roles: [tenant], tenants: ['customer-*']}"
	var (
		name     string
		badToken = Refusal(http.StatusUnauthorized, "BadToken", "")
	)
	BeforeAll(NeedLookup)
	BeforeEach(func() { name = Unique("shop") })

	It("gives tokens that work on every replica, and die on logout, with the password and with the client", func() {
		Configure("ClientConfig", name, inlineClient, "first-password")
		first, second := LogIn(name, "first-password"), LogIn(name, "first-password")
		replica := StartReplica(localstack.LookupService, "--log-level=debug")
		everywhere := func(o Outsider, answer OmegaMatcher) {
			GinkgoHelper()
			for _, url := range []string{o.URL, replica.URL} {
				Eventually(Outsider{URL: url, Token: o.Token}.Get("/auth/verify")).Should(answer, url)
			}
		}
		everywhere(first, HaveField("Body", ContainSubstring(`"name":"`+name)))

		there := Outsider{URL: replica.URL, Token: first.Token}
		Expect(there.Call(http.MethodPost, "/auth/logout", "")).To(HaveCode(http.StatusOK))
		Expect(there.Get("/auth/verify")()).To(badToken)
		everywhere(first, badToken)
		Restart(localstack.LookupService)
		Expect(first.Get("/auth/verify")()).To(badToken)
		everywhere(second, HaveCode(http.StatusOK))

		By("changing the password, and changing it back")
		Configure("ClientConfig", name, inlineClient, "next-password")
		everywhere(second, badToken)
		Eventually(func() int { return revocationsOf(name) }).Should(Equal(2))
		Configure("ClientConfig", name, inlineClient, "first-password")
		// The replica may be the one that has written the status. A password that is repeated counts as one guess.
		logIn := func() Outsider {
			Eventually(Outsider{URL: Shared.LookupURL()}.Attempt).WithArguments(name, "first-password").Should(HaveCode(http.StatusOK))
			return LogIn(name, "first-password")
		}
		third := logIn()
		everywhere(third, HaveCode(http.StatusOK))
		everywhere(second, badToken)

		By("making the client anew")
		Expect(Operator().Kubectl("", "delete", "clientconfig", name, "--namespace=souk-config")).To(HaveCode(0))
		everywhere(third, badToken)
		Configure("ClientConfig", name, inlineClient, "first-password")
		logIn()
		Expect(third.Get("/auth/verify")()).To(badToken)
		Eventually(replica.Terminate()).Should(gexec.Exit(0))
		Expect(string(replica.Err.Contents())).NotTo(SatisfyAny(ContainSubstring("first-password"), ContainSubstring(third.Token)))
	})

	It("ends all of a client's tokens after 1,000 logouts, and forgets logouts that are over", func() {
		// The service sweeps as it starts, and then not for minutes.
		Restart(localstack.LookupService)
		Configure("ClientConfig", name, inlineClient, "first-password")
		last, beyond, bystander := LogIn(name, "first-password"), LogIn(name, "first-password"), LogIn(name, "first-password")
		admin := Operator()
		var group errgroup.Group
		group.SetLimit(10)
		for i := range 999 {
			group.Go(func() error {
				return admin.Create(Ctx, &corev1.ConfigMap{
					ObjectMeta: metav1.ObjectMeta{Namespace: token.Namespace, Name: fmt.Sprint(name, "-", i)},
					Data:       map[string]string{"client": name, "issuedBy": "2001-01-01T00:00:00Z", "until": "2001-01-01T01:00:00Z"},
				})
			})
		}
		Expect(group.Wait()).To(Succeed())

		Expect(last.Call(http.MethodPost, "/auth/logout", "")).To(HaveCode(http.StatusOK))
		Expect(bystander.Get("/auth/verify")()).To(HaveCode(http.StatusOK))
		Expect(beyond.Call(http.MethodPost, "/auth/logout", "")).To(HaveCode(http.StatusOK))
		Expect(bystander.Get("/auth/verify")()).To(badToken)
		Expect(LogIn(name, "first-password").Get("/auth/verify")()).To(HaveCode(http.StatusOK))

		Restart(localstack.LookupService)
		Eventually(func() int { return revocationsOf(name) }).WithPolling(time.Second).Should(Equal(2))
		Expect(bystander.Get("/auth/verify")()).To(badToken)
	})

	It("takes a password from a Secret, follows it, and says what is wrong with one", func() {
		for spec, problem := range map[string]string{
			"{client: {password: seven77}, roles: [tenant]}": "at least 8 characters",
			"{client: {}, roles: [tenant]}":                  "either password or passwordSecretRef",
			"{client: {password: long-enough}, roles: []}":   "spec.roles",
			"{client: {password: long-enough}, roles: [ro]}": `"admin", "tenant"`,
		} {
			Expect(Operator().ApplyFile(ConfigFile("ClientConfig", name, spec))).To(FailWith(problem))
		}
		Configure("ClientConfig", name, "{client: {passwordSecretRef: {name: %s}}, roles: [tenant]}", name)
		Eventually(ConfigNamed[lookup.ClientConfig](name)).Should(BeUnready(lookup.ReasonCredentialsUnusable, "there is no Secret "+name))
		ConfigSecret(name, "password", "short\n")
		Eventually(ConfigNamed[lookup.ClientConfig](name)).Should(BeUnready(lookup.ReasonCredentialsUnusable, "8 to 1024 characters"))
		Expect(Outsider{URL: Shared.LookupURL()}.Attempt(name, "short")).To(HaveCode(http.StatusUnauthorized))
		ConfigSecret(name, "password", "from a file, pässword\r\n")
		o := LogIn(name, "from a file, pässword")
		ConfigSecret(name, "password", "rotated password")
		Eventually(o.Get("/auth/verify")).Should(badToken)

		By("deleting the signing key")
		o = LogIn(name, "rotated password")
		Expect(Operator().Kubectl("", "delete", "secret", "signing-key", "--namespace=souk-lookup")).To(HaveCode(0))
		Eventually(o.Get("/auth/verify")).Should(badToken)
		Expect(LogIn(name, "rotated password").Get("/auth/verify")()).To(HaveCode(http.StatusOK))

		SetFor("lookup", "tokenLifetime=1s")
		brief := Outsider{URL: StartReplica(localstack.LookupService).URL}
		brief.Token = Decode[map[string]any](brief.Attempt(name, "rotated password").Body)["access_token"].(string)
		Eventually(brief.Get("/auth/verify")).Should(badToken)
	})

	It("limits failed logins, and answers alike for an unknown name", func() {
		Configure("ClientConfig", name, inlineClient, "first-password")
		o := LogIn(name, "first-password")
		answers := map[string][]string{}
		for _, user := range []string{name, Unique("nobody")} {
			Eventually(func() Response {
				answer := o.Attempt(user, "wrong-password")
				answers[user] = append(answers[user], answer.Body)
				return answer
			}).Should(SatisfyAll(Refusal(http.StatusTooManyRequests, "TooManyFailures", ""), HaveField("Header", HaveKey("Retry-After"))))
			Expect([]string{answers[user][0], answers[user][len(answers[user])-1]}).To(Equal([]string{answers[name][0], answers[name][len(answers[name])-1]}))
			Expect(answers[user][:5]).To(HaveEach(ContainSubstring("BadLogin")))
		}
		By("letting the client in from the same address, as behind an ingress")
		Expect(o.Attempt(name, "first-password")).To(HaveCode(http.StatusOK))
		Expect(o.Get("/auth/verify")()).To(HaveCode(http.StatusOK))
	})

	It("goes by the client's present roles and tenants, and answers every error in JSON", func() {
		Configure("ClientConfig", name, inlineClient, "first-password")
		Configure("TenantConfig", "customer-1", "{}")
		Configure("TenantConfig", "other", "{}")
		o := LogIn(name, "first-password")
		Eventually(o.Get("/api/v1/tenants/customer-1/entries")).Should(HaveCode(http.StatusOK))
		for path, answer := range map[string]OmegaMatcher{
			"/api/v1/tenants/other/entries":                 Refusal(http.StatusForbidden, "WrongTenant", "other"),
			"/api/v1/tenants/unknown/entries":               Refusal(http.StatusForbidden, "WrongTenant", "unknown"),
			"/api/v1/tenants/customer-2/entries":            Refusal(http.StatusNotFound, "NoSuchTenant", "customer-2"),
			"/api/v1/tenants/customer-1/entries?limit=0":    Refusal(http.StatusBadRequest, "BadRequest", "limit: must be a number from 1 to 500"),
			"/api/v1/tenants/customer-1/entries?continue=!": Refusal(http.StatusBadRequest, "BadRequest", "continue"),
			"/api/v1/tenants/customer-1/entries?q=sql":      Refusal(http.StatusBadRequest, "BadRequest", "there are search"),
			"/api/v1/clusters":                              Refusal(http.StatusForbidden, "WrongRole", "admin"),
			"/api/v1/tenants":                               Refusal(http.StatusForbidden, "WrongRole", "admin"),
			"/api/v1/clients":                               Refusal(http.StatusForbidden, "WrongRole", "admin"),
			"/auth/login":                                   Refusal(http.StatusMethodNotAllowed, "MethodNotAllowed", "POST"),
			"/api/v2":                                       Refusal(http.StatusNotFound, "NotFound", "/openapi.json"),
		} {
			Expect(o.Get(path)()).To(answer, path)
		}
		Expect(Outsider{URL: o.URL, Token: o.Token + "x"}.Get("/api/v1/tenants/customer-1/entries")()).To(badToken)
		Expect(o.Call(http.MethodPost, "/auth/login", `{"user": "a"}`)).To(Refusal(http.StatusBadRequest, "BadRequest", `unknown field "user"`))
		Expect(o.Call(http.MethodPost, "/auth/login", strings.Repeat(" ", 70_000))).To(Refusal(http.StatusRequestEntityTooLarge, "TooLarge", "64 KiB"))

		Configure("ClientConfig", name, "{client: {password: first-password}, roles: [admin], tenants: [other]}")
		Eventually(o.Get("/api/v1/clients")).Should(HaveField("Body", SatisfyAll(ContainSubstring(name), Not(ContainSubstring("first-password")))))
		Expect(o.Get("/api/v1/tenants/other/entries")()).To(HaveCode(http.StatusOK))
		Expect(o.Get("/api/v1/tenants/customer-1/entries")()).To(HaveCode(http.StatusForbidden))
		Expect(Shared.Doctor()).To(Printing("0 failures", localstack.LookupService+" is ready"))
	})
})
