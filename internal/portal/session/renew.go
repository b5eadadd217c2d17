package session

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/openid"
)

const (
	// renewAhead is how long before its end a token is renewed, unless it lasts less than twice that.
	renewAhead = time.Minute
	// renewTimeout is also how long other replicas leave a renewal to the one that has begun it.
	renewTimeout = 25 * time.Second
	renewPause   = 3 * time.Second
	renewPoll    = 100 * time.Millisecond
)

var (
	errNoRenewal = openid.Refusal("the token cannot be renewed")
	errRenewing  = errors.New("another replica is renewing it")
)

// Token returns the current token, and renews it first if that is due.
func (s *Session) Token() (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Err() != nil {
		return "", ErrEnded
	}
	// A request that is given up must not stop this: the issuer may already have retired the old refresh token.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s), renewTimeout)
	defer cancel()
	// While kcp fails, what is known goes on being used.
	if seen := s.seen.Swap(nil); seen != nil && *seen != s.version {
		_ = s.load(ctx)
	}
	if s.unsaved {
		_ = s.change(ctx, func(*state) {})
	}
	var err error
	if !s.state.Token.Expiry.IsZero() && !s.store.now().Before(s.renewAt) {
		err = s.renew(ctx)
	}

	_, refused := errors.AsType[openid.Refusal](err)
	switch left := s.state.Token.Expiry.Sub(s.store.now()); {
	case s.Err() != nil:
		return "", ErrEnded
	case err == nil:
		return s.state.Token.Value, nil
	case left > 0:
		// It still works, and its end is the next time to ask at the latest.
		s.renewAt = s.store.now().Add(left / 2)
		return s.state.Token.Value, nil
	case refused:
		s.end()
		return "", ErrEnded
	default:
		return "", fmt.Errorf("your login could not be renewed; try again: %w", err)
	}
}

// EndsWithin renews the token if that is due, and reports whether the session is over, or will be within a time for want of a token.
func (s *Session) EndsWithin(soon time.Duration) bool {
	_, _ = s.Token()
	s.mu.Lock()
	defer s.mu.Unlock()
	token := s.state.Token
	return s.Err() != nil || (token.Refresh == "" && !token.Expiry.IsZero() && token.Expiry.Sub(s.store.now()) < soon)
}

// renew repeats its last failure for a while, so that requests do not queue up behind an issuer that hangs.
func (s *Session) renew(ctx context.Context) (err error) {
	if s.store.now().Before(s.retryAt) {
		return s.failure
	}
	if own, err := s.claimRenewal(ctx); !own {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	next, claim := s.state, s.state.RenewingUntil
	renewing, cancel := context.WithTimeout(ctx, renewTimeout)
	defer cancel()
	next.Token, err = s.store.issuers.Renew(renewing, s.login.Issuer, next.Token)
	if next.Token != s.state.Token {
		// If it cannot be saved now, the next call tries again.
		s.unsaved = true
		s.take(next, s.version)
	} else if err != nil {
		s.failure, s.retryAt = err, s.store.now().Add(renewPause)
	}
	saving, cancel := context.WithTimeout(ctx, renewTimeout)
	defer cancel()
	_ = s.change(saving, func(next *state) {
		if next.RenewingUntil.Equal(claim) {
			next.RenewingUntil = time.Time{}
		}
	})
	return err
}

// claimRenewal reports whether this replica is to renew the token. If not, and without an error, another has done so.
func (s *Session) claimRenewal(ctx context.Context) (own bool, _ error) {
	for due := s.state.Token.Value; s.state.Token.Refresh != ""; {
		if err := s.load(ctx); err != nil || s.state.Token.Value != due {
			return false, err
		}
		switch next, now := s.state, s.store.now(); {
		case next.Token.Refresh == "":
		case !now.Before(next.RenewingUntil):
			next.RenewingUntil = now.Add(renewTimeout)
			if err := s.save(ctx, next); !apierrors.IsConflict(err) {
				return err == nil, err
			}
		case now.Before(next.Token.Expiry) || !await.Sleep(ctx, renewPoll):
			return false, errRenewing
		}
	}
	return false, errNoRenewal
}
