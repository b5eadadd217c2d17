package portal

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/souk-project/souk/internal/portal/session"
)

const (
	callbackPath = "/auth/callback"
	// flowLifetime is how long a user may stay at the issuer.
	flowLifetime = 30 * time.Minute
)

var (
	errNameOrganization = errors.New("name your organization")
	errStaleFlow        = failure(http.StatusBadRequest, "this sign-in took too long, or did not start in this tab; start again")
)

// flow is a sign-in under way. The browser keeps it, sealed, so that strangers take up no memory here.
type flow struct {
	Organization           string
	Issuer                 Issuer
	State, Nonce, Verifier string
	Expiry                 time.Time
}

func (s *server) startOIDC(_ http.ResponseWriter, req *http.Request) (any, error) {
	origin, err := originOf(req)
	var in struct{ Organization string }
	if err := cmp.Or(err, decode(req, &in)); err != nil {
		return nil, err
	}
	settings := s.settings.Get()
	f := flow{
		Organization: strings.ToLower(strings.TrimSpace(in.Organization)),
		State:        rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier(), Expiry: time.Now().Add(flowLifetime),
	}
	if f.Issuer, err = settings.issuerFor(f.Organization); err != nil {
		return nil, failure(http.StatusBadRequest, "%v", err)
	}
	ctx, cancel := context.WithTimeout(req.Context(), signInTimeout)
	defer cancel()
	c, err := s.oidc.client(ctx, f.Issuer, origin.String()+callbackPath, settings.Scopes)
	if err != nil {
		return nil, err
	}
	sealed, err := s.oidc.seal(f)
	return map[string]string{"url": c.AuthCodeURL(f.State, oidc.Nonce(f.Nonce), oauth2.S256ChallengeOption(f.Verifier)), "flow": sealed}, err
}

// byOIDC takes the sealed flow, and the query with which the issuer sent the user back.
func (s *server) byOIDC(ctx context.Context, req *http.Request, origin *url.URL) (session.Login, error) {
	var in struct{ Flow, Query string }
	if err := decode(req, &in); err != nil {
		return session.Login{}, err
	}
	f, err := s.oidc.unseal(in.Flow)
	answer, _ := url.ParseQuery(strings.TrimPrefix(in.Query, "?"))
	switch {
	case err != nil || time.Now().After(f.Expiry) || answer.Get("state") != f.State || answer.Has("iss") && answer.Get("iss") != f.Issuer.URL:
		return session.Login{}, errStaleFlow
	case answer.Has("error"):
		return session.Login{}, failure(http.StatusForbidden, "the identity provider refused: %s", cmp.Or(answer.Get("error_description"), answer.Get("error")))
	}
	c, err := s.oidc.client(ctx, f.Issuer, origin.String()+callbackPath, nil)
	if err != nil {
		return session.Login{}, err
	}
	token, id, err := c.exchange(ctx, answer.Get("code"), f)
	if err != nil {
		return session.Login{}, err
	}

	var workspace string
	if f.Organization != "" {
		workspace = s.organizations + ":" + f.Organization
	}
	login, err := s.identify(ctx, token, workspace)
	switch {
	case errors.Is(err, errBadToken):
		return login, failure(http.StatusUnauthorized, "kcp does not accept logins from %s for the client %s; the operator must add them to its authentication", f.Issuer.URL, f.Issuer.ClientID)
	case errors.Is(err, errNoAccess):
		// The issuer has vouched for them, and they may be a member further down.
		var claims struct{ Email string }
		_ = id.Claims(&claims)
		login.User, login.Identity, login.Workspace = cmp.Or(claims.Email, id.Subject), fmt.Sprintf("%q %q", id.Issuer, id.Subject), ""
		return login, nil
	}
	return login, err
}
