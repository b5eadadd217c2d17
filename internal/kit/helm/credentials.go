package helm

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
)

// Credentials are for one repository or registry.
type Credentials struct {
	Username, Password string
	// TokenHost may get them too, for a registry that has its tokens issued there.
	TokenHost string
}

// confined lets credentials reach only the host that they are for.
type confined struct {
	Credentials
	home *url.URL
	// adds is false for a registry, whose client sends them when it is asked to.
	adds bool
	next http.RoundTripper
}

func confine(next http.RoundTripper, c Credentials, s Source) (http.RoundTripper, error) {
	if c.Username+c.Password == "" {
		return next, nil
	}
	home, err := url.Parse(s.URI)
	if err != nil {
		return nil, err
	}
	isRegistry := home.Scheme == "oci"
	if isRegistry {
		home.Scheme = "https"
		if s.PlainHTTP {
			home.Scheme = "http"
		}
		// The registry's client makes the same exception.
		if home.Host == "docker.io" {
			home.Host = "registry-1.docker.io"
		}
	}
	return confined{c, home, !isRegistry, next}, nil
}

func originOf(u *url.URL) string {
	return u.Scheme + "://" + net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme]))
}

func (c confined) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	switch origin := originOf(req.URL); {
	case origin == originOf(c.home):
		if c.adds {
			req.SetBasicAuth(c.Username, c.Password)
		}
	case req.Response != nil && req.Body == nil:
		// Go passes the header on in a redirect to another port, or to a subdomain.
		req.Header.Del("Authorization")
	case req.Header.Get("Authorization") == "" && req.Body == nil:
	case origin != originOf(&url.URL{Scheme: c.home.Scheme, Host: c.TokenHost}):
		return nil, fmt.Errorf("the registry asks for the credentials to be sent to %s; to allow that, add that host to the Secret, under the key tokenHost", req.URL.Host)
	}
	return c.next.RoundTrip(req)
}
