package e2e_test

import (
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// forward is an HTTP proxy.
func forward(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodConnect {
		(&httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) {}}).ServeHTTP(w, r)
		return
	}
	server, err := new(net.Dialer).DialContext(r.Context(), "tcp", r.Host)
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	defer server.Close()
	client, _, _ := http.NewResponseController(w).Hijack()
	defer client.Close()
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}

var _ = Describe("A kubeconfig", Label("core"), func() {
	It("has its auth-provider and its proxy honoured by every connection", func() {
		const email = "ada@example.com"
		tenant, proxy := newTerminalUser(), newOrigin(forward)
		tenant.grant(email, `{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}`)
		config := must(clientcmd.Load(kubeconfigFor(tenant.Config)))
		config.Clusters["kcp"].ProxyURL = proxy.URL
		config.AuthInfos["user"] = &clientcmdapi.AuthInfo{AuthProvider: &clientcmdapi.AuthProviderConfig{Name: "oidc", Config: map[string]string{
			"idp-issuer-url": sso.URL, "client-id": clientID,
			"id-token": sso.sign(map[string]any{"iss": sso.URL, "aud": clientID, "sub": email, "email": email, "exp": time.Now().Add(time.Hour).Unix()}),
		}}}
		file := writeTemp(must(clientcmd.Write(*config)))
		souk := func(stdin string, args ...string) result {
			cmd := command("souk", append(args, "--kubeconfig="+file)...)
			cmd.Env, cmd.Stdin = append(cmd.Env, stack.Env()...), strings.NewReader(stdin)
			return run(cmd)
		}

		Eventually(souk).WithArguments("", "marketplace", "list").Should(printing("databases.example.com"))
		Expect(souk("kubectl auth whoami; exit\n", "terminal")).To(printing(email))
		host := func(address string) string { return must(url.Parse(address)).Host }
		Expect(proxy.each(func(r *http.Request) string { return r.Host })).To(ContainElements(host(stack.KCPURL()), host(stack.MarketplaceURL()), host(stack.TerminalURL())))
	})
})
