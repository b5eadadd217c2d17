// Package session keeps the portal's logins where every replica finds them.
//
// A browser proves a session with two secrets. The ID is in a cookie, which no
// script can read. The key is in the page's own storage, which no other origin
// can: a cookie also goes to the host's other ports, and comes with forged requests.
// A session's record is encrypted with both, and neither is stored, so the records alone give nobody a token.
package session

import (
	"context"
	"crypto/cipher"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/souk-project/souk/internal/kit/openid"
)

// ErrEnded says that the user must sign in again.
var ErrEnded = errors.New("your session has ended; sign in again")

// Login is who signed in, and how. It never changes.
type Login struct {
	User   string
	Groups []string
	// Identity tells apart users of one name, such as two workspaces' service accounts.
	Identity string
	// Workspace is where they asked to start, if anywhere.
	Workspace string
	// Issuer is empty for a login by token.
	Issuer Issuer
	// DraftKey is the same in each of the user's sessions.
	DraftKey []byte
}

// Issuer is an OpenID provider, and the portal's client there.
type Issuer struct {
	// Organization is empty unless the issuer or the client is that organization's own.
	Organization string `json:"name"`
	URL          string `json:"issuerURL"`
	ClientID     string `json:"clientID,omitempty"`
}

// Terminal is one that a session has started, and that must end with it.
type Terminal struct {
	Workspace, Name string
	UID             types.UID
}

// state is what a record holds.
type state struct {
	Login     Login
	Expiry    time.Time
	Token     openid.Token
	Terminals []Terminal
	// RenewingUntil is set while one replica renews the token. An issuer ends a login whose refresh token it gets twice.
	RenewingUntil time.Time
}

// Session is one browser's login, in one replica. It is a context that ends with the session.
type Session struct {
	context.Context
	end    context.CancelFunc
	store  *Store
	name   string
	sealer cipher.AEAD
	login  Login
	// seen is the record's last version that the watch has shown, until that is read.
	seen atomic.Pointer[string]

	mu      sync.Mutex
	state   state
	version string
	// unsaved says that the record lacks the token that this replica has got.
	unsaved bool
	renewAt time.Time
	// failure is that of the last renewal, and stands until retryAt.
	failure error
	retryAt time.Time
	// readAt is when the record was last read.
	readAt    time.Time
	signedOut bool
}

// Login returns who it belongs to.
func (s *Session) Login() Login { return s.login }

// End ends it in every replica. Only signing out also revokes the refresh token, as some issuers then end the user's other logins too.
func (s *Session) End(ctx context.Context, signOut bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	// What is revoked and ended afterwards must be the latest.
	s.signedOut = signOut
	err := s.load(ctx)
	if err == nil {
		err = s.store.records.Delete(ctx, s.name)
	}
	if err != nil && !errors.Is(err, ErrEnded) {
		s.signedOut = false
		return err
	}
	s.end()
	return nil
}

// Terminals returns those that it has not closed, and its last token to end them with. It also works once the session has ended.
func (s *Session) Terminals() (_ []Terminal, token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state.Terminals, s.state.Token.Value
}

// ChangeTerminals may call its function more than once.
func (s *Session) ChangeTerminals(ctx context.Context, change func([]Terminal) []Terminal) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.change(ctx, func(next *state) { next.Terminals = change(slices.Clone(next.Terminals)) })
}

func (s *Session) take(next state, version string) {
	if token := next.Token; token.Value != s.state.Token.Value {
		s.renewAt = token.Expiry.Add(-min(renewAhead, token.Expiry.Sub(s.store.now())/2))
	}
	s.state, s.version = next, version
}

func (s *Session) seal(plain state) []byte {
	// It has nothing that cannot be encoded.
	data, _ := json.Marshal(plain)
	return s.sealer.Seal(nil, nil, data, nil) //nolint:gosec // It makes its own nonce.
}

// load reads the record, and ends the session if that is gone or was tampered with.
func (s *Session) load(ctx context.Context) error {
	sealed, version, err := s.store.records.Get(ctx, s.name)
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	var next state
	if data, err := s.sealer.Open(nil, nil, sealed, nil); err != nil || json.Unmarshal(data, &next) != nil {
		s.end()
		return ErrEnded
	}
	if s.unsaved {
		next.Token, next.RenewingUntil = s.state.Token, time.Time{}
	}
	s.take(next, version)
	s.readAt = s.store.now()
	return nil
}

// save fails with a conflict if the record has changed since it was read.
func (s *Session) save(ctx context.Context, next state) error {
	version, err := s.store.records.Update(ctx, s.name, s.version, s.seal(next))
	switch {
	case apierrors.IsNotFound(err):
		s.end()
		return ErrEnded
	case err == nil:
		s.unsaved = false
		s.take(next, version)
	}
	return err
}

func (s *Session) change(ctx context.Context, edit func(*state)) error {
	for {
		next := s.state
		edit(&next)
		if err := s.save(ctx, next); !apierrors.IsConflict(err) {
			return err
		}
		if err := s.load(ctx); err != nil {
			return err
		}
	}
}
