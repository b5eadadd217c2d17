package server

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// tokenReviewer shows callers' tokens to kcp in the workspace they ask for, so
// that a workspace's own identity providers count.
type tokenReviewer struct {
	// anonymous has none of this service's credentials.
	anonymous *rest.Config
	client    *rest.RESTClient
	home      logicalcluster.Path
	resource  *resource
	route     func() Route
}

func newTokenReviewer(config Config, resource *resource) (*tokenReviewer, error) {
	r := &tokenReviewer{anonymous: rest.AnonymousClientConfig(config.KCP), resource: resource, route: config.Route}
	r.anonymous.Host, r.home = kcpclient.SplitHost(config.KCP.Host)
	bare := rest.CopyConfig(r.anonymous)
	bare.NegotiatedSerializer = scheme.Codecs.WithoutConversion()
	bare.GroupVersion = &authorizationv1.SchemeGroupVersion
	var err error
	r.client, err = rest.UnversionedRESTClientFor(bare)
	return r, err
}

// tokenCaller is a caller with a bearer token.
type tokenCaller struct {
	*tokenReviewer
	token string
	// as are the request's impersonation headers, which kcp authorizes.
	as http.Header
	id string
}

func (r *tokenReviewer) caller(authorization string, as http.Header) (caller, error) {
	kind, token, _ := strings.Cut(strings.TrimSpace(authorization), " ")
	token = strings.TrimSpace(token)
	if !strings.EqualFold(kind, "Bearer") || token == "" {
		return nil, errUnauthorized
	}
	sum := sha256.Sum256([]byte(token + "\n" + url.Values(as).Encode()))
	return &tokenCaller{tokenReviewer: r, token: token, as: as, id: "token:" + string(sum[:])}, nil
}

func (c *tokenCaller) key() string { return c.id }

func (c *tokenCaller) credentials() *rest.Config {
	config := rest.CopyConfig(c.anonymous)
	config.BearerToken = c.token
	return config
}

// authenticate checks the token in this service's own workspace, where a good
// one is either let in or refused as somebody.
func (c *tokenCaller) authenticate(ctx context.Context) error {
	if err := c.whoAmI(ctx, c.home); !apierrors.IsForbidden(err) {
		return c.explain(ctx, err)
	}
	return nil
}

func (c *tokenCaller) review(ctx context.Context, workspace logicalcluster.Path, want permission) error {
	if want == (permission{}) {
		err := c.whoAmI(ctx, workspace)
		if apierrors.IsForbidden(err) {
			err = c.list(ctx, workspace, readable)
		}
		if r := c.route(); apierrors.IsForbidden(err) && r.Identity != "" {
			err = c.list(ctx, workspace, c.resource.GroupVersion().WithResource(r.atKCP(c.resource)))
		}
		// Some kcp versions answer 404 for an unknown workspace before they look at the token.
		if apierrors.IsNotFound(err) {
			if err := c.authenticate(ctx); err != nil {
				return err
			}
			return errNoEntry
		}
		return c.explain(ctx, err)
	}

	review := authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: c.resource.attributes(want)}}
	review.SetGroupVersionKind(authorizationv1.SchemeGroupVersion.WithKind("SelfSubjectAccessReview"))
	body, err := c.post(ctx, workspace, "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", mustJSON(review))
	if err == nil {
		err = json.Unmarshal(body, &review)
	}
	if err == nil && !review.Status.Allowed {
		return c.resource.denial(want)
	}
	return c.explain(ctx, err)
}

func (c *tokenCaller) whoAmI(ctx context.Context, workspace logicalcluster.Path) error {
	_, err := c.post(ctx, workspace, "/apis/authentication.k8s.io/v1/selfsubjectreviews", []byte(`{"apiVersion":"authentication.k8s.io/v1","kind":"SelfSubjectReview"}`))
	return err
}

func (c *tokenCaller) list(ctx context.Context, workspace logicalcluster.Path, what schema.GroupVersionResource) error {
	_, err := c.send(ctx, c.client.Get().AbsPath(workspace.RequestPath(), "apis", what.Group, what.Version, what.Resource).Param("limit", "1"))
	return err
}

func (c *tokenCaller) post(ctx context.Context, workspace logicalcluster.Path, path string, body []byte) ([]byte, error) {
	return c.send(ctx, c.client.Post().AbsPath(workspace.RequestPath(), path).Body(body).SetHeader("Content-Type", "application/json"))
}

func (c *tokenCaller) send(ctx context.Context, req *rest.Request) ([]byte, error) {
	accessReviews.Inc()
	req.MaxRetries(0).SetHeader("Authorization", "Bearer "+c.token)
	for key, values := range c.as {
		req.SetHeader(key, values...)
	}
	return req.DoRaw(ctx)
}

// explain turns kcp's answer into the caller's.
func (c *tokenCaller) explain(ctx context.Context, err error) error {
	switch {
	case err == nil:
		return nil
	case apierrors.IsUnauthorized(err):
		return errUnauthorized
	case apierrors.IsForbidden(err), apierrors.IsNotFound(err):
		return errNoEntry
	case len(c.as) > 0 && c.as.Get(transport.ImpersonateUserHeader) == "":
		return errNobodyImpersonated
	default:
		log.FromContext(ctx).Error(err, "Cannot review a token")
		return kcpUnavailable()
	}
}
