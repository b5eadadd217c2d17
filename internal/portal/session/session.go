// Package session keeps the portal's logins, in memory.
//
// A browser proves a session with two secrets. The ID is in a cookie, which no
// script can read. The key is in the page's own storage, which no other origin
// can: a cookie also goes to the host's other ports, and comes with forged requests.
package session

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// ErrEnded says that the user must sign in again.
var ErrEnded = errors.New("your session has ended; sign in again")

const (
	// renewAhead is how long before its end a token is renewed, unless it lasts less than twice that.
	renewAhead   = time.Minute
	renewTimeout = 15 * time.Second
)

// Token is a bearer token for kcp.
type Token struct {
	Value string
	// Expiry is zero if it is unknown.
	Expiry time.Time
	// Renew gives the next token, or ErrEnded if there will be none. It may be nil.
	Renew func(context.Context) (Token, error)
}

// Login is who signed in, and how.
type Login struct {
	User   string
	Groups []string
	// Identity tells apart users of one name, such as two workspaces' service accounts.
	Identity string
	// Workspace is where they asked to start, if anywhere.
	Workspace string
	Token     Token
}

// Session is one browser's login. It is a context that ends with the session.
type Session struct {
	context.Context
	ID, Key string

	login Login
	end   context.CancelFunc
	now   func() time.Time

	mu sync.Mutex
	// token replaces that of the login.
	token   Token
	renewAt time.Time
}

// Login returns who it belongs to, without the token.
func (s *Session) Login() Login { return s.login }

// End signs the user out.
func (s *Session) End() { s.end() }

// LastToken returns the token as it is, also after the session has ended, to clear up with.
func (s *Session) LastToken() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.token.Value
}

// EndsWithin renews the token if that is due, and reports whether the session is over, or will be within a time for want of a token.
func (s *Session) EndsWithin(soon time.Duration) bool {
	_, _ = s.Token()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.Err() != nil || (s.token.Renew == nil && !s.token.Expiry.IsZero() && s.token.Expiry.Sub(s.now()) < soon)
}

func (s *Session) take(token Token) {
	s.token, s.renewAt = token, token.Expiry.Add(-min(renewAhead, token.Expiry.Sub(s.now())/2))
}

// Token returns the current token, and renews it first if that is due.
func (s *Session) Token() (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Err() != nil {
		return "", ErrEnded
	}
	if s.token.Expiry.IsZero() || s.now().Before(s.renewAt) {
		return s.token.Value, nil
	}

	err := ErrEnded
	if s.token.Renew != nil {
		// A request that is given up must not stop this: the issuer may already have retired the old refresh token.
		ctx, cancel := context.WithTimeout(s, renewTimeout)
		defer cancel()
		var next Token
		next, err = s.token.Renew(ctx)
		if err == nil {
			s.take(next)
			return next.Value, nil
		}
		if errors.Is(err, ErrEnded) {
			s.token.Renew = nil
		}
	}
	switch left := s.token.Expiry.Sub(s.now()); {
	case left > 0:
		// It still works, and its end is the next time to ask at the latest.
		s.renewAt = s.now().Add(left / 2)
		return s.token.Value, nil
	case errors.Is(err, ErrEnded):
		s.End()
		return "", ErrEnded
	default:
		return "", fmt.Errorf("your login could not be renewed; try again: %w", err)
	}
}
