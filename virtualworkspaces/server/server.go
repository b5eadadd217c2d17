// Package server serves one computed, read-only, cluster-scoped resource as a
// kcp virtual workspace, at /services/<name>/clusters/<workspace>/.
//
// It owns routing, access, discovery, and get, list and watch. Its user only
// says which objects a workspace has, and when that may have changed.
//
// TLS, request parsing, front-proxy authentication, content negotiation and
// OpenAPI come from k8s.io/apiserver. Responses are written here, from JSON that
// was encoded once, where the generic REST handlers would encode per request.
//
// Watchers pull. A change only marks a workspace's history as out of date, and the next reader computes the difference.
// So a workspace that nobody reads costs nothing, and no watcher has a queue that could hold up another.
//
// A request that cannot be served is redirected to kcp, by the resource's name with its export's identity, which the front-proxy's mapping does not match.
// Trusting a workspace's own word on its path would be simpler, but would let one tenant answer for another.
package server

import (
	"context"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Config says what to serve.
type Config struct {
	// Name is the path segment after /services/.
	Name string
	// Schema describes the resource. Its first version is served.
	Schema *apisv1alpha1.APIResourceSchema
	// Fields are the keys of each object's Content.Fields.
	Fields []string
	// Objects returns what a workspace has, sorted by name, in a slice that is not changed.
	// It may return a WithheldError, and the errors of RetryLater.
	Objects func(logicalcluster.Name) ([]*Object, error)
	// Subresources are by name. Each is called only for an object that the caller may get.
	Subresources map[string]Subresource

	// KCP holds this service's credentials, and points at its own workspace.
	KCP        *rest.Config
	Workspaces Workspaces
	// Reviewer returns a client that can review access in a workspace. It may return multicluster.ErrClusterNotFound and a WithheldError.
	Reviewer func(context.Context, logicalcluster.Name) (client.Client, error)
	// Ready returns an error until Objects and Workspaces are complete.
	Ready func() error
	// Route, if set, says whether the front-proxy also sends requests at kcp's own URL here.
	Route func() Route
	// A request with ProbeHeader is answered with that header alone, which is "true" if the front-proxy has sent it.
	ProbeHeader string
	// ReadOnlyAdvice ends the answer to a write.
	ReadOnlyAdvice string
}

// Workspaces is what the server needs to know about tenants.
type Workspaces interface {
	// Resolve returns the cluster behind a confirmed path, or a cluster's name.
	Resolve(logicalcluster.Path) (logicalcluster.Name, bool)
	// MayResolve reports whether Resolve knows a path, or will once a workspace is there.
	MayResolve(logicalcluster.Path) bool
	// Advice says what would get a path confirmed.
	Advice(logicalcluster.Path) string
}

// Server is one virtual workspace.
type Server struct {
	config    Config
	resource  *resource
	discovery *discovery
	gate      *gate
	limiter   *limiter
	store     *store
	runs      *runCache
	prefix    string
	stopping  <-chan struct{}
}

// Add returns a server that runs once the host does.
func (h *Host) Add(config Config) (*Server, error) {
	if config.Route == nil {
		config.Route = func() Route { return Route{} }
	}
	s := &Server{
		config:   config,
		resource: newResource(config.Schema, config.Fields),
		limiter:  newLimiter(h.opts.Limits, time.Now),
		store:    newStore(config.Objects, time.Now),
		runs:     newRunCache(),
		prefix:   "/services/" + config.Name + "/clusters/",
		stopping: h.stopping,
	}
	var err error
	if s.discovery, err = newDiscovery(config.Schema); err != nil {
		return nil, err
	}
	tokens, err := newTokenReviewer(config, s.resource)
	if err != nil {
		return nil, err
	}
	s.gate = &gate{config: config, resource: s.resource, rbac: h.opts.Authorization == authorizationRBAC, tokens: tokens, frontProxy: h.frontProxy, decisions: newDecisions()}
	h.servers = append(h.servers, s)
	return s, nil
}

// Invalidate says that some workspaces' objects may have changed. It does not block.
func (s *Server) Invalidate(clusters ...logicalcluster.Name) { s.store.invalidate(clusters) }

// InvalidateAll says that any workspace's objects may have changed. It does not block.
func (s *Server) InvalidateAll() { s.store.invalidateAll() }
