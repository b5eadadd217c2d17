package session

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func open(t *testing.T, st *Store, login Login) *Session {
	t.Helper()
	s, err := st.Open(login, time.Hour)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.End)
	return s
}

func TestFindTakesBothSecrets(t *testing.T) {
	st := NewStore()
	a, b := open(t, st, Login{Identity: "a"}), open(t, st, Login{Identity: "b"})
	if st.Find(a.ID, a.Key) != a {
		t.Fatal("a session is not found by its own secrets")
	}
	for _, pair := range [][2]string{{a.ID, ""}, {"", a.Key}, {a.ID, b.Key}, {a.Key, a.ID}} {
		if st.Find(pair[0], pair[1]) != nil {
			t.Errorf("%q found a session", pair)
		}
	}
	a.End()
	if st.Find(a.ID, a.Key) != nil {
		t.Error("an ended session is found")
	}
}

func TestLimits(t *testing.T) {
	st := NewStore()
	st.max = MaxPerUser + 1
	other, oldest := open(t, st, Login{Identity: "other"}), open(t, st, Login{Identity: "busy"})
	for range MaxPerUser {
		open(t, st, Login{Identity: "busy"})
	}
	if oldest.Err() == nil || other.Err() != nil || st.Len() != st.max {
		t.Errorf("oldest: %v, another user's: %v, sessions: %d", oldest.Err(), other.Err(), st.Len())
	}
	if _, err := st.Open(Login{Identity: "late"}, time.Hour); !errors.Is(err, ErrFull) {
		t.Errorf("a full store answers %v", err)
	}
}

func TestRenewal(t *testing.T) {
	errDown := errors.New("the issuer is down")
	for name, c := range map[string]struct {
		after     time.Duration
		renewal   error
		noRenewal bool
		want      string
		wantErr   error
	}{
		"not due":                   {after: 8 * time.Minute, want: "old"},
		"due":                       {after: 9 * time.Minute, want: "new"},
		"over":                      {after: time.Hour, want: "new"},
		"issuer down, token good":   {after: 9 * time.Minute, renewal: errDown, want: "old"},
		"issuer down, token over":   {after: time.Hour, renewal: errDown, wantErr: errDown},
		"refused, token good":       {after: 9 * time.Minute, renewal: ErrEnded, want: "old"},
		"refused, token over":       {after: time.Hour, renewal: ErrEnded, wantErr: ErrEnded},
		"no renewal, token good":    {after: 9 * time.Minute, noRenewal: true, want: "old"},
		"no renewal, token is over": {after: 10 * time.Minute, noRenewal: true, wantErr: ErrEnded},
	} {
		t.Run(name, func(t *testing.T) {
			st, now := NewStore(), time.Unix(1e9, 0)
			st.now = func() time.Time { return now }
			token := Token{Value: "old", Expiry: now.Add(10 * time.Minute)}
			if !c.noRenewal {
				token.Renew = func(context.Context) (Token, error) { return Token{Value: "new"}, c.renewal }
			}
			s := open(t, st, Login{Token: token})
			now = now.Add(c.after)
			if got, err := s.Token(); got != c.want || !errors.Is(err, c.wantErr) {
				t.Errorf("got %q, %v", got, err)
			}
			if ended := s.Err() != nil; ended != errors.Is(c.wantErr, ErrEnded) {
				t.Errorf("ended: %t", ended)
			}
		})
	}
}

func TestConcurrentRequestsRenewOnce(t *testing.T) {
	var renewals atomic.Int32
	s := open(t, NewStore(), Login{Token: Token{Expiry: time.Unix(1, 0), Renew: func(context.Context) (Token, error) {
		return Token{Value: fmt.Sprint(renewals.Add(1)), Expiry: time.Now().Add(time.Hour)}, nil
	}}})
	var requests sync.WaitGroup
	for range 50 {
		requests.Go(func() {
			if got, err := s.Token(); got != "1" {
				t.Errorf("got %q, %v", got, err)
			}
		})
	}
	requests.Wait()
}

func TestTheEndIsForeseenWhileTheTokenStillWorks(t *testing.T) {
	for name, c := range map[string]struct {
		after   time.Duration
		renewal error
		want    bool
	}{
		"time is left":    {after: time.Minute, renewal: ErrEnded},
		"it is renewed":   {after: 590 * time.Second},
		"issuer down":     {after: 590 * time.Second, renewal: errors.New("down")},
		"renewal refused": {after: 590 * time.Second, renewal: ErrEnded, want: true},
	} {
		st, now := NewStore(), time.Unix(1e9, 0)
		st.now = func() time.Time { return now }
		s := open(t, st, Login{Token: Token{Value: "old", Expiry: now.Add(10 * time.Minute), Renew: func(context.Context) (Token, error) { return Token{Value: "new"}, c.renewal }}})
		now = now.Add(c.after)
		if got := s.EndsWithin(20 * time.Second); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
		s.End()
		if !s.EndsWithin(0) || s.LastToken() == "" {
			t.Errorf("%s: after the end, the token is %q", name, s.LastToken())
		}
	}
}
