package portal

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"

	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/portal/session"
)

// Together these are the ten seconds within which a watch ends once its user has lost access.
const (
	recheckInterval = 5 * time.Second
	recheckTimeout  = 5 * time.Second
)

var requestInfos = request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}

// whileAllowed returns a context for a request. For a watch of kcp, which kcp authorizes only when it starts,
// that ends as soon as kcp does not confirm that the user may still watch. The virtual workspaces do this themselves.
func (s *server) whileAllowed(ctx context.Context, own *session.Session, method string, asked *url.URL) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	if workspace, watched := watchOf(method, asked); watched != nil {
		go func() {
			for await.Sleep(ctx, recheckInterval) {
				if err := s.review(ctx, own, workspace, watched); err != nil {
					cancel(err)
				}
			}
		}()
	}
	return ctx, func() { cancel(nil) }
}

// watchOf returns what a URL below /api/kcp/ watches, or nil.
func watchOf(method string, asked *url.URL) (string, *authorizationv1.ResourceAttributes) {
	rest, isKCP := strings.CutPrefix(asked.Path, "/api/kcp/clusters/")
	workspace, path, _ := strings.Cut(rest, "/")
	info, err := requestInfos.NewRequestInfo(&http.Request{Method: method, URL: &url.URL{Path: "/" + path, RawQuery: asked.RawQuery}})
	if !isKCP || err != nil || info.Verb != "watch" {
		return "", nil
	}
	return workspace, &authorizationv1.ResourceAttributes{
		Verb: info.Verb, Group: info.APIGroup, Version: info.APIVersion, Resource: info.Resource, Subresource: info.Subresource, Namespace: info.Namespace, Name: info.Name,
	}
}

func (s *server) review(ctx context.Context, own *session.Session, workspace string, watched *authorizationv1.ResourceAttributes) error {
	ctx, cancel := context.WithTimeout(ctx, recheckTimeout)
	defer cancel()
	token, err := own.Token()
	if err != nil {
		return err
	}
	c, err := kcpclient.New(s.configFor(token, workspace))
	if err != nil {
		return err
	}
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: watched}}
	if err := c.Create(ctx, review); err != nil {
		return fromKCP(err)
	}
	if !review.Status.Allowed {
		return failure(http.StatusForbidden, "you may no longer watch %s here", watched.Resource)
	}
	return nil
}
