// Package openid is a relying party of OpenID Connect. It uses the code flow with PKCE, and its result is the ID token, as that is what kcp checks.
package openid

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
	"k8s.io/apimachinery/pkg/util/cache"
)

const (
	maxIssuers        = 1024
	discoveryLifetime = 10 * time.Minute
	// Timeout is for each request to an issuer.
	Timeout = 15 * time.Second
)

// usualScopes lack offline_access, which asks for a token that outlasts the user's sign-in at the issuer.
var usualScopes = []string{"email", "profile", "groups"}

// IsPrivate reports whether what is sent to a URL is hidden from the network.
func IsPrivate(u *url.URL) bool {
	host := u.Hostname()
	addr, _ := netip.ParseAddr(host)
	return host != "" && (u.Scheme == "https" || u.Scheme == "http" && (addr.IsLoopback() || host == "localhost"))
}

// Party keeps what it has learnt of issuers.
type Party struct {
	http    *http.Client
	issuers *cache.LRUExpireCache
}

// NewParty takes a transport without credentials.
func NewParty(transport http.RoundTripper) *Party {
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Party{&http.Client{Transport: transport, Timeout: Timeout, CheckRedirect: stay}, cache.NewLRUExpireCache(maxIssuers)}
}

// issuer is an OpenID provider as it describes itself.
type issuer struct {
	*oidc.Provider `json:"-"`
	URL            string   `json:"issuer"`
	Scopes         []string `json:"scopes_supported"`
	AuthMethods    []string `json:"token_endpoint_auth_methods_supported"`
	RevocationURL  string   `json:"revocation_endpoint"`
}

func (p *Party) discover(ctx context.Context, issuerURL string) (*issuer, error) {
	if known, ok := p.issuers.Get(issuerURL); ok {
		return known.(*issuer), nil
	}
	provider, err := oidc.NewProvider(oidc.ClientContext(ctx, p.http), issuerURL)
	if err != nil {
		return nil, err
	}
	found := &issuer{Provider: provider}
	if err := provider.Claims(found); err != nil {
		return nil, err
	}
	// A browser is sent to the second, and would run it if it were a script.
	for _, endpoint := range []string{issuerURL, provider.Endpoint().AuthURL, provider.Endpoint().TokenURL, cmp.Or(found.RevocationURL, issuerURL)} {
		if u, err := url.Parse(endpoint); err != nil || !IsPrivate(u) {
			return nil, errors.New("its endpoints must be https")
		}
	}
	p.issuers.Add(issuerURL, found, discoveryLifetime)
	return found, nil
}

// Client is the party at one issuer.
type Client struct {
	http   *http.Client
	issuer *issuer
	config oauth2.Config
}

// Client takes the empty secret for a public client.
func (p *Party) Client(ctx context.Context, issuerURL, id, secret string) (*Client, error) {
	found, err := p.discover(ctx, issuerURL)
	if err != nil {
		return nil, err
	}
	endpoint := found.Endpoint()
	// Left to find out, the library would send a code or a refresh token twice.
	endpoint.AuthStyle = oauth2.AuthStyleInHeader
	if secret == "" || (slices.Contains(found.AuthMethods, "client_secret_post") && !slices.Contains(found.AuthMethods, "client_secret_basic")) {
		endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	return &Client{p.http, found, oauth2.Config{ClientID: id, ClientSecret: secret, Endpoint: endpoint}}, nil
}

// Flow is one sign-in. Whoever has all of it can redeem its code.
type Flow struct {
	RedirectURL, State, Nonce, Verifier string
}

// NewFlow starts one.
func NewFlow(redirectURL string) Flow {
	return Flow{redirectURL, rand.Text(), rand.Text(), oauth2.GenerateVerifier()}
}

// AuthURL is where the user signs in. Without scopes, it asks for the usual ones that the issuer lists.
func (c *Client) AuthURL(f Flow, scopes []string) string {
	if len(scopes) == 0 {
		scopes = slices.DeleteFunc(slices.Clone(usualScopes), func(scope string) bool { return !slices.Contains(c.issuer.Scopes, scope) })
	}
	config, options := c.config, []oauth2.AuthCodeOption{oidc.Nonce(f.Nonce), oauth2.S256ChallengeOption(f.Verifier)}
	config.RedirectURL = f.RedirectURL
	config.Scopes = append([]string{oidc.ScopeOpenID}, slices.DeleteFunc(slices.Clone(scopes), func(scope string) bool { return scope == oidc.ScopeOpenID })...)
	// OpenID Connect Core, section 11, has an issuer ignore that scope otherwise.
	if slices.Contains(scopes, oidc.ScopeOfflineAccess) {
		options = append(options, oauth2.SetAuthURLParam("prompt", "consent"))
	}
	return config.AuthCodeURL(f.State, options...)
}

// Refusal is an error that trying again will not correct.
type Refusal string

func (r Refusal) Error() string { return string(r) }

func refuse(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

// ErrOtherFlow says that an answer belongs to another sign-in.
const ErrOtherFlow = Refusal("this answer is for another sign-in; start again")

// Exchange takes the query with which the issuer has sent the user back.
func (c *Client) Exchange(ctx context.Context, f Flow, answer url.Values) (Token, *oidc.IDToken, error) {
	switch {
	case f.State == "" || answer.Get("state") != f.State || (answer.Has("iss") && answer.Get("iss") != c.issuer.URL):
		return Token{}, nil, ErrOtherFlow
	case answer.Has("error"):
		return Token{}, nil, refuse("the identity provider refused: %s", cmp.Or(answer.Get("error_description"), answer.Get("error")))
	}
	config := c.config
	config.RedirectURL = f.RedirectURL
	reply, err := config.Exchange(oidc.ClientContext(ctx, c.http), answer.Get("code"), oauth2.VerifierOption(f.Verifier))
	if code := refusalCode(err); code != "" {
		return Token{}, nil, refuse("the identity provider refused the client %s (%s); start again, and tell the operator if it lasts", config.ClientID, code)
	} else if err != nil {
		return Token{}, nil, err
	}
	id, err := c.issuer.Verifier(&oidc.Config{ClientID: config.ClientID}).Verify(ctx, idToken(reply))
	switch {
	case err != nil:
		return Token{}, nil, refuse("the identity provider's ID token is not valid: %v", err)
	case id.Nonce != f.Nonce:
		return Token{}, nil, ErrOtherFlow
	}
	return Token{Value: idToken(reply), Expiry: id.Expiry, Subject: id.Subject, Refresh: reply.RefreshToken}, id, nil
}

func idToken(reply *oauth2.Token) string {
	text, _ := reply.Extra("id_token").(string)
	return text
}

// refusalCode returns the issuer's own word for why it gave no token, or nothing if it did not say.
func refusalCode(err error) string {
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refused.Response.StatusCode < http.StatusTooManyRequests {
		return refused.ErrorCode
	}
	return ""
}
