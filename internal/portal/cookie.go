package portal

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/souk-project/souk/internal/kit/openid"
	"github.com/souk-project/souk/internal/portal/session"
)

// keyHeader carries a session's key. No other site can add it to a request.
const keyHeader = "X-Souk-Key"

// cookieName differs by port, as all portals on one host share their cookies.
func cookieName(req *http.Request) string {
	host := sha256.Sum256([]byte(req.Host))
	return fmt.Sprintf("souk-session-%x", host[:4])
}

// newCookie takes the empty value to delete one.
func newCookie(req *http.Request, name, value string) *http.Cookie {
	cookie := &http.Cookie{Name: name, Value: value, Path: "/", HttpOnly: true, SameSite: http.SameSiteStrictMode}
	// Only loopback does without TLS.
	if origin, err := originOf(req); err != nil || origin.Scheme == "https" {
		cookie.Secure = true
	}
	if value == "" {
		cookie.MaxAge = -1
	}
	return cookie
}

// originOf returns where the browser sees the portal.
func originOf(req *http.Request) (*url.URL, error) {
	origin, err := url.Parse(req.Header.Get("Origin"))
	switch {
	case err != nil || origin.Host != req.Host:
		return nil, failure(http.StatusForbidden, "the headers Origin and Host differ; a proxy before the portal must pass both on")
	case !openid.IsPrivate(origin):
		return nil, failure(http.StatusForbidden, "your login would travel unencrypted; open the portal by https")
	}
	return origin, nil
}

// maxCookies bounds what one request can have looked up in kcp.
const maxCookies = 4

// find tries each cookie of the name, since a neighbouring host can add its own.
func (s *server) find(req *http.Request, key string) (*session.Session, error) {
	cookies := req.CookiesNamed(cookieName(req))
	for _, cookie := range cookies[max(0, len(cookies)-maxCookies):] {
		switch found, err := s.sessions.Store.Find(req.Context(), cookie.Value, key); {
		case err == nil:
			return found, nil
		case !errors.Is(err, session.ErrEnded):
			return nil, unreachable("kcp", err)
		}
	}
	return nil, session.ErrEnded
}
