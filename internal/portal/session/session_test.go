package session

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/souk-project/souk/internal/kit/openid"
)

var errDown = errors.New("it is down")

// world has the records of two replicas, and an issuer that takes each refresh token once. The specs hold the same against kcp.
type world struct {
	a, b *Store

	mu       sync.Mutex
	records  map[string]Record
	sealed   map[string][]byte
	versions int
	// deaf keeps the watches from showing anything.
	deaf bool
	// failSaves is how many updates fail after the next renewal.
	failSaves, failing int

	renewals int
	revoked  []string
	// outcome is that of each renewal. It replaces the refresh token unless it is errDown.
	outcome error
}

func inWorld(t *testing.T, test func(*testing.T, *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{records: map[string]Record{}, sealed: map[string][]byte{}}
		w.a, w.b = NewStore(w, w), NewStore(w, w)
		test(t, w)
	})
}

func (w *world) put(record Record, sealed []byte) string {
	w.versions++
	record.Version = fmt.Sprint(w.versions)
	w.records[record.Name], w.sealed[record.Name] = record, sealed
	if !w.deaf {
		w.a.Observe(record, sealed != nil)
		w.b.Observe(record, sealed != nil)
	}
	return record.Version
}

func (w *world) Create(_ context.Context, record Record, sealed []byte) (string, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.put(record, sealed), nil
}

func (w *world) Get(_ context.Context, name string) ([]byte, string, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.sealed[name] == nil {
		return nil, "", apierrors.NewNotFound(schema.GroupResource{}, name)
	}
	return w.sealed[name], w.records[name].Version, nil
}

func (w *world) Update(_ context.Context, name, version string, sealed []byte) (string, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.failing > 0:
		w.failing--
		return "", errDown
	case w.sealed[name] == nil:
		return "", apierrors.NewNotFound(schema.GroupResource{}, name)
	case w.records[name].Version != version:
		return "", apierrors.NewConflict(schema.GroupResource{}, name, nil)
	}
	return w.put(w.records[name], sealed), nil
}

func (w *world) Delete(_ context.Context, name string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.put(Record{Name: name}, nil)
	return nil
}

func (w *world) Renew(_ context.Context, _ Issuer, token openid.Token) (openid.Token, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case errors.Is(w.outcome, errDown):
		w.failing = w.failSaves
		return token, errDown
	case token.Refresh != fmt.Sprint("refresh-", w.renewals):
		token.Refresh = ""
		return token, openid.Refusal("it was used before")
	}
	w.renewals++
	token.Refresh, w.failing = fmt.Sprint("refresh-", w.renewals), w.failSaves
	if w.outcome == nil {
		token.Value, token.Expiry = fmt.Sprint("token-", w.renewals), time.Now().Add(10*time.Minute)
	}
	return token, w.outcome
}

func (w *world) Revoke(_ context.Context, _ Issuer, token openid.Token) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.revoked = append(w.revoked, token.Refresh)
	return nil
}

// open returns a session as each replica has it. Its token lasts for ten minutes.
func (w *world) open(t *testing.T, identity, refresh string) (a, b *Session) {
	t.Helper()
	id, key, err := w.a.Open(t.Context(), Login{Identity: identity}, openid.Token{Value: "token-0", Expiry: time.Now().Add(10 * time.Minute), Refresh: refresh}, 12*time.Hour)
	a, errA := w.a.Find(t.Context(), id, key)
	b, errB := w.b.Find(t.Context(), id, key)
	if err := errors.Join(err, errA, errB); err != nil {
		t.Fatal(err)
	}
	return a, b
}

// pass moves the bubble's clock, which takes no time.
func pass(d time.Duration) {
	<-time.After(d)
	synctest.Wait()
}

