package e2e_test

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"strings"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/localstack"
)

var _ = Describe("The portal's server", Label("portal"), Ordered, ContinueOnFailure, func() {
	var (
		portal *replica
		user   *http.Client
		key    string
		acme   = "/api/kcp" + localstack.Acme.RequestPath()
	)
	login := func() string {
		return `{"token":"` + stack.Config(localstack.AcmeAdmin, localstack.Acme).BearerToken + `"}`
	}
	BeforeAll(needPortal)
	BeforeEach(func() {
		// Even with the admin's kubeconfig, it acts only as its users.
		portal, user = startReplica(localstack.Portal, "--kubeconfig="+stack.Path("kubeconfig")), &http.Client{Jar: must(cookiejar.New(nil))}
		key = decode[map[string]string](post(user, portal.url, "/auth/token", login()).Body)["key"]
	})
	watchAt := func(path, origin, key string) (*websocket.Conn, error) {
		socket, _, err := websocket.Dial(ctx, portal.url+"/api/watch", &websocket.DialOptions{HTTPClient: user, HTTPHeader: http.Header{"Origin": {origin}}})
		if err == nil {
			DeferCleanup(func() { _ = socket.CloseNow() })
			Expect(wsjson.Write(ctx, socket, map[string]string{"key": key, "path": path})).To(Succeed())
			_, _, err = socket.Read(ctx)
		}
		if err != nil {
			return nil, err
		}
		return socket, nil
	}
	watch := func(origin, key string) (*websocket.Conn, error) {
		return watchAt(acme+"/api/v1/configmaps?watch=true&labelSelector=none", origin, key)
	}

	It("has no authority of its own, and passes on no header that would lend any", func() {
		own := must(clientcmd.BuildConfigFromFlags("", install.KubeconfigPath(stack.KubeconfigDir(), localstack.Portal)))
		Expect(own).To(SatisfyAll(HaveField("BearerToken", ""), HaveField("CertData", BeEmpty()), HaveField("CAData", Not(BeEmpty()))))
		Expect(get(http.DefaultClient, portal.url+acme+"/apis", "Authorization: Bearer "+stack.root.Config.BearerToken)()).To(beStatus(http.StatusUnauthorized, "sign in"))
		Expect(get(user, portal.url+"/api/kcp"+localstack.Globex.RequestPath()+"/apis", "X-Souk-Key: "+key)()).To(haveCode(http.StatusForbidden))
		Expect(post(user, portal.url, acme+"/apis/authentication.k8s.io/v1/selfsubjectreviews", "{}", "X-Souk-Key: "+key, "Impersonate-User: other").Body).
			To(ContainSubstring(`"username":"acme-admin"`))
		Expect(get(user, portal.url+"/api/kcp/clusters/%2e%2e/services", "X-Souk-Key: "+key)()).To(haveCode(http.StatusNotFound))
		Expect(post(user, portal.url, "/api/session/token", `{"origin":"https://example.com"}`, "X-Souk-Key: "+key)).To(beStatus(http.StatusForbidden, "has not allowed"))
	})

	It("refuses a request without the key, from another site, or without TLS", func() {
		create := acme + "/api/v1/namespaces?dryRun=All"
		const namespace = `{"metadata":{"name":"forged"}}`
		Expect(post(user, portal.url, create, namespace, "X-Souk-Key: "+key)).To(haveCode(http.StatusCreated))
		Expect(post(user, portal.url, create, namespace)).To(haveCode(http.StatusUnauthorized))
		for _, header := range []string{"Origin: http://127.0.0.1:1", "Sec-Fetch-Site: same-site"} {
			Expect(post(user, portal.url, create, namespace, "X-Souk-Key: "+key, header)).To(beStatus(http.StatusForbidden, "another site"))
			Expect(post(user, portal.url, "/auth/token", login(), header)).To(beStatus(http.StatusForbidden, "another site"))
		}
		Expect(watch("http://127.0.0.1:1", key)).Error().To(MatchError(ContainSubstring("403")))
		Expect(watch(portal.url, "wrong")).Error().To(MatchError(ContainSubstring("4401")))

		Expect(post(user, portal.url, "/auth/token", login(), "Host: portal.example", "Origin: http://portal.example")).To(beStatus(http.StatusForbidden, "https"))
		Expect(post(user, portal.url, "/auth/token", login(), "Host: portal.example", "Origin: https://portal.example").Header.Get("Set-Cookie")).To(ContainSubstring("Secure"))
	})

	It("ends the watches of a member who loses the right to them", func() {
		tenant := newTenant()
		tenant.grant(localstack.GlobexAdmin, "{apiGroups: [''], resources: [configmaps], verbs: [watch]}")
		member := tenant.as(localstack.GlobexAdmin)
		Eventually(func() string { return member.kubectl("", "auth", "can-i", "watch", "configmaps").Out }).Should(HavePrefix("yes"))
		key = decode[map[string]string](post(user, portal.url, "/auth/token", `{"token":"`+member.Config.BearerToken+`"}`).Body)["key"]
		path := "/api/kcp" + tenant.Path.RequestPath() + "/api/v1/configmaps?watch=true"
		socket := must(watchAt(path+"&labelSelector=none", portal.url, key))
		// A plain request is buffered, so this one needs more than the buffer holds.
		tenant.apply("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: large}, data: {a: %s}}", strings.Repeat("x", 100_000))
		req := must(http.NewRequestWithContext(ctx, http.MethodGet, portal.url+path, http.NoBody))
		req.Header.Set("X-Souk-Key", key)
		plain := must(user.Do(req))
		DeferCleanup(plain.Body.Close)
		Expect(plain.StatusCode).To(Equal(http.StatusOK))

		tenant.grant(localstack.GlobexAdmin, "")
		ended := make(chan struct{})
		go func() {
			defer close(ended)
			_, _ = io.Copy(io.Discard, plain.Body)
		}()
		Eventually(ended).Should(BeClosed())
		_, _, err := socket.Read(ctx)
		Expect(err).To(MatchError(SatisfyAll(ContainSubstring("4403"), ContainSubstring("may no longer watch configmaps"))))
	})

	It("ends a session's watches when it signs out, and stops cleanly with others open", func() {
		key = decode[map[string]string](post(user, portal.url, "/auth/token", login(), "X-Souk-Key: "+key).Body)["key"]
		socket := must(watch(portal.url, key))
		Eventually(metric).WithArguments(portal.metricsURL, "souk_portal_s").Should(BeEquivalentTo(2), "a socket, and only the later session")
		Expect(request(user, http.MethodDelete, portal.url+"/api/session", "X-Souk-Key: "+key)()).To(haveCode(http.StatusOK))
		_, _, err := socket.Read(ctx)
		Expect(websocket.CloseStatus(err)).To(BeEquivalentTo(4401))
		Eventually(metric).WithArguments(portal.metricsURL, "souk_portal_s").Should(BeZero())

		must(watch(portal.url, decode[map[string]string](post(user, portal.url, "/auth/token", login()).Body)["key"]))
		Eventually(portal.Terminate()).Should(gexec.Exit(0))
	})
})
