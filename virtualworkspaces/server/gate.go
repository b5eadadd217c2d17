package server

import (
	"context"
	"net/http"

	"github.com/kcp-dev/logicalcluster/v3"
	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	"k8s.io/client-go/rest"

	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// permission is something that a caller wants to do with the served resource.
// The zero value is just entering the workspace.
type permission struct {
	verb, name string
}

// readable is the other proof of being let into a workspace: whoever may list it is. An authorization
// webhook, such as Platform Mesh's, may let a workspace's members read, and yet create not even a review.
var readable = apisv1alpha1.SchemeGroupVersion.WithResource("apibindings")

// caller is whoever sent a request. All that it answers comes from kcp.
type caller interface {
	// key is equal for two callers only if kcp would treat them alike.
	key() string
	// review returns nil if the caller has the permission in the workspace, and
	// otherwise the error to send.
	review(ctx context.Context, workspace logicalcluster.Path, want permission) error
	// credentials returns a config that acts as the caller, or nil.
	credentials() *rest.Config
}

// gate decides who may read which workspace.
type gate struct {
	config   Config
	resource *resource
	rbac     bool
	tokens   *tokenReviewer
	// frontProxy is nil if none is trusted.
	frontProxy *frontProxy
	decisions  *decisions
}

// identify finds a request's credentials. A token is checked only by what follows.
func (g *gate) identify(req *http.Request) (caller, error) {
	as := impersonation(req.Header)
	if g.frontProxy != nil {
		response, ok, err := g.frontProxy.users.AuthenticateRequest(req)
		if ok && err == nil {
			return newProxiedCaller(g, response.User, as)
		}
	}
	return g.tokens.caller(req.Header.Get("Authorization"), as)
}

// authenticate checks credentials where there is no workspace to check them in.
func (g *gate) authenticate(ctx context.Context, who caller) error {
	bearer, ok := who.(*tokenCaller)
	if !ok {
		return nil
	}
	return g.decisions.get(ctx, question{caller: who.key(), workspace: logicalcluster.Wildcard}, func(ctx context.Context) answer {
		return answer{err: bearer.authenticate(ctx)}
	}).err
}

// admit returns the cluster in which the caller may read.
func (g *gate) admit(ctx context.Context, who caller, workspace logicalcluster.Path, want permission) (logicalcluster.Name, error) {
	cluster, found, err := g.locate(ctx, who, workspace)
	if err != nil {
		return "", err
	}
	if g.config.Ready() != nil {
		return "", RetryLater("the service is still filling its caches")
	}
	if !found {
		return "", RetryLater("the path %s is not confirmed; if this lasts, %s", workspace, g.config.Workspaces.Advice(workspace))
	}
	if g.rbac {
		err = g.review(ctx, who, cluster.Path(), want)
	}
	return cluster, err
}

// locate checks that the caller may enter a workspace, and finds its cluster if it can.
//
// Whatever names the cluster, access is checked there by that name. A path may
// lead elsewhere by the time kcp follows it, or into a mount that answers as it likes.
func (g *gate) locate(ctx context.Context, who caller, workspace logicalcluster.Path) (cluster logicalcluster.Name, found bool, err error) {
	cluster, found = g.config.Workspaces.Resolve(workspace)
	if !found {
		// Only a caller with a token can be checked by path. Doing so first keeps
		// strangers from making this service call kcp with its own credentials.
		if who.credentials() != nil {
			if err := g.review(ctx, who, workspace, permission{}); err != nil {
				return "", false, err
			}
		}
		cluster = g.route(ctx, who, workspace)
		if cluster.Empty() {
			return "", false, g.review(ctx, who, workspace, permission{})
		}
	}
	return cluster, true, g.review(ctx, who, cluster.Path(), permission{})
}

func (g *gate) review(ctx context.Context, who caller, workspace logicalcluster.Path, want permission) error {
	return g.decisions.get(ctx, question{caller: who.key(), workspace: workspace, permission: want}, func(ctx context.Context) answer {
		return answer{err: who.review(ctx, workspace, want)}
	}).err
}

// route asks kcp where an unconfirmed path leads, with any credentials that may know.
func (g *gate) route(ctx context.Context, who caller, workspace logicalcluster.Path) logicalcluster.Name {
	return g.decisions.get(ctx, question{caller: who.key(), workspace: workspace, route: true}, func(ctx context.Context) (a answer) {
		for _, config := range []*rest.Config{who.credentials(), g.config.KCP} {
			if config == nil {
				continue
			}
			a.cluster, a.err = kcpclient.Route(ctx, config, workspace)
			if a.err == nil && a.cluster.IsValid() {
				return a
			}
		}
		return answer{err: errUndisclosed}
	}).cluster
}
