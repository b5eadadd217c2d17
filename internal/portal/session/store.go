package session

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/souk-project/souk/internal/kit/openid"
)

// The limits of a store.
const (
	// MaxPerUser is kept by ending that user's oldest session.
	MaxPerUser = 20
	Max        = 50_000
)

// maxUnread is how long a session that is in use goes by the watch alone.
const maxUnread = 15 * time.Second

// ErrFull says that the store has Max sessions.
var ErrFull = errors.New("the portal has as many sessions as it can hold; try again later")

// Record is what anyone who can read a session's record learns of it.
type Record struct {
	Name, Version string
	// Owner is a hash of the user's identity.
	Owner  string
	Expiry time.Time
}

// Records are kept where all replicas reach them. Their errors are those of Kubernetes.
type Records interface {
	Create(ctx context.Context, record Record, sealed []byte) (version string, _ error)
	Get(ctx context.Context, name string) (sealed []byte, version string, _ error)
	Update(ctx context.Context, name, version string, sealed []byte) (next string, _ error)
	// Delete does not mind one that is gone.
	Delete(ctx context.Context, name string) error
}

// Issuers renew and revoke tokens, as an openid.Client does.
type Issuers interface {
	Renew(context.Context, Issuer, openid.Token) (openid.Token, error)
	Revoke(context.Context, Issuer, openid.Token) error
}

// Store is one replica's view of the sessions.
type Store struct {
	records Records
	issuers Issuers
	now     func() time.Time
	max     int

	mu sync.Mutex
	// known has every record. One that this replica has made, and that the watch has not shown yet, has no version.
	known map[string]Record
	// live has the sessions that browsers have shown this replica the secrets of.
	live map[string]*Session
}

// NewStore returns a store that must be told of each record, by Observe.
func NewStore(records Records, issuers Issuers) *Store {
	return &Store{records: records, issuers: issuers, now: time.Now, max: Max, known: map[string]Record{}, live: map[string]*Session{}}
}

// Observe takes an event of a watch of the records.
func (st *Store) Observe(record Record, exists bool) {
	st.mu.Lock()
	defer st.mu.Unlock()
	st.known[record.Name] = record
	if !exists {
		delete(st.known, record.Name)
	}
	if s := st.live[record.Name]; s != nil && exists {
		s.seen.Store(&record.Version)
	} else if s != nil {
		s.end()
	}
}

// nameOf and the key differ in their prefix, so the first tells nothing of the second.
func nameOf(id, key string) string {
	return fmt.Sprintf("session-%.20x", sha256.Sum256(fmt.Appendf(nil, "name %q %q", id, key)))
}

func (st *Store) newSession(id, key string) *Session {
	secret := sha256.Sum256(fmt.Appendf(nil, "key %q %q", id, key))
	// Only a key of another length is an error.
	block, _ := aes.NewCipher(secret[:])
	sealer, _ := cipher.NewGCMWithRandomNonce(block)
	s := &Session{store: st, name: nameOf(id, key), sealer: sealer}
	s.Context, s.end = context.WithCancel(context.Background())
	return s
}

// Open starts a session that lasts for a lifetime at most, and returns its secrets.
func (st *Store) Open(ctx context.Context, login Login, token openid.Token, lifetime time.Duration) (id, key string, _ error) {
	id, key = rand.Text(), rand.Text()
	s, first := st.newSession(id, key), state{Login: login, Token: token, Expiry: st.now().Add(lifetime)}
	defer s.end()
	record := Record{Name: s.name, Owner: fmt.Sprintf("%.16x", sha256.Sum256([]byte(login.Identity))), Expiry: first.Expiry}
	own := st.where(func(other Record) bool { return other.Owner == record.Owner })
	for _, oldest := range own[:max(0, len(own)-MaxPerUser+1)] {
		if err := st.delete(ctx, oldest); err != nil {
			return "", "", err
		}
	}
	if st.Len() >= st.max {
		return "", "", ErrFull
	}
	if _, err := st.records.Create(ctx, record, s.seal(first)); err != nil {
		return "", "", err
	}
	st.mu.Lock()
	defer st.mu.Unlock()
	if _, watched := st.known[record.Name]; !watched {
		st.known[record.Name] = record
	}
	return id, key, nil
}

