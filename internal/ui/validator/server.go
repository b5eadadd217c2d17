package validator

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/spf13/pflag"
	"go.opentelemetry.io/contrib/instrumentation/net/http/otelhttp"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/kit/service"
)

// requestTimeout is how long a client may take to send a request, and to read its answer.
const requestTimeout = 30 * time.Second

var requests = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
	Name: "souk_validate_requests_total", Help: "Finished requests to /validate.",
}, []string{"code"})

// Server serves POST /validate over plain HTTP, to anyone who can reach it.
type Server struct {
	Address net.IP
	Port    uint16
	// AnyOrigin lets any web page call it.
	AnyOrigin bool
}

// AddFlags binds the server's fields to flags.
func (s *Server) AddFlags(flags *pflag.FlagSet) {
	flags.IPVar(&s.Address, "bind-address", net.IPv4zero, "Address to serve on.")
	flags.Uint16Var(&s.Port, "server-port", 8088, "Port of /validate, /schema.json, /healthz, /readyz and /metrics.")
	flags.BoolVar(&s.AnyOrigin, "is-local", false, "Let web pages of any origin call the server, for local development.")
}

// Run serves until ctx ends, and then lets running requests finish.
func (s *Server) Run(ctx context.Context) error {
	LimitMemory()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(s.Address.String(), strconv.Itoa(int(s.Port))))
	if err != nil {
		return fmt.Errorf("--bind-address and --server-port: %w", err)
	}
	return service.Serve(ctx, s.httpServer(), listener)
}

func (s *Server) httpServer() *http.Server {
	return &http.Server{Handler: s.Handler(), ReadTimeout: requestTimeout, WriteTimeout: 2 * requestTimeout}
}

// Handler has all of its routes.
func (s *Server) Handler() http.Handler {
	fixed := func(contentType, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", contentType)
			_, _ = io.WriteString(w, body)
		}
	}
	mux := http.NewServeMux()
	mux.Handle("POST /validate", otelhttp.NewHandler(promhttp.InstrumentHandlerCounter(requests, newValidation()), "validate"))
	mux.Handle("GET /schema.json", fixed("application/schema+json", ui.LuigiSchema))
	mux.Handle("GET /healthz", fixed("text/plain", "OK"))
	mux.Handle("GET /readyz", fixed("text/plain", "OK"))
	mux.Handle("GET /metrics", promhttp.HandlerFor(metrics.Registry, promhttp.HandlerOpts{}))

	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		if s.AnyOrigin {
			w.Header().Set("Access-Control-Allow-Origin", "*")
			w.Header().Set("Access-Control-Allow-Headers", "*, Authorization")
			if req.Method == http.MethodOptions {
				w.WriteHeader(http.StatusNoContent)
				return
			}
		}
		mux.ServeHTTP(w, req)
	})
}
