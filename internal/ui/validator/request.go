package validator

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/kit/document"
	"github.com/souk-project/souk/internal/ui/luigi"
)

const (
	// maxRequestSize has room for a document of full size in which JSON escapes every byte.
	maxRequestSize = 8 * ui.MaxContentSize
	// maxFindings keeps a response small, however long the paths in it are.
	maxFindings = 1000
	// Only largeAtOnce requests of over smallRequest are read at a time, so slow uploads hold up no small ones.
	smallRequest, largeAtOnce = 256 << 10, 2
	// maxWaiting requests may wait to be read, and as many to be checked. Each holds about smallRequest.
	maxWaiting = 128
)

type request struct {
	ContentType string `json:"contentType"`
	Content     string `json:"contentConfiguration"`
}

type response struct {
	Parsed   string    `json:"parsedConfiguration,omitempty"`
	Errors   []finding `json:"validationErrors,omitempty"`
	Warnings []finding `json:"warnings,omitempty"`
}

type finding struct {
	Message string `json:"message"`
	Path    string `json:"path,omitempty"`
	Line    int    `json:"line,omitempty"`
	Column  int    `json:"column,omitempty"`
}

// validation answers POST /validate.
type validation struct {
	large queue
	// checking bounds the documents that are in memory as trees, which are many times their size.
	checking queue
}

func newValidation() validation {
	return validation{newQueue(largeAtOnce, maxWaiting), newQueue(1, maxWaiting)}
}

func (v validation) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	// The server's time limits are for slow clients, so each starts again after a wait for a turn.
	deadlines := http.NewResponseController(w)
	_ = deadlines.SetWriteDeadline(time.Time{})
	body := http.MaxBytesReader(w, req.Body, maxRequestSize)
	start, err := io.ReadAll(io.LimitReader(body, smallRequest))
	if len(start) == smallRequest {
		if err = v.large.enter(req.Context()); err == nil {
			defer v.large.leave()
			_ = deadlines.SetReadDeadline(time.Now().Add(requestTimeout))
		}
	}
	var (
		in  request
		out response
	)
	if err == nil {
		in, err = decodeRequest(io.MultiReader(bytes.NewReader(start), body))
	}
	if err == nil {
		// A deadline that passed now would cancel the request.
		_ = deadlines.SetReadDeadline(time.Time{})
		out, err = v.check(req.Context(), in)
	}
	_ = deadlines.SetWriteDeadline(time.Now().Add(requestTimeout))
	if err != nil {
		refuse(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(out)
}

func (v validation) check(ctx context.Context, in request) (response, error) {
	if err := v.checking.enter(ctx); err != nil {
		return response{}, err
	}
	defer v.checking.leave()
	return validate(in), nil
}

func refuse(w http.ResponseWriter, err error) {
	switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
	case tooLarge:
		http.Error(w, fmt.Sprintf("the request is too large; the limit on a document is %d KiB", ui.MaxContentSize>>10), http.StatusRequestEntityTooLarge)
	case errors.Is(err, errBusy):
		w.Header().Set("Retry-After", "1")
		http.Error(w, err.Error(), http.StatusTooManyRequests)
	case errors.Is(err, os.ErrDeadlineExceeded):
		http.Error(w, fmt.Sprintf("the request took over %s to arrive; send it again", requestTimeout), http.StatusRequestTimeout)
	default:
		http.Error(w, `send a JSON object with the strings "contentType" and "contentConfiguration": `+err.Error(), http.StatusBadRequest)
	}
}

func decodeRequest(body io.Reader) (request, error) {
	data, err := io.ReadAll(body)
	if err != nil {
		return request{}, err
	}
	var in *request
	data = document.Plain(data)
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&in); err != nil {
		return request{}, err
	}
	if in == nil || !json.Valid(data) {
		return request{}, errors.New("the body is not one object")
	}
	return *in, nil
}

func validate(in request) response {
	format := document.Format(strings.ToLower(in.ContentType))
	if format != document.JSON && format != document.YAML {
		return response{Errors: []finding{{Message: "contentType: must be json or yaml, not " + document.Quote(in.ContentType)}}}
	}
	report := luigi.Check([]byte(in.Content), format, "")
	return response{Parsed: report.Result, Errors: findings(report.Problems.Errors()), Warnings: findings(report.Problems.Warnings())}
}

func findings(problems document.Problems) []finding {
	var all []finding
	for i, p := range problems {
		if i == maxFindings {
			return append(all, finding{Message: fmt.Sprintf("and %d more, which `souk validate` lists", len(problems)-i)})
		}
		all = append(all, finding{Message: p.String(), Path: p.Path.String(), Line: p.Line, Column: p.Column})
	}
	return all
}
