// Package portal is the server behind Souk's web pages. It keeps each user's
// token, and adds it to that user's calls of the public APIs. Its own credentials are only for keeping the sessions, and for learning where the shards are.
//
// Its proxy does not use httputil.ReverseProxy, which passes on trailers and informational responses whatever their headers.
package portal

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/spf13/pflag"
	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/souk-project/souk/internal/core/login"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/kit/openid"
	"github.com/souk-project/souk/internal/kit/service"
	"github.com/souk-project/souk/internal/kit/settings"
	"github.com/souk-project/souk/internal/portal/session"
)

var (
	requests = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "souk_portal_requests_total", Help: "Finished requests to the portal.",
	}, []string{"code"})
	openSockets = prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "souk_portal_sockets", Help: "Open watches and terminals.",
	})
)

// Options are the portal's flags.
type Options struct {
	address                    string
	marketplaceURL, contentURL string
	organizations              string
	caFile, secretsDir         string
	links                      bool
	settings                   settings.Live[Settings, *Settings]
}

// AddFlags binds the options to flags.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.address, "listen-address", ":8080", "Address to serve plain HTTP on. Unless it is loopback, browsers must come through a proxy with TLS.")
	flags.StringVar(&o.marketplaceURL, "marketplace-url", "", "The marketplace's virtual workspace. Defaults to /services/marketplace on kcp's host.")
	flags.StringVar(&o.contentURL, "content-url", "", "The content virtual workspace. Defaults to /services/contentconfigurations on kcp's host.")
	flags.StringVar(&o.organizations, "organizations-workspace", paths.OrgsRoot.String(), "Workspace whose children are organizations.")
	flags.StringVar(&o.caFile, "ca-file", "", "Certificates to trust for issuers and terminals, besides the system's and kcp's.")
	flags.StringVar(&o.secretsDir, "oidc-client-secrets-dir", "", "Folder with the files client-secret and client-secret.<organization>, for clients that have a secret.")
	flags.BoolVar(&o.links, "sign-in-links", false, `Let POST /auth/links turn a token into a one-time link, as "souk up" does.`)
	o.settings.AddFlags(flags, "portal")
}

// server answers browsers.
type server struct {
	*Options
	sessions *session.Secrets
	// config and asPortal have the portal's own credentials.
	config   *rest.Config
	asPortal *http.Client
	// upstreams are the APIs' base URLs, by their names below /api/.
	upstreams map[string]*url.URL
	// kcp calls those, and outside calls issuers and terminals. Neither has credentials.
	kcp, outside *http.Client
	oidc         relyingParty
	pending      *links
	sockets      sockets
	terminals    *terminals
}

// Add has a manager serve the front end's files.
func Add(ctx context.Context, mgr manager.Manager, opts *Options, files fs.FS) error {
	if err := opts.settings.Add(ctx, mgr, func() {}); err != nil {
		return err
	}
	s := &server{Options: opts, config: mgr.GetConfig(), pending: &links{logins: map[string]signedIn{}}, sockets: sockets{open: map[string]int{}}, terminals: newTerminals()}
	err := s.connect(rest.AnonymousClientConfig(s.config))
	if err != nil {
		return err
	}
	s.oidc = relyingParty{openid.NewParty(s.outside.Transport), opts.secretsDir}
	if s.sessions, err = session.NewSecrets(s.config, s.oidc); err != nil {
		return err
	}
	metrics.Registry.MustRegister(openSockets)
	promauto.With(metrics.Registry).NewGaugeFunc(prometheus.GaugeOpts{Name: "souk_portal_sessions", Help: "Sessions that have not ended. Each replica counts all, so do not add them up."},
		func() float64 { return float64(s.sessions.Store.Len()) })

	pages, err := loadAssets(files)
	if err != nil {
		return err
	}
	if err := cmp.Or(service.AddWatch(mgr, "sessions", s.sessions), mgr.Add(service.InEveryReplica(s.terminals.run))); err != nil {
		return err
	}
	return service.AddHTTP(ctx, mgr, "--listen-address", opts.address, nil, otelhttp.NewHandler(promhttp.InstrumentHandlerCounter(requests, s.routes(pages)), "portal"))
}

