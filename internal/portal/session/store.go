package session

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"slices"
	"sync"
	"time"
)

// The limits of a store.
const (
	// MaxPerUser is kept by ending that user's oldest session.
	MaxPerUser = 20
	Max        = 100_000
)

// ErrFull says that the store has Max sessions.
var ErrFull = errors.New("the portal has as many sessions as it can hold; try again later")

// Store holds sessions until they end.
type Store struct {
	now func() time.Time
	max int

	mu   sync.Mutex
	byID map[string]*Session
	// byIdentity has the oldest first.
	byIdentity map[string][]*Session
}

// NewStore returns an empty store.
func NewStore() *Store {
	return &Store{now: time.Now, max: Max, byID: map[string]*Session{}, byIdentity: map[string][]*Session{}}
}

// Open starts a session that lasts for a lifetime at most.
func (st *Store) Open(login Login, lifetime time.Duration) (*Session, error) {
	st.mu.Lock()
	defer st.mu.Unlock()
	if own := st.byIdentity[login.Identity]; len(own) >= MaxPerUser {
		own[0].End()
		st.forget(own[0])
	}
	if len(st.byID) >= st.max {
		return nil, ErrFull
	}
	s := &Session{ID: rand.Text(), Key: rand.Text(), login: login, now: st.now}
	s.take(login.Token)
	s.login.Token = Token{}
	s.Context, s.end = context.WithTimeout(context.Background(), lifetime)
	st.byID[s.ID], st.byIdentity[login.Identity] = s, append(st.byIdentity[login.Identity], s)
	context.AfterFunc(s.Context, func() {
		st.mu.Lock()
		defer st.mu.Unlock()
		st.forget(s)
	})
	return s, nil
}

func (st *Store) forget(s *Session) {
	delete(st.byID, s.ID)
	identity := s.login.Identity
	st.byIdentity[identity] = slices.DeleteFunc(st.byIdentity[identity], func(other *Session) bool { return other == s })
	if len(st.byIdentity[identity]) == 0 {
		delete(st.byIdentity, identity)
	}
}

// Find returns the session that both secrets belong to, or nil.
func (st *Store) Find(id, key string) *Session {
	st.mu.Lock()
	defer st.mu.Unlock()
	s := st.byID[id]
	if s == nil || s.Err() != nil || subtle.ConstantTimeCompare([]byte(s.Key), []byte(key)) != 1 {
		return nil
	}
	return s
}

// Len counts the sessions.
func (st *Store) Len() int {
	st.mu.Lock()
	defer st.mu.Unlock()
	return len(st.byID)
}