// where returns the records that match, those that end first at the start.
func (st *Store) where(matches func(Record) bool) (records []Record) {
	st.mu.Lock()
	defer st.mu.Unlock()
	for _, record := range st.known {
		if matches(record) {
			records = append(records, record)
		}
	}
	slices.SortFunc(records, func(a, b Record) int { return a.Expiry.Compare(b.Expiry) })
	return records
}

func (st *Store) delete(ctx context.Context, record Record) error {
	err := st.records.Delete(ctx, record.Name)
	if err == nil {
		st.Observe(record, false)
	}
	return err
}

// Find returns the session that both secrets belong to, or ErrEnded.
func (st *Store) Find(ctx context.Context, id, key string) (*Session, error) {
	st.mu.Lock()
	s := st.live[nameOf(id, key)]
	st.mu.Unlock()
	if s != nil {
		s.reread(ctx)
		return s, st.confirm(ctx, s)
	}
	s = st.newSession(id, key)
	if err := s.load(ctx); err != nil {
		s.end()
		return nil, err
	}
	s.login = s.state.Login
	s = st.keep(s)
	return s, st.confirm(ctx, s)
}

// keep returns the one that another request has read meanwhile, if there is one.
func (st *Store) keep(s *Session) *Session {
	st.mu.Lock()
	defer st.mu.Unlock()
	if other := st.live[s.name]; other != nil {
		s.end()
		return other
	}
	st.live[s.name] = s
	left := s.state.Expiry.Sub(st.now())
	if left <= 0 {
		s.end()
	}
	expiry := time.AfterFunc(left, s.end)
	context.AfterFunc(s, func() {
		expiry.Stop()
		st.clearUp(s)
	})
	return s
}

// reread notices a sign-out that a watch has missed while it was broken. While kcp fails, the session goes on.
func (s *Session) reread(ctx context.Context) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if now := s.store.now(); now.Sub(s.readAt) > maxUnread {
		s.readAt = now
		_ = s.load(ctx)
	}
}

// confirm reads the record of a session that the watch has not shown, as that might not show its deletion either.
func (st *Store) confirm(ctx context.Context, s *Session) error {
	st.mu.Lock()
	watched := st.known[s.name].Version != ""
	st.mu.Unlock()
	switch {
	case s.Err() != nil:
		return ErrEnded
	case watched:
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.load(ctx)
}

// clearUp is done by each replica that has the session.
func (st *Store) clearUp(s *Session) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s), renewTimeout)
	defer cancel()
	s.mu.Lock()
	// After the end of its lifetime, the record may have other terminals.
	_ = s.load(ctx)
	token, signedOut := s.state.Token, s.signedOut
	s.mu.Unlock()
	err := st.delete(ctx, Record{Name: s.name})
	st.mu.Lock()
	delete(st.live, s.name)
	st.mu.Unlock()
	if signedOut && token.Refresh != "" {
		err = errors.Join(err, st.issuers.Revoke(ctx, s.login.Issuer, token))
	}
	if err != nil {
		log.Log.Error(err, "Cannot clear up after a session", "user", s.login.User)
	}
}

// Sweep deletes the records whose time is up, and ends the sessions whose deletion the watch has missed.
func (st *Store) Sweep(ctx context.Context) {
	// A replica that has the session goes first, as only that can end its terminals.
	for _, record := range st.where(func(r Record) bool { return st.now().After(r.Expiry.Add(renewTimeout)) }) {
		if err := st.delete(ctx, record); err != nil {
			log.Log.Error(err, "Cannot delete a session whose time is up")
			return
		}
	}
	st.mu.Lock()
	live := slices.Collect(maps.Values(st.live))
	st.mu.Unlock()
	for _, s := range live {
		_ = st.confirm(ctx, s)
	}
}

// Len counts the sessions of all replicas.
func (st *Store) Len() int {
	st.mu.Lock()
	defer st.mu.Unlock()
	return len(st.known)
}
