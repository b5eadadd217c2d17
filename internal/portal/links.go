package portal

import (
	"context"
	"crypto/rand"
	"net/http"
	"sync"
)

const maxLinks = 100

// links are logins that wait for a browser, by their codes.
type links struct {
	mu     sync.Mutex
	logins map[string]signedIn
}

func (l *links) add(login signedIn) (code string, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.logins) >= maxLinks {
		return "", false
	}
	code = rand.Text()
	l.logins[code] = login
	return code, true
}

func (l *links) take(code string) (signedIn, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	login, ok := l.logins[code]
	delete(l.logins, code)
	return login, ok
}

// makeLink takes what the form for a token takes. The code is in the link's fragment, and so in no server's log.
func (s *server) makeLink(w http.ResponseWriter, req *http.Request) (any, error) {
	ctx, cancel := context.WithTimeout(req.Context(), signInTimeout)
	defer cancel()
	login, err := s.byToken(ctx, w, req)
	if err != nil {
		return nil, err
	}
	code, ok := s.pending.add(login)
	if !ok {
		return nil, failure(http.StatusTooManyRequests, "%d links are unused; use one, or restart the portal", maxLinks)
	}
	return map[string]string{"path": "/sign-in#" + code}, nil
}

func (s *server) byLink(_ context.Context, _ http.ResponseWriter, req *http.Request) (signedIn, error) {
	var in struct{ Code string }
	if err := decode(req, &in); err != nil {
		return signedIn{}, err
	}
	login, ok := s.pending.take(in.Code)
	if !ok {
		return login, failure(http.StatusUnauthorized, "this link was already used, or the portal has been restarted since. Sign in with a token from the stack's env file")
	}
	return login, nil
}