func (s *server) routes(pages *assets) http.Handler {
	mux := http.NewServeMux()
	for _, page := range []string{"/{$}", "/sign-in", callbackPath, "/workspaces/"} {
		mux.HandleFunc("GET "+page, pages.index)
	}
	mux.HandleFunc("GET /assets/", pages.file)

	mux.Handle("GET "+login.Path, endpoint(s.publishLoginConfig))
	mux.Handle("GET /auth/methods", endpoint(s.methods))
	mux.Handle("POST /auth/token", s.signIn(s.byToken))
	mux.Handle("POST /auth/oidc/start", endpoint(s.startOIDC))
	mux.Handle("POST /auth/oidc/finish", s.signIn(s.byOIDC))
	if s.links {
		mux.Handle("POST /auth/links", endpoint(s.makeLink))
		mux.Handle("POST /auth/link", s.signIn(s.byLink))
	}

	mux.Handle("GET /api/session", s.withSession(s.describe))
	mux.Handle("DELETE /api/session", s.withSession(s.signOut))
	mux.Handle("POST /api/session/token", s.withSession(s.revealToken))
	mux.Handle("GET /api/watch", s.socket(s.watch))
	mux.Handle("GET /api/terminal", s.socket(s.terminal))
	mux.Handle("DELETE /api/portal/terminals/{uid}", s.withSession(s.closeTerminal))
	for route, handler := range map[string]endpoint{
		"POST terminals":                 s.withSession(s.createTerminal),
		"GET kubeconfig":                 s.withSession(s.kubeconfig),
		"POST rights":                    s.asUser(rights),
		"PUT viewer":                     s.asTenant(syncViewer),
		"PATCH viewer":                   s.asTenant(syncViewer),
		"GET stand-ins":                  s.asTenant(standIns),
		"POST entries/{name}/plan":       s.asTenant(planInstall),
		"POST entries/{name}/install":    s.asTenant(install),
		"POST entries/{name}/request":    s.asTenant(requestAccess),
		"GET apibindings/{name}/objects": s.asTenant(saveObjects),
		"GET apibindings/{name}/removal": s.asTenant(planUninstall),
		"DELETE apibindings/{name}":      s.asTenant(uninstall),
		"POST apibindings/{name}/revoke": s.asTenant(revoke),
		"GET exports/{name}/consumers":   s.asProvider(s.consumers),
		"GET requests":                   s.asProvider(listRequests),
		"PUT requests/{name}":            s.asProvider(answerRequest),
	} {
		method, path, _ := strings.Cut(route, " ")
		mux.Handle(method+" /api/portal/workspaces/{workspace}/"+path, handler)
	}
	mux.HandleFunc("/api/{upstream}/clusters/", s.proxy)

	origins := http.NewCrossOriginProtection()
	origins.SetDenyHandler(endpoint(func(http.ResponseWriter, *http.Request) (any, error) {
		return nil, failure(http.StatusForbidden, "this request came from another site")
	}))
	return withHeaders(origins.Handler(mux))
}

func (s *server) connect(config *rest.Config) error {
	base, _ := kcpclient.SplitHost(config.Host)
	s.upstreams = map[string]*url.URL{}
	for name, upstream := range map[string]struct{ flag, url string }{
		"kcp":         {"--kubeconfig", base},
		"marketplace": {"--marketplace-url", cmp.Or(s.marketplaceURL, base+"/services/marketplace")},
		"content":     {"--content-url", cmp.Or(s.contentURL, base+"/services/contentconfigurations")},
	} {
		if err := checkURL(upstream.flag, upstream.url); err != nil {
			return err
		}
		s.upstreams[name], _ = url.Parse(upstream.url)
	}
	kcp, err := rest.TransportFor(config)
	if err != nil {
		return fmt.Errorf("--kubeconfig: %w", err)
	}
	roots, err := s.roots(config)
	if err != nil {
		return err
	}
	outside := http.DefaultTransport.(*http.Transport).Clone()
	outside.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	s.kcp, s.outside = &http.Client{Transport: kcp, CheckRedirect: stay}, &http.Client{Transport: outside, CheckRedirect: stay}
	own, err := rest.HTTPWrappersForConfig(s.config, kcp)
	s.asPortal = &http.Client{Transport: own, CheckRedirect: stay}
	return err
}

func (s *server) roots(kcp *rest.Config) (*x509.CertPool, error) {
	roots, err := kcpclient.Roots(kcp)
	if err != nil {
		return nil, fmt.Errorf("--kubeconfig: %w", err)
	}
	if s.caFile == "" {
		return roots, nil
	}
	more, err := os.ReadFile(s.caFile)
	if err != nil {
		return nil, fmt.Errorf("--ca-file: %w", err)
	}
	if !roots.AppendCertsFromPEM(more) {
		return nil, fmt.Errorf("--ca-file: %s has no certificate in PEM", s.caFile)
	}
	return roots, nil
}
