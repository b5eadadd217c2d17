// Package lookup is the HTTP API with which an outside portal looks a tenant's offerings up, and installs them.
// openapi.yaml describes it.
package lookup

import (
	"cmp"
	"context"
	"crypto/tls"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/spf13/pflag"
	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"
	"sigs.k8s.io/controller-runtime/pkg/certwatcher"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/yaml"

	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/kit/service"
	"github.com/souk-project/souk/internal/kit/settings"
	"github.com/souk-project/souk/internal/lookup/directory"
	"github.com/souk-project/souk/internal/lookup/token"
)

//go:embed openapi.yaml
var openAPI []byte

var requests = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
	Name: "souk_lookup_requests_total", Help: "Finished requests to the lookup service.",
}, []string{"code"})

// Settings are the options that the module's ConfigMap can change while the service runs.
type Settings struct {
	TokenLifetime time.Duration
}

// AddFlags binds them to flags, and returns those by the settings' keys.
func (s *Settings) AddFlags(flags *pflag.FlagSet) map[string]string {
	flags.DurationVar(&s.TokenLifetime, "token-lifetime", time.Hour, "Time for which a new token is valid.")
	return map[string]string{"tokenLifetime": "token-lifetime"}
}

// Validate keeps a token from outliving its revocation.
func (s *Settings) Validate() error {
	if s.TokenLifetime < time.Second || s.TokenLifetime > token.MaxLifetime {
		return fmt.Errorf("--token-lifetime: must be from 1s to %s, not %s", token.MaxLifetime, s.TokenLifetime)
	}
	return nil
}

// Options are the API's flags.
type Options struct {
	address, certFile, keyFile string
	settings                   settings.Live[Settings, *Settings]
}

// AddFlags binds the options to flags.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.address, "listen-address", ":8443", "Address to serve on.")
	flags.StringVar(&o.certFile, "tls-cert-file", "", "Serving certificate, reloaded when it changes. Required.")
	flags.StringVar(&o.keyFile, "tls-private-key-file", "", "Key of the serving certificate. Required.")
	o.settings.AddFlags(flags, "lookup")
}

type server struct {
	*Options
	directory   *directory.Directory
	signingKey  *token.SigningKey
	revocations *token.Revocations
	failures    *failures
}

// Add serves a directory in a manager whose config points at the platform workspace.
func Add(ctx context.Context, mgr manager.Manager, opts *Options, d *directory.Directory) error {
	certificate, err := certwatcher.New(opts.certFile, opts.keyFile)
	if err != nil {
		return fmt.Errorf("--tls-cert-file and --tls-private-key-file must name a certificate and its key: %w", err)
	}
	c, err := kcpclient.New(mgr.GetConfig())
	if err := cmp.Or(err, opts.settings.Add(ctx, mgr, func() {})); err != nil {
		return err
	}
	s := &server{
		Options: opts, directory: d, failures: newFailures(),
		signingKey: token.NewSigningKey(mgr.GetConfig(), c), revocations: token.NewRevocations(mgr.GetConfig(), c),
	}
	handler := otelhttp.NewHandler(promhttp.InstrumentHandlerCounter(requests, s.handler()), "lookup")
	return errors.Join(
		mgr.Add(service.InEveryReplica(s.signingKey.Start)), mgr.Add(service.InEveryReplica(s.revocations.Start)),
		mgr.Add(s.revoker()), mgr.Add(service.InEveryReplica(certificate.Start)),
		mgr.AddReadyzCheck("directory", func(*http.Request) error { return s.ready() }),
		service.AddHTTP(ctx, mgr, "--listen-address", opts.address, &tls.Config{GetCertificate: certificate.GetCertificate, MinVersion: tls.VersionTLS12}, handler),
	)
}

func (s *server) ready() error {
	_, err := s.signingKey.Get()
	return cmp.Or(err, s.directory.Configs.Members.Ready(), s.directory.Ready(), s.revocations.Ready())
}

// documentPath is served even while the service is not ready.
const documentPath = "/openapi.json"

// route is one operation of openapi.yaml.
type route struct {
	method, path string
	handle       endpoint
}

func (s *server) routes() []route {
	return []route{
		{http.MethodGet, documentPath, describeAPI},
		{http.MethodPost, "/auth/login", s.login},
		{http.MethodPost, "/auth/logout", s.asClient(s.logout)},
		{http.MethodGet, "/auth/verify", s.asClient(verify)},
		{http.MethodGet, "/api/v1/tenants/{tenant}/entries", s.forTenant(s.listEntries)},
		{http.MethodGet, "/api/v1/tenants/{tenant}/entry", s.forTenant(s.getEntry)},
		{http.MethodGet, "/api/v1/tenants/{tenant}/schema", s.forTenant(s.getSchema)},
		{http.MethodGet, "/api/v1/tenants/{tenant}/installation", s.forTenant(s.getInstallation)},
		{http.MethodDelete, "/api/v1/tenants/{tenant}/installation", s.forTenant(s.uninstall)},
		{http.MethodGet, "/api/v1/tenants/{tenant}/installations", s.forTenant(s.listInstallations)},
		{http.MethodPost, "/api/v1/tenants/{tenant}/installations", s.forTenant(s.install)},
		{http.MethodGet, "/api/v1/clusters", s.asAdmin(s.listClusters)},
		{http.MethodGet, "/api/v1/tenants", s.asAdmin(s.listTenants)},
		{http.MethodGet, "/api/v1/clients", s.asAdmin(s.listClients)},
	}
}

func (s *server) handler() http.Handler {
	mux := http.NewServeMux()
	// The multiplexer's own errors would not be JSON.
	mux.Handle("/", endpoint(func(*http.Request) (any, error) {
		return nil, refuse(http.StatusNotFound, "NotFound", "there is no such route; /openapi.json lists them")
	}))
	byPath := map[string]map[string]endpoint{}
	for _, r := range s.routes() {
		if byPath[r.path] == nil {
			byPath[r.path] = map[string]endpoint{}
		}
		byPath[r.path][r.method] = r.handle
	}
	for path, byMethod := range byPath {
		methods := slices.Sorted(maps.Keys(byMethod))
		mux.Handle(path, endpoint(func(req *http.Request) (any, error) {
			if byMethod[req.Method] == nil {
				return nil, refuse(http.StatusMethodNotAllowed, "MethodNotAllowed", "use %s", strings.Join(methods, " or ")).with("Allow", strings.Join(methods, ", "))
			} else if path != documentPath && s.ready() != nil {
				return nil, refuse(http.StatusServiceUnavailable, "Starting", "this replica is still starting; try again").with("Retry-After", "1")
			}
			return byMethod[req.Method](req)
		}))
	}
	return mux
}

func describeAPI(*http.Request) (any, error) {
	document, err := yaml.YAMLToJSON(openAPI)
	return json.RawMessage(document), err
}
