package portal

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/souk-project/souk/internal/kit/document"
	"github.com/souk-project/souk/internal/portal/session"
)

const (
	maxIssuers        = 1024
	discoveryLifetime = 10 * time.Minute
)

var usualScopes = []string{"email", "profile", "groups", oidc.ScopeOfflineAccess}

// relyingParty is the portal as OpenID issuers see it.
type relyingParty struct {
	http       *http.Client
	secretsDir string
	providers  *cache.LRUExpireCache
	sealer     cipher.AEAD
}

func newRelyingParty(client *http.Client, secretsDir string) *relyingParty {
	key := make([]byte, 32)
	_, _ = rand.Read(key)
	// Only a key of another length is an error.
	block, _ := aes.NewCipher(key)
	sealer, _ := cipher.NewGCMWithRandomNonce(block)
	bounded := *client
	bounded.Timeout = signInTimeout
	return &relyingParty{http: &bounded, secretsDir: secretsDir, providers: cache.NewLRUExpireCache(maxIssuers), sealer: sealer}
}

func (r *relyingParty) seal(f flow) (string, error) {
	data, err := json.Marshal(f)
	return base64.RawURLEncoding.EncodeToString(r.sealer.Seal(nil, nil, data, nil)), err //nolint:gosec // It makes its own nonce.
}

func (r *relyingParty) unseal(text string) (f flow, err error) {
	data, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil {
		return f, err
	}
	if data, err = r.sealer.Open(nil, nil, data, nil); err != nil {
		return f, err
	}
	return f, json.Unmarshal(data, &f)
}

// client is the portal at one issuer.
type client struct {
	oauth2.Config
	party    *relyingParty
	issuer   Issuer
	verifier *oidc.IDTokenVerifier
}

func (r *relyingParty) client(ctx context.Context, issuer Issuer, redirect string, scopes []string) (*client, error) {
	provider, err := r.discover(ctx, issuer.URL)
	if err != nil {
		return nil, unreachable("the identity provider "+issuer.URL, err)
	}
	if len(scopes) == 0 {
		var offered struct {
			Scopes []string `json:"scopes_supported"`
		}
		_ = provider.Claims(&offered)
		scopes = slices.DeleteFunc(slices.Clone(usualScopes), func(scope string) bool { return !slices.Contains(offered.Scopes, scope) })
	}
	return &client{
		Config: oauth2.Config{ClientID: issuer.ClientID, Endpoint: provider.Endpoint(), RedirectURL: redirect, Scopes: append([]string{oidc.ScopeOpenID}, scopes...)},
		party:  r, issuer: issuer, verifier: provider.Verifier(&oidc.Config{ClientID: issuer.ClientID}),
	}, nil
}

func (r *relyingParty) discover(ctx context.Context, issuer string) (*oidc.Provider, error) {
	if known, ok := r.providers.Get(issuer); ok {
		return known.(*oidc.Provider), nil
	}
	provider, err := oidc.NewProvider(oidc.ClientContext(ctx, r.http), issuer)
	if err != nil {
		return nil, err
	}
	// The browser is sent to the first, and would run it if it were a script.
	for _, endpoint := range []string{provider.Endpoint().AuthURL, provider.Endpoint().TokenURL} {
		if u, err := url.Parse(endpoint); err != nil || !isPrivate(u) {
			return nil, errors.New("its endpoints must be https")
		}
	}
	r.providers.Add(issuer, provider, discoveryLifetime)
	return provider, nil
}

// call runs a request to the token endpoint. It reads the secret each time, so that one can be rotated.
func (c *client) call(ctx context.Context, request func(context.Context, *oauth2.Config) (*oauth2.Token, error)) (*oauth2.Token, *oidc.IDToken, error) {
	config := oauth2.Config{ClientID: c.ClientID, Endpoint: c.Endpoint, RedirectURL: c.RedirectURL}
	if dir := c.party.secretsDir; dir != "" {
		secret, err := os.ReadFile(filepath.Join(dir, strings.TrimSuffix("client-secret."+c.issuer.Organization, "."))) //nolint:gosec // The name is a DNS label.
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, nil, err
		}
		config.ClientSecret = strings.TrimSpace(string(document.Plain(secret)))
	}
	if config.ClientSecret == "" {
		config.Endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	answer, err := request(oidc.ClientContext(ctx, c.party.http), &config)
	if err != nil {
		return nil, nil, err
	}
	id, err := c.verifier.Verify(ctx, idToken(answer))
	return answer, id, err
}

func idToken(answer *oauth2.Token) string {
	text, _ := answer.Extra("id_token").(string)
	return text
}

// refusal returns the issuer's own word for why it gave no token, or nothing if it did not say.
func refusal(err error) string {
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refused.Response.StatusCode < http.StatusTooManyRequests {
		return refused.ErrorCode
	}
	return ""
}

func (c *client) exchange(ctx context.Context, code string, f flow) (session.Token, *oidc.IDToken, error) {
	answer, id, err := c.call(ctx, func(ctx context.Context, config *oauth2.Config) (*oauth2.Token, error) {
		return config.Exchange(ctx, code, oauth2.VerifierOption(f.Verifier))
	})
	switch {
	case refusal(err) != "":
		return session.Token{}, nil, failure(http.StatusUnauthorized, "the identity provider refused the portal (%s); start again, and tell the operator if it lasts", refusal(err))
	case err != nil && answer != nil:
		return session.Token{}, nil, failure(http.StatusUnauthorized, "the identity provider's ID token is not valid: %v", err)
	case err != nil:
		return session.Token{}, nil, unreachable("the identity provider "+c.issuer.URL, err)
	case id.Nonce != f.Nonce:
		return session.Token{}, nil, errStaleFlow
	}
	return c.token(answer, id), id, nil
}

// token is the ID token, as that is what kcp checks.
func (c *client) token(answer *oauth2.Token, id *oidc.IDToken) session.Token {
	token, refresh := session.Token{Value: idToken(answer), Expiry: id.Expiry}, answer.RefreshToken
	if refresh == "" {
		return token
	}
	token.Renew = func(ctx context.Context) (session.Token, error) {
		next, nextID, err := c.call(ctx, func(ctx context.Context, config *oauth2.Config) (*oauth2.Token, error) {
			return config.TokenSource(ctx, &oauth2.Token{RefreshToken: refresh}).Token()
		})
		switch {
		case next == nil && refusal(err) == "":
			return session.Token{}, unreachable("the identity provider "+c.issuer.URL, err)
		case err != nil || nextID.Subject != id.Subject:
			return session.Token{}, session.ErrEnded
		}
		return c.token(next, nextID), nil
	}
	return token
}
