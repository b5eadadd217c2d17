package openid

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

// Token is a bearer token for kcp, and what it takes to get the next.
type Token struct {
	Value string `json:"value"`
	// Expiry is zero if it is unknown.
	Expiry  time.Time `json:"expiry,omitzero"`
	Subject string    `json:"subject,omitempty"`
	// Refresh is empty if there will be no other.
	Refresh string `json:"refresh,omitempty"`
}

// Renew returns the token to keep, also with an error: the issuer may have replaced the refresh token, and retired the old one.
func (c *Client) Renew(ctx context.Context, old Token) (Token, error) {
	next := old
	reply, err := c.config.TokenSource(oidc.ClientContext(ctx, c.http), &oauth2.Token{RefreshToken: old.Refresh}).Token()
	switch code := refusalCode(err); {
	case code == "invalid_grant":
		next.Refresh = ""
		return next, refuse("the identity provider has ended this login")
	case code != "":
		// The client's secret may be in the middle of a rotation.
		return next, refuse("the identity provider refused to renew this login (%s)", code)
	case err != nil:
		return next, err
	}
	next.Refresh = reply.RefreshToken
	if idToken(reply) == "" {
		return next, refuse("the identity provider has renewed this login without an ID token, which kcp needs")
	}
	// It has come straight from the issuer, over TLS, and kcp checks its signature. So a renewal does not depend on the issuer's keys (Core, 3.1.3.7).
	id, err := c.issuer.Verifier(&oidc.Config{ClientID: c.config.ClientID, InsecureSkipSignatureCheck: true}).Verify(ctx, idToken(reply))
	switch {
	case err != nil:
		return next, refuse("the identity provider's ID token is not valid: %v", err)
	case id.Subject != old.Subject:
		return next, refuse("the identity provider has renewed this login for another user")
	}
	next.Value, next.Expiry = idToken(reply), id.Expiry
	return next, nil
}

// Revoke ends a refresh token, if the issuer has an endpoint for that (RFC 7009).
func (c *Client) Revoke(ctx context.Context, token Token) error {
	if token.Refresh == "" || c.issuer.RevocationURL == "" {
		return nil
	}
	form, inHeader := url.Values{"token": {token.Refresh}, "token_type_hint": {"refresh_token"}}, c.config.Endpoint.AuthStyle == oauth2.AuthStyleInHeader
	if !inHeader {
		form.Set("client_id", c.config.ClientID)
	}
	if !inHeader && c.config.ClientSecret != "" {
		form.Set("client_secret", c.config.ClientSecret)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.issuer.RevocationURL, strings.NewReader(form.Encode()))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if inHeader {
		req.SetBasicAuth(url.QueryEscape(c.config.ClientID), url.QueryEscape(c.config.ClientSecret))
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answers %s", c.issuer.RevocationURL, resp.Status)
	}
	return nil
}
