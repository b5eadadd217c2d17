package validator

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"golang.org/x/sync/semaphore"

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
	large *semaphore.Weighted
	// checking bounds the documents that are in memory as trees, which are many times their size.
	checking *semaphore.Weighted
}

func newValidation() validation {
	return validation{semaphore.NewWeighted(largeAtOnce), semaphore.NewWeighted(1)}
}

func (v validation) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	body := http.MaxBytesReader(w, req.Body, maxRequestSize)
	// A failed read fails again below.
	start, _ := io.ReadAll(io.LimitReader(body, smallRequest))
	if len(start) == smallRequest {
		if v.large.Acquire(req.Context(), 1) != nil {
			return
		}
		defer v.large.Release(1)
	}
	in, err := decodeRequest(io.MultiReader(bytes.NewReader(start), body))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		http.Error(w, fmt.Sprintf("the request is too large; the limit on a document is %d KiB", ui.MaxContentSize>>10), http.StatusRequestEntityTooLarge)
		return
	} else if err != nil {
		http.Error(w, `send a JSON object with the strings "contentType" and "contentConfiguration": `+err.Error(), http.StatusBadRequest)
		return
	}
	if v.checking.Acquire(req.Context(), 1) != nil {
		return
	}
	out := func() response {
		defer v.checking.Release(1)
		return validate(in)
	}()
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(out)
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