func wantToken(t *testing.T, s *Session, want string) {
	t.Helper()
	if got, err := s.Token(); got != want {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}

func TestARecordTakesBothSecretsAndShowsNoToken(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		id, key, _ := w.a.Open(t.Context(), Login{User: "dana"}, openid.Token{Value: "token-0"}, time.Hour)
		for _, pair := range [][2]string{{id, ""}, {"", key}, {key, id}, {id + key[:1], key[1:]}} {
			if _, err := w.b.Find(t.Context(), pair[0], pair[1]); !errors.Is(err, ErrEnded) {
				t.Errorf("%q: %v", pair, err)
			}
		}
		if s, err := w.b.Find(t.Context(), id, key); err != nil || s.Login().User != "dana" {
			t.Errorf("its own secrets give %v", err)
		}
		w.mu.Lock()
		stored := fmt.Appendf(slices.Clone(w.sealed[nameOf(id, key)]), "%v", w.records)
		w.mu.Unlock()
		if slices.ContainsFunc([]string{id, key, "token-0", "dana"}, func(text string) bool { return bytes.Contains(stored, []byte(text)) }) {
			t.Errorf("the record has %q", stored)
		}
		pass(time.Hour)
		if _, err := w.a.Find(t.Context(), id, key); !errors.Is(err, ErrEnded) || w.a.Len() != 0 {
			t.Errorf("after its lifetime: %v, and %d records", err, w.a.Len())
		}
	})
}

func TestSigningOutHoldsInEveryReplicaAndRevokesTheLatestToken(t *testing.T) {
	for _, deaf := range []bool{false, true} {
		inWorld(t, func(t *testing.T, w *world) {
			w.deaf = deaf
			a, b := w.open(t, "dana", "refresh-0")
			pass(9 * time.Minute)
			wantToken(t, b, "token-1")
			if err := a.End(t.Context(), true); err != nil {
				t.Fatal(err)
			}
			w.b.Sweep(t.Context())
			synctest.Wait()
			if b.Err() == nil || !slices.Equal(w.revoked, []string{"refresh-1"}) {
				t.Errorf("deaf %t: the other replica has %v, and %v are revoked", deaf, b.Err(), w.revoked)
			}
		})
	}
}

func TestASignOutHoldsWhileAWatchIsBroken(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		id, key, _ := w.a.Open(t.Context(), Login{}, openid.Token{Refresh: "refresh-0"}, time.Hour)
		a, _ := w.a.Find(t.Context(), id, key)
		_, before := w.b.Find(t.Context(), id, key)
		w.deaf = true
		ended := a.End(t.Context(), false)
		pass(maxUnread + time.Second)
		if _, after := w.b.Find(t.Context(), id, key); before != nil || ended != nil || !errors.Is(after, ErrEnded) || len(w.revoked) > 0 {
			t.Errorf("got %v, %v and %v, and %v are revoked", before, ended, after, w.revoked)
		}
	})
}

func TestAFailedRenewalIsNotRepeatedAtOnceAndUndoesNoOther(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		a, b := w.open(t, "dana", "refresh-0")
		pass(time.Hour)
		w.outcome, w.failSaves = errDown, 1
		wantToken(t, b, "")
		w.outcome, w.failSaves = nil, 0
		wantToken(t, b, "")
		pass(renewTimeout)
		wantToken(t, a, "token-1")
		wantToken(t, b, "token-1")
		pass(time.Hour)
		wantToken(t, b, "token-2")
	})
}

func TestLimits(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.a.max = MaxPerUser + 1
		other, _ := w.open(t, "other", "")
		_, oldest := w.open(t, "busy", "")
		for range MaxPerUser {
			pass(time.Second)
			w.open(t, "busy", "")
		}
		if oldest.Err() == nil || other.Err() != nil || w.b.Len() != w.a.max {
			t.Errorf("oldest: %v, another user's: %v, sessions: %d", oldest.Err(), other.Err(), w.b.Len())
		}
		if _, _, err := w.a.Open(t.Context(), Login{Identity: "late"}, openid.Token{}, time.Hour); !errors.Is(err, ErrFull) {
			t.Errorf("a full store answers %v", err)
		}
	})
}

