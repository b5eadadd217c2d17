// Package signin signs a user in from the command line, with their browser, and keeps their token.
package signin

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/moby/sys/atomicwriter"

	"github.com/souk-project/souk/internal/kit/openid"
)

// renewAhead is how long a token must still last to be used as it is.
const renewAhead = 30 * time.Second

// Account is the user's login at one issuer, for one client.
type Account struct {
	Party               *openid.Party
	IssuerURL, ClientID string
	Scopes              []string
	// Listen is the loopback address for the issuer's answer.
	Listen      string
	OpenBrowser bool
	// Prompt tells the user where to sign in.
	Prompt func(address string)
}

// withToken has one process at a time change the token that is kept, as an issuer takes each refresh token once. It also keeps what comes with an error.
func (a *Account) withToken(ctx context.Context, change func(openid.Token) (openid.Token, error)) (token openid.Token, _ error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return token, err
	}
	file := filepath.Join(cache, "souk", "logins", fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q %q", a.IssuerURL, a.ClientID))))
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return token, err
	}
	lock := flock.New(file + ".lock")
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return token, fmt.Errorf("wait for another sign-in: %w", err)
	}
	data, err := os.ReadFile(file) //nolint:gosec // Its name is a hash.
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return token, err
	}
	// One that is damaged is as good as none.
	_ = json.Unmarshal(data, &token)
	next, err := change(token)
	if next != token {
		data, _ = json.Marshal(next)
		if writeErr := atomicwriter.WriteFile(file, data, 0o600); writeErr != nil {
			return next, writeErr
		}
	}
	return next, err
}

// SignIn has the user sign in, whatever token is kept.
func (a *Account) SignIn(ctx context.Context) (openid.Token, error) {
	return a.withToken(ctx, func(old openid.Token) (openid.Token, error) { return a.byBrowser(ctx, old) })
}

// Token returns the one that is kept, or renews it. Failing that, it has the user sign in, if one is there.
func (a *Account) Token(ctx context.Context, interactive bool) (openid.Token, error) {
	return a.withToken(ctx, func(token openid.Token) (openid.Token, error) {
		if time.Until(token.Expiry) > renewAhead {
			return token, nil
		}
		token, err := a.renew(ctx, token)
		switch _, refused := errors.AsType[openid.Refusal](err); {
		case err == nil || time.Now().Before(token.Expiry):
			return token, nil
		case !refused:
			return token, fmt.Errorf("renew your login at %s: %w", a.IssuerURL, err)
		case !interactive:
			return token, fmt.Errorf("%w; run `souk login` again, or this command in a terminal", err)
		}
		return a.byBrowser(ctx, token)
	})
}

func (a *Account) renew(ctx context.Context, token openid.Token) (openid.Token, error) {
	if token.Refresh == "" {
		return token, openid.Refusal("you are not signed in at " + a.IssuerURL)
	}
	c, err := a.Party.Client(ctx, a.IssuerURL, a.ClientID, "")
	if err != nil {
		return token, err
	}
	// An interrupt must not lose a refresh token that the issuer has already replaced.
	return c.Renew(context.WithoutCancel(ctx), token)
}

// SignOut forgets the token, also if the issuer cannot be told.
func (a *Account) SignOut(ctx context.Context) error {
	_, err := a.withToken(ctx, func(token openid.Token) (openid.Token, error) {
		c, err := a.Party.Client(ctx, a.IssuerURL, a.ClientID, "")
		if err == nil {
			err = c.Revoke(ctx, token)
		}
		if err != nil {
			err = fmt.Errorf("the token is deleted here, but was not revoked: %w", err)
		}
		return openid.Token{}, err
	})
	return err
}
