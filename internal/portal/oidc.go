package portal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/souk-project/souk/internal/kit/openid"
	"github.com/souk-project/souk/internal/portal/session"
)

const (
	callbackPath = "/auth/callback"
	// flowLifetime is how long a user may stay at the issuer.
	flowLifetime = 30 * time.Minute
)

var errStaleFlow = failure(http.StatusBadRequest, "this sign-in took too long, or did not start in this tab; start again")

// flow is a sign-in under way. The browser's tab keeps it, so that any replica can finish it, and strangers take up no memory here.
// Its PKCE verifier is apart, in a cookie that no script can read.
type flow struct {
	Organization, IssuerURL, State, Nonce string
}

func (f flow) cookie(req *http.Request, verifier string) *http.Cookie {
	cookie := newCookie(req, "souk-flow-"+f.State, verifier) //nolint:gosec // That sets its attributes.
	cookie.Path = "/auth/oidc/"
	if verifier != "" {
		cookie.MaxAge = int(flowLifetime.Seconds())
	}
	return cookie
}

// issuerFor takes the empty name for a user who has named no organization.
func (s *server) issuerFor(ctx context.Context, organization string) (_ session.Issuer, scopes []string, _ error) {
	config, err := s.loginConfig(ctx, organization)
	switch {
	case config.IssuerURL != "":
		return session.Issuer{Organization: config.Organization, URL: config.IssuerURL, ClientID: config.ClientID}, config.Scopes, nil
	case err != nil:
	case organization == "":
		err = failure(http.StatusBadRequest, "name your organization")
	default:
		err = failure(http.StatusBadRequest, "the organization %s has no single sign-on here; check its name", organization)
	}
	return session.Issuer{}, nil, err
}

func (s *server) startOIDC(w http.ResponseWriter, req *http.Request) (any, error) {
	origin, err := originOf(req)
	var in struct{ Organization string }
	if err := cmp.Or(err, decode(req, &in)); err != nil {
		return nil, err
	}
	organization := strings.ToLower(strings.TrimSpace(in.Organization))
	issuer, scopes, err := s.issuerFor(req.Context(), organization)
	if err != nil {
		return nil, err
	}
	c, err := s.oidc.client(req.Context(), issuer)
	if err != nil {
		return nil, err
	}
	started := openid.NewFlow(origin.String() + callbackPath)
	f := flow{organization, issuer.URL, started.State, started.Nonce}
	http.SetCookie(w, f.cookie(req, started.Verifier))
	return map[string]any{"url": c.AuthURL(started, scopes), "flow": f}, nil
}

// byOIDC takes the flow, and the query with which the issuer sent the user back.
func (s *server) byOIDC(ctx context.Context, w http.ResponseWriter, req *http.Request) (signedIn, error) {
	var in struct {
		Flow  flow
		Query string
	}
	origin, err := originOf(req)
	if err := cmp.Or(err, decode(req, &in)); err != nil {
		return signedIn{}, err
	}
	f, spent := in.Flow, in.Flow.cookie(req, "")
	verifier, err := req.Cookie(spent.Name)
	if err != nil {
		return signedIn{}, errStaleFlow
	}
	http.SetCookie(w, spent)
	issuer, _, err := s.issuerFor(ctx, f.Organization)
	if err != nil || issuer.URL != f.IssuerURL {
		return signedIn{}, cmp.Or(err, errStaleFlow)
	}
	c, err := s.oidc.client(ctx, issuer)
	if err != nil {
		return signedIn{}, err
	}
	answer, _ := url.ParseQuery(strings.TrimPrefix(in.Query, "?"))
	token, id, err := c.Exchange(ctx, openid.Flow{RedirectURL: origin.String() + callbackPath, State: f.State, Nonce: f.Nonce, Verifier: verifier.Value}, answer)
	if err != nil {
		return signedIn{}, fromIssuer(issuer, err)
	}

	var workspace string
	if f.Organization != "" {
		workspace = s.organizations + ":" + f.Organization
	}
	user, err := s.identify(ctx, token, workspace)
	user.Issuer = issuer
	switch {
	case errors.Is(err, errBadToken):
		return user, failure(http.StatusUnauthorized, "kcp does not accept logins from %s for the client %s; the operator must add them to its authentication", issuer.URL, issuer.ClientID)
	case errors.Is(err, errNoAccess):
		// The issuer has vouched for them, and they may be a member further down.
		var claims struct{ Email string }
		_ = id.Claims(&claims)
		user.User, user.Identity, user.Workspace = cmp.Or(claims.Email, id.Subject), fmt.Sprintf("%q %q", id.Issuer, id.Subject), ""
		return user, nil
	}
	return user, err
}