func TestRenewal(t *testing.T) {
	refused := openid.Refusal("no")
	for name, c := range map[string]struct {
		after         time.Duration
		outcome       error
		refresh, want string
		wantErr       error
	}{
		"not due":                   {after: 8 * time.Minute, refresh: "refresh-0", want: "token-0"},
		"due":                       {after: 9 * time.Minute, refresh: "refresh-0", want: "token-1"},
		"over":                      {after: time.Hour, refresh: "refresh-0", want: "token-1"},
		"issuer down, token good":   {after: 9 * time.Minute, refresh: "refresh-0", outcome: errDown, want: "token-0"},
		"issuer down, token over":   {after: time.Hour, refresh: "refresh-0", outcome: errDown, wantErr: errDown},
		"refused, token good":       {after: 9 * time.Minute, refresh: "refresh-0", outcome: refused, want: "token-0"},
		"refused, token over":       {after: time.Hour, refresh: "refresh-0", outcome: refused, wantErr: ErrEnded},
		"no renewal, token good":    {after: 9 * time.Minute, want: "token-0"},
		"no renewal, token is over": {after: 10 * time.Minute, wantErr: ErrEnded},
	} {
		inWorld(t, func(t *testing.T, w *world) {
			w.outcome = c.outcome
			s, _ := w.open(t, "dana", c.refresh)
			pass(c.after)
			if got, err := s.Token(); got != c.want || !errors.Is(err, c.wantErr) || (s.Err() != nil) != errors.Is(c.wantErr, ErrEnded) {
				t.Errorf("%s: got %q and %v; the session has %v", name, got, err, s.Err())
			}
		})
	}
}

func TestARotatedRefreshTokenIsNeverLost(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		a, b := w.open(t, "dana", "refresh-0")
		w.outcome = openid.Refusal("there is no ID token")
		pass(9 * time.Minute)
		wantToken(t, a, "token-0")

		w.outcome, w.failSaves = nil, 1
		wantToken(t, b, "token-2")
		wantToken(t, b, "token-2")
		wantToken(t, a, "token-2")
		pass(time.Hour)
		wantToken(t, a, "token-3")
	})
}

func TestConcurrentRequestsOfTwoReplicasRenewOnce(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.deaf = true
		a, b := w.open(t, "dana", "refresh-0")
		for round := range 50 {
			pass(10 * time.Minute)
			var requests sync.WaitGroup
			for _, s := range []*Session{a, b} {
				requests.Go(func() { wantToken(t, s, fmt.Sprint("token-", round+1)) })
			}
			requests.Wait()
		}
	})
}

func TestTheEndIsForeseenWhileTheTokenStillWorks(t *testing.T) {
	for name, c := range map[string]struct {
		after   time.Duration
		refresh string
		outcome error
		want    bool
	}{
		"time is left":    {after: time.Minute},
		"it is renewed":   {after: 590 * time.Second, refresh: "refresh-0"},
		"issuer down":     {after: 590 * time.Second, refresh: "refresh-0", outcome: errDown},
		"renewal refused": {after: 590 * time.Second, refresh: "revoked", want: true},
	} {
		inWorld(t, func(t *testing.T, w *world) {
			w.outcome = c.outcome
			a, b := w.open(t, "dana", c.refresh)
			pass(c.after)
			if got := a.EndsWithin(20 * time.Second); got != c.want {
				t.Errorf("%s: got %t", name, got)
			}
			err := errors.Join(b.ChangeTerminals(t.Context(), func(all []Terminal) []Terminal { return append(all, Terminal{Name: "one"}) }), a.End(t.Context(), true))
			if terminals, token := a.Terminals(); err != nil || !a.EndsWithin(0) || len(terminals) != 1 || token == "" {
				t.Errorf("%s: after the end: %v, %v and the token %q", name, err, terminals, token)
			}
		})
	}
}
