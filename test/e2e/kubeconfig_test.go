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

	. "github.com/souk-project/souk/test/framework"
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
		tenant, proxy := NewTerminalUser(), NewOrigin(forward)
		tenant.Grant(email, `{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}`)
		config := Must(clientcmd.Load(KubeconfigFor(tenant.Config)))
		config.Clusters["kcp"].ProxyURL = proxy.URL
		config.AuthInfos["user"] = &clientcmdapi.AuthInfo{AuthProvider: &clientcmdapi.AuthProviderConfig{Name: "oidc", Config: map[string]string{
			"idp-issuer-url": SSO.URL, "client-id": ClientID,
			"id-token": SSO.Sign(map[string]any{"iss": SSO.URL, "aud": ClientID, "sub": email, "email": email, "exp": time.Now().Add(time.Hour).Unix()}),
		}}}
		file := WriteTemp(Must(clientcmd.Write(*config)))
		souk := func(stdin string, args ...string) Result {
			cmd := Command("souk", append(args, "--kubeconfig="+file)...)
			cmd.Env, cmd.Stdin = append(cmd.Env, Shared.Env()...), strings.NewReader(stdin)
			return Run(cmd)
		}

		Eventually(souk).WithArguments("", "marketplace", "list").Should(Printing("databases.example.com"))
		Expect(souk("kubectl auth whoami; exit\n", "terminal")).To(Printing(email))
		host := func(address string) string { return Must(url.Parse(address)).Host }
		Expect(proxy.Each(func(r *http.Request) string { return r.Host })).To(ContainElements(host(Shared.KCPURL()), host(Shared.MarketplaceURL()), host(Shared.TerminalURL())))
	})
})
