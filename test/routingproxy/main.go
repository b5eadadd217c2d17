// Command routingproxy stands in for the front-proxy of kcp v0.32 before one shard of kcp v0.26, whose own takes no patterns in its mappings.
// It lets the specs of the route run there too. It knows users by their client certificates, and passes tokens on.
package main

import (
	"crypto/tls"
	"encoding/json"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"k8s.io/client-go/util/cert"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	flags := pflag.NewFlagSet("routingproxy", pflag.ExitOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flag := func(name string) *string { return flags.String(name, "", "As kcp-front-proxy's.") }
	address, port, certFile, keyFile := flag("bind-address"), flag("secure-port"), flag("tls-cert-file"), flag("tls-private-key-file")
	mappingFile, usersCA := flag("mapping-file"), flag("client-ca-file")
	_ = flags.Parse(os.Args[1:])

	var mappings []map[string]string
	if err := json.Unmarshal(must(os.ReadFile(*mappingFile)), &mappings); err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/readyz", func(http.ResponseWriter, *http.Request) {})
	for _, m := range mappings {
		backend, pattern := must(url.Parse(m["backend"])), strings.TrimSuffix(m["path"], "/")
		proxy := &httputil.ReverseProxy{
			Transport: must(rest.TransportFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{CAFile: m["backend_server_ca"], CertFile: m["proxy_client_cert"], KeyFile: m["proxy_client_key"]}})),
			Rewrite: func(r *httputil.ProxyRequest) {
				r.SetURL(backend)
				for _, chain := range r.In.TLS.VerifiedChains {
					transport.SetAuthProxyHeaders(r.Out, chain[0].Subject.CommonName, "", chain[0].Subject.Organization, nil)
				}
			},
		}
		mux.Handle(pattern, proxy)
		mux.Handle(pattern+"/", proxy)
	}
	server := &http.Server{
		Addr: net.JoinHostPort(*address, *port), Handler: mux, ReadHeaderTimeout: time.Minute,
		TLSConfig: &tls.Config{ClientAuth: tls.VerifyClientCertIfGiven, ClientCAs: must(cert.NewPool(*usersCA)), MinVersion: tls.VersionTLS12},
	}
	log.Fatal(server.ListenAndServeTLS(*certFile, *keyFile))
}
