package portal

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/souk-project/souk/internal/portal/session"
)

const (
	// maxBody is what kcp takes.
	maxBody        = 3 << 20
	requestTimeout = 2 * time.Minute
)

// No other header passes, in either direction: no cookie, no impersonation, no upgrade.
var (
	requestHeaders  = []string{"Accept", "Accept-Encoding", "Content-Type"}
	responseHeaders = []string{"Content-Encoding", "Content-Type", "Retry-After", "Warning"}
)

// request returns a call, as the user, of what a URL such as /api/kcp/clusters/root/version stands for.
func (s *server) request(ctx context.Context, own *session.Session, method string, asked *url.URL, body io.Reader) (*http.Request, error) {
	name, rest, _ := strings.Cut(strings.TrimPrefix(asked.Path, "/api/"), "/")
	base := s.upstreams[name]
	if base == nil || !strings.HasPrefix(rest, "clusters/") || rest != path.Clean(rest) {
		return nil, failure(http.StatusNotFound, "the path must be /api/API/clusters/WORKSPACE/…, where API is kcp, marketplace or content")
	}
	token, err := own.Token()
	if err != nil {
		return nil, err
	}
	target := *base
	target.Path, target.RawQuery = strings.TrimSuffix(base.Path, "/")+"/"+rest, asked.RawQuery
	req, err := http.NewRequestWithContext(ctx, method, target.String(), body)
	if err != nil {
		return nil, failure(http.StatusBadRequest, "%v", err)
	}
	req.Header.Set("Authorization", "Bearer "+token)
	return req, nil
}

// during returns a context that also ends with the session.
func during(ctx context.Context, own *session.Session) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(own.Context, func() { cancel(session.ErrEnded) })
	return ctx, func() { stop(); cancel(nil) }
}

func (s *server) proxy(w http.ResponseWriter, req *http.Request) {
	own, err := s.find(req, req.Header.Get(keyHeader))
	if err != nil {
		fail(w, err)
		return
	}
	if req.ContentLength > maxBody {
		fail(w, failure(http.StatusRequestEntityTooLarge, "an object may have up to %d MiB", maxBody>>20))
		return
	}
	ctx, cancel := context.WithTimeout(req.Context(), requestTimeout)
	defer cancel()
	ctx, stop := during(ctx, own)
	defer stop()
	ctx, stopChecking := s.whileAllowed(ctx, own, req.Method, req.URL)
	defer stopChecking()
	var body io.Reader
	if req.ContentLength != 0 {
		body = http.MaxBytesReader(w, req.Body, maxBody)
	}
	out, err := s.request(ctx, own, req.Method, req.URL, body)
	if err != nil {
		fail(w, err)
		return
	}
	out.ContentLength = req.ContentLength
	copyHeaders(out.Header, req.Header, requestHeaders)
	resp, err := s.kcp.Do(out) //nolint:gosec // The host is one of the operator's three.
	if err != nil {
		fail(w, unreachable(serviceNames[req.PathValue("upstream")], err))
		return
	}
	defer resp.Body.Close()
	copyHeaders(w.Header(), resp.Header, responseHeaders)
	// What a tenant has stored is never a page of the portal.
	w.Header().Set("Content-Security-Policy", "sandbox; default-src 'none'; frame-ancestors 'none'")
	w.WriteHeader(resp.StatusCode)
	if _, err := io.Copy(w, resp.Body); err != nil {
		// The browser must not take a part for the whole.
		panic(http.ErrAbortHandler)
	}
}

var serviceNames = map[string]string{"kcp": "kcp", "marketplace": "the marketplace", "content": "the navigation service"}

func copyHeaders(to, from http.Header, names []string) {
	for _, name := range names {
		if values := from.Values(name); len(values) > 0 {
			to[name] = values
		}
	}
}
