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
)

func revocationsOf(client string) int {
	stored := operator().kubectl("", "get", "configmaps", "--namespace="+token.Namespace, "-o=jsonpath={.items[*].data.client}").Out
	return len(slices.DeleteFunc(strings.Fields(stored), func(other string) bool { return other != client }))
}

var _ = Describe("The lookup service's logins", Label("lookup"), Ordered, ContinueOnFailure, func() {
	const inlineClient = "{client: {password: %s}, roles: [tenant], tenants: ['customer-*']}"
	var (
		name     string
		badToken = refusal(http.StatusUnauthorized, "BadToken", "")
	)
	BeforeAll(needLookup)
	BeforeEach(func() { name = unique("shop") })

	It("gives tokens that work on every replica, and die on logout, with the password and with the client", func() {
		configure("ClientConfig", name, inlineClient, "first-password")
		first, second := logIn(name, "first-password"), logIn(name, "first-password")
		replica := startReplica(localstack.LookupService, "--log-level=debug")
		everywhere := func(o outsider, answer OmegaMatcher) {
			GinkgoHelper()
			for _, url := range []string{o.url, replica.url} {
				Eventually(outsider{url, o.token}.get("/auth/verify")).Should(answer, url)
			}
		}
		everywhere(first, HaveField("Body", ContainSubstring(`"name":"`+name)))

		there := outsider{replica.url, first.token}
		Expect(there.call(http.MethodPost, "/auth/logout", "")).To(haveCode(http.StatusOK))
		Expect(there.get("/auth/verify")()).To(badToken)
		everywhere(first, badToken)
		restart(localstack.LookupService)
		Expect(first.get("/auth/verify")()).To(badToken)
		everywhere(second, haveCode(http.StatusOK))

		By("changing the password, and changing it back")
		configure("ClientConfig", name, inlineClient, "next-password")
		everywhere(second, badToken)
		Eventually(func() int { return revocationsOf(name) }).Should(Equal(2))
		configure("ClientConfig", name, inlineClient, "first-password")
		third := logIn(name, "first-password")
		everywhere(third, haveCode(http.StatusOK))
		everywhere(second, badToken)

		By("making the client anew")
		Expect(operator().kubectl("", "delete", "clientconfig", name, "--namespace=souk-config")).To(haveCode(0))
		everywhere(third, badToken)
		configure("ClientConfig", name, inlineClient, "first-password")
		logIn(name, "first-password")
		Expect(third.get("/auth/verify")()).To(badToken)
		Eventually(replica.Terminate()).Should(gexec.Exit(0))
		Expect(string(replica.Err.Contents())).NotTo(SatisfyAny(ContainSubstring("first-password"), ContainSubstring(third.token)))
	})

	It("ends all of a client's tokens after 1,000 logouts, and forgets logouts that are over", func() {
		// The service sweeps as it starts, and then not for minutes.
		restart(localstack.LookupService)
		configure("ClientConfig", name, inlineClient, "first-password")
		last, beyond, bystander := logIn(name, "first-password"), logIn(name, "first-password"), logIn(name, "first-password")
		admin := operator()
		var group errgroup.Group
		group.SetLimit(10)
		for i := range 999 {
			group.Go(func() error {
				return admin.Create(ctx, &corev1.ConfigMap{
					ObjectMeta: metav1.ObjectMeta{Namespace: token.Namespace, Name: fmt.Sprint(name, "-", i)},
					Data:       map[string]string{"client": name, "issuedBy": "2001-01-01T00:00:00Z", "until": "2001-01-01T01:00:00Z"},
				})
			})
		}
		Expect(group.Wait()).To(Succeed())

		Expect(last.call(http.MethodPost, "/auth/logout", "")).To(haveCode(http.StatusOK))
		Expect(bystander.get("/auth/verify")()).To(haveCode(http.StatusOK))
		Expect(beyond.call(http.MethodPost, "/auth/logout", "")).To(haveCode(http.StatusOK))
		Expect(bystander.get("/auth/verify")()).To(badToken)
		Expect(logIn(name, "first-password").get("/auth/verify")()).To(haveCode(http.StatusOK))

		restart(localstack.LookupService)
		Eventually(func() int { return revocationsOf(name) }).WithPolling(time.Second).Should(Equal(2))
		Expect(bystander.get("/auth/verify")()).To(badToken)
	})

	It("takes a password from a Secret, follows it, and says what is wrong with one", func() {
		for spec, problem := range map[string]string{
			"{client: {password: seven77}, roles: [tenant]}": "at least 8 characters",
			"{client: {}, roles: [tenant]}":                  "either password or passwordSecretRef",
			"{client: {password: long-enough}, roles: []}":   "spec.roles",
			"{client: {password: long-enough}, roles: [ro]}": `"admin", "tenant"`,
		} {
			Expect(operator().applyFile(configFile("ClientConfig", name, spec))).To(failWith(problem))
		}
		configure("ClientConfig", name, "{client: {passwordSecretRef: {name: %s}}, roles: [tenant]}", name)
		Eventually(configNamed[lookup.ClientConfig](name)).Should(beUnready(lookup.ReasonCredentialsUnusable, "there is no Secret "+name))
		configSecret(name, "password", "short\n")
		Eventually(configNamed[lookup.ClientConfig](name)).Should(beUnready(lookup.ReasonCredentialsUnusable, "8 to 1024 characters"))
		Expect(outsider{url: stack.LookupURL()}.attempt(name, "short")).To(haveCode(http.StatusUnauthorized))
		configSecret(name, "password", "from a file, pässword\r\n")
		o := logIn(name, "from a file, pässword")
		configSecret(name, "password", "rotated password")
		Eventually(o.get("/auth/verify")).Should(badToken)

		By("deleting the signing key")
		o = logIn(name, "rotated password")
		Expect(operator().kubectl("", "delete", "secret", "signing-key", "--namespace=souk-lookup")).To(haveCode(0))
		Eventually(o.get("/auth/verify")).Should(badToken)
		Expect(logIn(name, "rotated password").get("/auth/verify")()).To(haveCode(http.StatusOK))

		setFor("lookup", "tokenLifetime=1s")
		brief := outsider{url: startReplica(localstack.LookupService).url}
		brief.token = decode[map[string]any](brief.attempt(name, "rotated password").Body)["access_token"].(string)
		Eventually(brief.get("/auth/verify")).Should(badToken)
	})

	It("limits failed logins, and answers alike for an unknown name", func() {
		configure("ClientConfig", name, inlineClient, "first-password")
		o := logIn(name, "first-password")
		answers := map[string][]string{}
		for _, user := range []string{name, unique("nobody")} {
			Eventually(func() response {
				answer := o.attempt(user, "wrong-password")
				answers[user] = append(answers[user], answer.Body)
				return answer
			}).Should(SatisfyAll(refusal(http.StatusTooManyRequests, "TooManyFailures", ""), HaveField("Header", HaveKey("Retry-After"))))
			Expect([]string{answers[user][0], answers[user][len(answers[user])-1]}).To(Equal([]string{answers[name][0], answers[name][len(answers[name])-1]}))
			Expect(answers[user][:5]).To(HaveEach(ContainSubstring("BadLogin")))
		}
		Expect(o.get("/auth/verify")()).To(haveCode(http.StatusOK))
	})

	It("goes by the client's present roles and tenants, and answers every error in JSON", func() {
		configure("ClientConfig", name, inlineClient, "first-password")
		configure("TenantConfig", "customer-1", "{}")
		configure("TenantConfig", "other", "{}")
		o := logIn(name, "first-password")
		Eventually(o.get("/api/v1/tenants/customer-1/entries")).Should(haveCode(http.StatusOK))
		for path, answer := range map[string]OmegaMatcher{
			"/api/v1/tenants/other/entries":                 refusal(http.StatusForbidden, "WrongTenant", "other"),
			"/api/v1/tenants/unknown/entries":               refusal(http.StatusForbidden, "WrongTenant", "unknown"),
			"/api/v1/tenants/customer-2/entries":            refusal(http.StatusNotFound, "NoSuchTenant", "customer-2"),
			"/api/v1/tenants/customer-1/entries?limit=0":    refusal(http.StatusBadRequest, "BadRequest", "limit: must be a number from 1 to 500"),
			"/api/v1/tenants/customer-1/entries?continue=!": refusal(http.StatusBadRequest, "BadRequest", "continue"),
			"/api/v1/tenants/customer-1/entries?q=sql":      refusal(http.StatusBadRequest, "BadRequest", "there are search"),
			"/api/v1/clusters":                              refusal(http.StatusForbidden, "WrongRole", "admin"),
			"/api/v1/tenants":                               refusal(http.StatusForbidden, "WrongRole", "admin"),
			"/api/v1/clients":                               refusal(http.StatusForbidden, "WrongRole", "admin"),
			"/auth/login":                                   refusal(http.StatusMethodNotAllowed, "MethodNotAllowed", "POST"),
			"/api/v2":                                       refusal(http.StatusNotFound, "NotFound", "/openapi.json"),
		} {
			Expect(o.get(path)()).To(answer, path)
		}
		Expect(outsider{o.url, o.token + "x"}.get("/api/v1/tenants/customer-1/entries")()).To(badToken)
		Expect(o.call(http.MethodPost, "/auth/login", `{"user": "a"}`)).To(refusal(http.StatusBadRequest, "BadRequest", `unknown field "user"`))
		Expect(o.call(http.MethodPost, "/auth/login", strings.Repeat(" ", 70_000))).To(refusal(http.StatusRequestEntityTooLarge, "TooLarge", "64 KiB"))

		configure("ClientConfig", name, "{client: {password: first-password}, roles: [admin], tenants: [other]}")
		Eventually(o.get("/api/v1/clients")).Should(HaveField("Body", SatisfyAll(ContainSubstring(name), Not(ContainSubstring("first-password")))))
		Expect(o.get("/api/v1/tenants/other/entries")()).To(haveCode(http.StatusOK))
		Expect(o.get("/api/v1/tenants/customer-1/entries")()).To(haveCode(http.StatusForbidden))
		Expect(stack.doctor()).To(printing("0 failures", localstack.LookupService+" is ready"))
	})
})
