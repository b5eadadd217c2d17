// Package server serves one computed, read-only, cluster-scoped resource as a
// kcp virtual workspace, at /services/<name>/clusters/<workspace>/.
//
// It owns routing, access, discovery, and get, list and watch. Its user only
// says which objects a workspace has, and when that may have changed.
//
// TLS, request parsing, front-proxy authentication, content negotiation and
// OpenAPI come from k8s.io/apiserver. Responses are written here, from JSON that
// was encoded once, where the generic REST handlers would encode per request.
package server

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	"k8s.io/apimachinery/pkg/util/wait"
	genericserver "k8s.io/apiserver/pkg/server"
	"k8s.io/client-go/rest"

	"github.com/souk-project/souk/internal/fleet"
	"github.com/souk-project/souk/internal/kcpapi"
)

const shutdownTimeout = 10 * time.Second

// Config says what to serve.
type Config struct {
	// Name is the path segment after /services/.
	Name string
	// Schema describes the resource. Its first version is served.
	Schema *apisv1alpha1.APIResourceSchema
	// Fields are the keys of each object's Content.Fields.
	Fields []string
	// Objects returns what a workspace has, sorted by name, in a slice that is not changed.
	// It may return the catalog's errors about membership and claims, and those of RetryLater.
	Objects func(logicalcluster.Name) ([]*Object, error)

	// KCP holds this service's credentials, and points at its own workspace.
	KCP        *rest.Config
	Workspaces Workspaces
	// Members reaches workspaces through the tenant export, to review access.
	Members fleet.Group
	// Ready returns an error until Objects and Workspaces are complete.
	Ready func() error
}

// Workspaces is what the server needs to know about tenants.
type Workspaces interface {
	// Resolve returns the cluster behind a confirmed path, or a cluster's name.
	Resolve(logicalcluster.Path) (logicalcluster.Name, bool)
	// Advice says what would get a path confirmed.
	Advice(logicalcluster.Path) string
	// Membership returns a workspace's Bound binding to the tenant export, or nil.
	Membership(logicalcluster.Name) *kcpapi.Binding
}

// Server is a manager's runnable.
type Server struct {
	config    Config
	resource  *resource
	discovery *discovery
	gate      *gate
	limiter   *limiter
	store     *store
	gzipped   *gzipCache
	serving   *genericserver.SecureServingInfo
	// stopping is closed on shutdown, to end the watches.
	stopping chan struct{}
}

// New checks the options and opens the port.
func New(opts Options, config Config) (*Server, error) {
	if err := opts.validate(); err != nil {
		return nil, err
	}
	s := &Server{
		config:   config,
		resource: newResource(config.Schema, config.Fields),
		limiter:  newLimiter(opts.Limits, time.Now),
		store:    newStore(config.Objects, time.Now),
		gzipped:  newGzipCache(),
		stopping: make(chan struct{}),
	}
	var err error
	if s.discovery, err = newDiscovery(config.Schema); err != nil {
		return nil, err
	}
	if s.gate, err = newGate(config, s.resource, opts.Authorization == authorizationRBAC); err != nil {
		return nil, err
	}
	if s.serving, s.gate.frontProxy, err = opts.listen(); err != nil {
		return nil, err
	}
	return s, nil
}

// Invalidate says that some workspaces' objects may have changed. It does not block.
func (s *Server) Invalidate(clusters ...logicalcluster.Name) { s.store.invalidate(clusters) }

// InvalidateAll says that any workspace's objects may have changed. It does not block.
func (s *Server) InvalidateAll() { s.store.invalidateAll() }

// NeedLeaderElection is false: every replica serves.
func (s *Server) NeedLeaderElection() bool { return false }

// Start serves until ctx ends, and then lets running requests finish.
func (s *Server) Start(ctx context.Context) error {
	stopped, _, err := s.serving.Serve(s.handler(), shutdownTimeout, ctx.Done())
	if err != nil {
		return fmt.Errorf("serve: %w", err)
	}
	wait.Until(func() {
		s.store.expire()
		s.limiter.expire()
	}, time.Minute, ctx.Done())
	close(s.stopping)
	<-stopped
	return nil
}

func (s *Server) readyz(*http.Request) error { return s.config.Ready() }
