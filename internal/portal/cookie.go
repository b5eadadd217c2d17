package portal

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"

	"github.com/souk-project/souk/internal/portal/session"
)

// keyHeader carries a session's key. No other site can add it to a request.
const keyHeader = "X-Souk-Key"

// cookieName differs by port, as all portals on one host share their cookies.
func cookieName(req *http.Request) string {
	host := sha256.Sum256([]byte(req.Host))
	return fmt.Sprintf("souk-session-%x", host[:4])
}

// setCookie takes the empty ID to delete it.
func setCookie(w http.ResponseWriter, req *http.Request, id string) {
	cookie := &http.Cookie{Name: cookieName(req), Value: id, Path: "/", HttpOnly: true, SameSite: http.SameSiteStrictMode}
	// Only loopback does without TLS.
	if origin, err := originOf(req); err != nil || origin.Scheme == "https" {
		cookie.Secure = true
	}
	if id == "" {
		cookie.MaxAge = -1
	}
	http.SetCookie(w, cookie)
}

// originOf returns where the browser sees the portal.
func originOf(req *http.Request) (*url.URL, error) {
	origin, err := url.Parse(req.Header.Get("Origin"))
	switch {
	case err != nil || origin.Host != req.Host:
		return nil, failure(http.StatusForbidden, "the headers Origin and Host differ; a proxy before the portal must pass both on")
	case !isPrivate(origin):
		return nil, failure(http.StatusForbidden, "your login would travel unencrypted; open the portal by https")
	}
	return origin, nil
}

// find tries each cookie of the name, since a neighbouring host can add its own.
func (s *server) find(req *http.Request, key string) (*session.Session, error) {
	for _, cookie := range req.CookiesNamed(cookieName(req)) {
		if found := s.sessions.Find(cookie.Value, key); found != nil {
			return found, nil
		}
	}
	return nil, session.ErrEnded
}
