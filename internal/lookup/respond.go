package lookup

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"
	strictjson "sigs.k8s.io/json"

	"github.com/souk-project/souk/internal/kit/document"
)

const (
	maxBody = 64 << 10
	// ioTimeout bounds reading a request, and writing an answer.
	ioTimeout = time.Minute
)

// refusal is an error for the client.
type refusal struct {
	Code    int    `json:"code"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
	// Objects is set for WouldDeleteObjects.
	Objects []objectCount `json:"objects,omitempty"`
	header  http.Header
}

func refuse(code int, reason, format string, args ...any) *refusal {
	return &refusal{Code: code, Reason: reason, Message: fmt.Sprintf(format, args...), header: http.Header{}}
}

func (r *refusal) Error() string { return r.Message }

func (r *refusal) with(header, value string) *refusal {
	r.header.Set(header, value)
	return r
}

func badRequest(format string, args ...any) *refusal {
	return refuse(http.StatusBadRequest, "BadRequest", format, args...)
}

// created is an answer with status 201.
type created struct{ body any }

// endpoint is a handler whose answers, and errors, are JSON.
type endpoint func(*http.Request) (any, error)

func (e endpoint) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	deadlines := http.NewResponseController(w)
	_ = deadlines.SetReadDeadline(time.Now().Add(ioTimeout))
	body, err := e(req)
	code := http.StatusOK
	if made, ok := body.(created); ok {
		code, body = http.StatusCreated, made.body
	}
	if err != nil {
		refused, ok := errors.AsType[*refusal](err)
		if !ok {
			// The cause may name inner addresses.
			log.Log.Error(err, "A request has failed", "route", req.Pattern)
			refused = refuse(http.StatusServiceUnavailable, "Unavailable", "kcp did not answer as expected; try again, and tell the operator if it lasts").with("Retry-After", "5")
		}
		maps.Copy(w.Header(), refused.header)
		code, body = refused.Code, refused
		if code == http.StatusUnauthorized {
			w.Header().Set("WWW-Authenticate", "Bearer")
		}
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_ = deadlines.SetWriteDeadline(time.Now().Add(ioTimeout))
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body)
}

// parameters refuses unknown ones, as a misspelt one would silently be ignored.
func parameters(req *http.Request, known ...string) (url.Values, error) {
	values := req.URL.Query()
	for key := range values {
		if last := len(known) - 1; !slices.Contains(known, key) {
			return nil, badRequest("%q is no parameter; there are %s and %s", key, strings.Join(known[:last], ", "), known[last])
		}
	}
	return values, nil
}

// decode refuses unknown fields, as a misspelt one would silently change what is accepted.
func decode(req *http.Request, into any) error {
	data, err := io.ReadAll(io.LimitReader(req.Body, maxBody+1))
	if len(data) > maxBody {
		return refuse(http.StatusRequestEntityTooLarge, "TooLarge", "a request may have %d KiB", maxBody>>10)
	}
	var strict []error
	if err == nil {
		strict, err = strictjson.UnmarshalStrict(document.Plain(data), into)
	}
	if err := errors.Join(append(strict, err)...); err != nil {
		return badRequest("the body must be JSON, as /openapi.json describes it: %v", err)
	}
	return nil
}
