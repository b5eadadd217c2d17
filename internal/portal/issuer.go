package portal

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/souk-project/souk/internal/core/login"
	"github.com/souk-project/souk/internal/kit/document"
	"github.com/souk-project/souk/internal/kit/openid"
	"github.com/souk-project/souk/internal/portal/session"
)

// configTimeout keeps a marketplace that hangs from holding up the page for signing in.
const configTimeout = 5 * time.Second

// published returns what the core publishes for an organization.
func (s *server) published(ctx context.Context, organization string) (login.Config, error) {
	if err := login.CheckOrganization(organization); err != nil {
		return login.Config{}, failure(http.StatusBadRequest, "%v", err)
	}
	ctx, cancel := context.WithTimeout(ctx, configTimeout)
	defer cancel()
	// A front-proxy that checks tokens lets no request through without one.
	config, err := login.Fetch(ctx, s.asPortal, s.upstreams["marketplace"].String(), organization)
	if err != nil {
		return login.Config{}, unreachable(serviceNames["marketplace"], err)
	}
	return config, nil
}

// loginConfig is for the portal's own sign-in, where its settings come before the core's. With an error comes what the settings alone say.
func (s *server) loginConfig(ctx context.Context, organization string) (login.Config, error) {
	if err := login.CheckOrganization(organization); err != nil {
		return login.Config{}, failure(http.StatusBadRequest, "%v", err)
	}
	settings := s.settings.Get()
	own := login.Resolve(settings.loginConfigs(), organization, s.config)
	config, err := s.published(ctx, organization)
	byOrganization := own.ByOrganization || config.ByOrganization
	if own.IssuerURL == config.IssuerURL && len(own.Scopes) == 0 {
		own.Scopes = config.Scopes
	}
	if own.IssuerURL != "" {
		config = own
	}
	config.ByOrganization = byOrganization
	return config, err
}

// relyingParty is the portal as OpenID issuers see it.
type relyingParty struct {
	*openid.Party
	secretsDir string
}

// client reads the secret each time, so that one can be rotated.
func (r relyingParty) client(ctx context.Context, issuer session.Issuer) (*openid.Client, error) {
	var secret []byte
	if r.secretsDir != "" {
		var err error
		secret, err = os.ReadFile(filepath.Join(r.secretsDir, strings.TrimSuffix("client-secret."+issuer.Organization, ".")))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fromIssuer(issuer, err)
		}
	}
	c, err := r.Client(ctx, issuer.URL, issuer.ClientID, strings.TrimSpace(string(document.Plain(secret))))
	return c, fromIssuer(issuer, err)
}

// fromIssuer passes on a refusal, and keeps other causes from the user.
func fromIssuer(issuer session.Issuer, err error) error {
	if _, refused := errors.AsType[openid.Refusal](err); refused || err == nil {
		return err
	}
	return unreachable("the identity provider "+issuer.URL, err)
}

func (r relyingParty) Renew(ctx context.Context, issuer session.Issuer, token openid.Token) (openid.Token, error) {
	c, err := r.client(ctx, issuer)
	if err != nil {
		return token, err
	}
	token, err = c.Renew(ctx, token)
	return token, fromIssuer(issuer, err)
}

func (r relyingParty) Revoke(ctx context.Context, issuer session.Issuer, token openid.Token) error {
	c, err := r.client(ctx, issuer)
	if err != nil {
		return err
	}
	return c.Revoke(ctx, token)
}
