package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	genericserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/server/healthz"
)

const shutdownTimeout = 10 * time.Second

// Host is a port, with the servers on it. It is a manager's runnable.
type Host struct {
	opts    Options
	serving *genericserver.SecureServingInfo
	// frontProxy is nil if none is trusted.
	frontProxy *frontProxy
	servers    []*Server
	// public has the paths that need no credentials.
	public *http.ServeMux
	// stopping is closed on shutdown, to end the watches.
	stopping chan struct{}
}

// Listen checks the options and opens the port.
func Listen(opts Options) (*Host, error) {
	if err := opts.validate(); err != nil {
		return nil, err
	}
	registerCounters()
	h := &Host{opts: opts, public: http.NewServeMux(), stopping: make(chan struct{})}
	var err error
	h.serving, h.frontProxy, err = opts.listen()
	return h, err
}

// Publish serves JSON at a path, to anyone.
func (h *Host) Publish(path string, get func(*http.Request) (any, error)) {
	h.public.HandleFunc("GET "+path, func(w http.ResponseWriter, req *http.Request) {
		if body, err := get(req); err != nil {
			writeError(w, err)
		} else {
			w.Header().Set("Access-Control-Allow-Origin", "*")
			responsewriters.WriteRawJSON(http.StatusOK, body, w)
		}
	})
}

// NeedLeaderElection is false: every replica serves.
func (h *Host) NeedLeaderElection() bool { return false }

// Start serves until ctx ends, and then lets running requests finish.
func (h *Host) Start(ctx context.Context) error {
	stopped, _, err := h.serving.Serve(h.handler(), shutdownTimeout, ctx.Done())
	if err != nil {
		return fmt.Errorf("serve: %w", err)
	}
	wait.Until(func() {
		for _, s := range h.servers {
			s.store.expire()
			s.limiter.expire()
		}
	}, expireInterval, ctx.Done())
	close(h.stopping)
	<-stopped
	return nil
}

func (h *Host) handler() http.Handler {
	healthz.InstallHandler(h.public, healthz.PingHealthz)
	healthz.InstallReadyzHandler(h.public, healthz.NamedCheck("caches", h.readyz))
	h.public.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { writeError(w, errNoSuchPath) })

	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Cache-Control", "no-cache, private")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		for _, s := range h.servers {
			if rest, ok := strings.CutPrefix(req.URL.Path, s.prefix); ok {
				s.handle(w, req, rest)
				return
			}
		}
		h.public.ServeHTTP(w, req)
	})
}

func (h *Host) readyz(*http.Request) error {
	var errs []error
	for _, s := range h.servers {
		errs = append(errs, s.config.Ready())
	}
	return errors.Join(errs...)
}
