package portal

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/souk-project/souk/internal/kit/openid"
	"github.com/souk-project/souk/internal/portal/session"
)

const (
	// maxMessage bounds what the portal reads itself, such as a token.
	maxMessage  = 64 << 10
	readTimeout = 30 * time.Second
)

// Scripts come from the portal alone. Styles may be inline, as Luigi and xterm.js write their own.
const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; font-src 'self'; connect-src 'self'; " +
	"img-src 'self' data: https: http:; frame-src https: http:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'"

func withHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentSecurityPolicy)
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, req)
	})
}

// failure is an error for the user. It is sent as a Kubernetes Status, so that the pages read all errors alike.
func failure(code int32, format string, args ...any) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{Code: code, Message: fmt.Sprintf(format, args...)}}
}

// statusOf takes an error that is no failure for one of a server behind the portal.
func statusOf(err error) metav1.Status {
	status := metav1.Status{Code: http.StatusServiceUnavailable, Message: err.Error()}
	if known, ok := errors.AsType[*apierrors.StatusError](err); ok {
		status = known.ErrStatus
	} else if errors.Is(err, session.ErrEnded) {
		status.Code, status.Reason = http.StatusUnauthorized, "SessionEnded"
	} else if _, refused := errors.AsType[openid.Refusal](err); refused {
		status.Code = http.StatusUnauthorized
	}
	status.APIVersion, status.Kind, status.Status = "v1", "Status", metav1.StatusFailure
	return status
}

func fail(w http.ResponseWriter, err error) {
	status := statusOf(err)
	send(w, int(status.Code), status)
}

func send(w http.ResponseWriter, code int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body)
}

// endpoint is a handler that answers with JSON.
type endpoint func(http.ResponseWriter, *http.Request) (any, error)

func (e endpoint) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	req.Body = http.MaxBytesReader(w, req.Body, maxMessage)
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(readTimeout))
	if body, err := e(w, req); err != nil {
		fail(w, err)
	} else {
		send(w, http.StatusOK, body)
	}
}

func decode(req *http.Request, into any) error {
	if err := json.NewDecoder(req.Body).Decode(into); err != nil {
		return failure(http.StatusBadRequest, "the request must be JSON of up to %d KiB: %v", maxMessage>>10, err)
	}
	return nil
}
