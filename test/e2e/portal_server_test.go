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
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/localstack"
	. "github.com/souk-project/souk/test/framework"
)

var _ = Describe("The portal's server", Label("portal"), Ordered, ContinueOnFailure, func() {
	var (
		portal *Replica
		user   *http.Client
		key    string
		acme   = "/api/kcp" + localstack.Acme.RequestPath()
	)
	login := func() string {
		return `{"token":"` + Shared.Config(localstack.AcmeAdmin, localstack.Acme).BearerToken + `"}`
	}
	BeforeAll(NeedPortal)
	BeforeEach(func() {
		portal, user = StartReplica(localstack.Portal), &http.Client{Jar: Must(cookiejar.New(nil))}
		key = Decode[map[string]string](Post(user, portal.URL, "/auth/token", login()).Body)["key"]
	})
	watchAt := func(path, origin, key string) (*websocket.Conn, error) {
		socket, _, err := websocket.Dial(Ctx, portal.URL+"/api/watch", &websocket.DialOptions{HTTPClient: user, HTTPHeader: http.Header{"Origin": {origin}}})
		if err == nil {
			DeferCleanup(func() { _ = socket.CloseNow() })
			Expect(wsjson.Write(Ctx, socket, map[string]string{"key": key, "path": path})).To(Succeed())
			_, _, err = socket.Read(Ctx)
		}
		if err != nil {
			return nil, err
		}
		return socket, nil
	}
	end := func(socket *websocket.Conn) (err error) {
		for err == nil {
			_, _, err = socket.Read(Ctx)
		}
		return err
	}
	watch := func(origin, key string) (*websocket.Conn, error) {
		return watchAt(acme+"/api/v1/configmaps?watch=true&labelSelector=none", origin, key)
	}

	It("has no authority in a tenant's workspace, and passes on no header that would lend any", func() {
		own := Must(clientcmd.BuildConfigFromFlags("", install.KubeconfigPath(Shared.KubeconfigDir(), localstack.Portal)))
		asPortal := Must(rest.HTTPClientFor(own))
		Expect(Get(asPortal, own.Host+"/api/v1/namespaces/souk-portal/secrets")()).To(HaveCode(http.StatusOK))
		for _, url := range []string{own.Host + "/api/v1/secrets", Shared.KCPURL() + localstack.Acme.RequestPath() + "/api/v1/configmaps"} {
			Expect(Get(asPortal, url)()).To(HaveCode(http.StatusForbidden), url)
		}
		Expect(Get(http.DefaultClient, portal.URL+acme+"/apis", "Authorization: Bearer "+Shared.Root.Config.BearerToken)()).To(BeStatus(http.StatusUnauthorized, "sign in"))
		Expect(Get(user, portal.URL+"/api/kcp"+localstack.Globex.RequestPath()+"/apis", "X-Souk-Key: "+key)()).To(HaveCode(http.StatusForbidden))
		Expect(Post(user, portal.URL, acme+"/apis/authentication.k8s.io/v1/selfsubjectreviews", "{}", "X-Souk-Key: "+key, "Impersonate-User: other").Body).
			To(ContainSubstring(`"username":"acme-admin"`))
		Expect(Get(user, portal.URL+"/api/kcp/clusters/%2e%2e/services", "X-Souk-Key: "+key)()).To(HaveCode(http.StatusNotFound))
		Expect(Post(user, portal.URL, "/api/session/token", `{"origin":"https://example.com"}`, "X-Souk-Key: "+key)).To(BeStatus(http.StatusForbidden, "has not allowed"))
	})

	It("refuses a request without the key, from another site, or without TLS", func() {
		create := acme + "/api/v1/namespaces?dryRun=All"
		const namespace = `{"metadata":{"name":"forged"}}`
		Expect(Post(user, portal.URL, create, namespace, "X-Souk-Key: "+key)).To(HaveCode(http.StatusCreated))
		Expect(Post(user, portal.URL, create, namespace)).To(HaveCode(http.StatusUnauthorized))
		for _, header := range []string{"Origin: http://127.0.0.1:1", "Sec-Fetch-Site: same-site"} {
			Expect(Post(user, portal.URL, create, namespace, "X-Souk-Key: "+key, header)).To(BeStatus(http.StatusForbidden, "another site"))
			Expect(Post(user, portal.URL, "/auth/token", login(), header)).To(BeStatus(http.StatusForbidden, "another site"))
		}
		Expect(watch("http://127.0.0.1:1", key)).Error().To(MatchError(ContainSubstring("403")))
		Expect(watch(portal.URL, "wrong")).Error().To(MatchError(ContainSubstring("4401")))

		Expect(Post(user, portal.URL, "/auth/token", login(), "Host: portal.example", "Origin: http://portal.example")).To(BeStatus(http.StatusForbidden, "https"))
		Expect(Post(user, portal.URL, "/auth/token", login(), "Host: portal.example", "Origin: https://portal.example").Header.Get("Set-Cookie")).To(ContainSubstring("Secure"))
	})

	It("ends the watches of a member who loses the right to them", func() {
		tenant := NewTenant()
		tenant.Grant(localstack.GlobexAdmin, "{apiGroups: [''], resources: [configmaps], verbs: [watch]}")
		member := tenant.AsUser(localstack.GlobexAdmin)
		Eventually(func() string { return member.Kubectl("", "auth", "can-i", "watch", "configmaps").Out }).Should(HavePrefix("yes"))
		key = Decode[map[string]string](Post(user, portal.URL, "/auth/token", `{"token":"`+member.Config.BearerToken+`"}`).Body)["key"]
		path := "/api/kcp" + tenant.Path.RequestPath() + "/api/v1/configmaps?watch=true"
		socket := Must(watchAt(path+"&labelSelector=none", portal.URL, key))
		// A plain request is buffered, so this one needs more than the buffer holds.
		tenant.ApplyYAML("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: large}, data: {a: %s}}", strings.Repeat("x", 100_000))
		req := Must(http.NewRequestWithContext(Ctx, http.MethodGet, portal.URL+path, http.NoBody))
		req.Header.Set("X-Souk-Key", key)
		plain := Must(user.Do(req))
		DeferCleanup(plain.Body.Close)
		Expect(plain.StatusCode).To(Equal(http.StatusOK))

		tenant.Grant(localstack.GlobexAdmin, "")
		ended := make(chan struct{})
		go func() {
			defer close(ended)
			_, _ = io.Copy(io.Discard, plain.Body)
		}()
		Eventually(ended).Should(BeClosed())
		Expect(end(socket)).To(MatchError(SatisfyAll(ContainSubstring("4403"), ContainSubstring("may no longer watch configmaps"))))
	})

	It("ends a session's watches when it signs out, and stops cleanly with others open", func() {
		sessions := Metric(portal.MetricsURL, "souk_portal_sessions")
		earlier := key
		key = Decode[map[string]string](Post(user, portal.URL, "/auth/token", login(), "X-Souk-Key: "+key).Body)["key"]
		socket := Must(watch(portal.URL, key))
		Eventually(Metric).WithArguments(portal.MetricsURL, "souk_portal_sockets").Should(BeEquivalentTo(1))
		Expect(Get(user, portal.URL+"/api/session", "X-Souk-Key: "+earlier)()).To(HaveCode(http.StatusUnauthorized))
		Expect(Request(user, http.MethodDelete, portal.URL+"/api/session", "X-Souk-Key: "+key)()).To(HaveCode(http.StatusOK))
		Expect(websocket.CloseStatus(end(socket))).To(BeEquivalentTo(4401))
		Eventually(Metric).WithArguments(portal.MetricsURL, "souk_portal_sockets").Should(BeZero())
		Eventually(Metric).WithArguments(portal.MetricsURL, "souk_portal_sessions").Should(BeNumerically("<", sessions))

		Must(watch(portal.URL, Decode[map[string]string](Post(user, portal.URL, "/auth/token", login()).Body)["key"]))
		Eventually(portal.Terminate()).Should(gexec.Exit(0))
	})
})
