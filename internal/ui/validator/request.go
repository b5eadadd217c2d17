package validator

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/kit/document"
	"github.com/souk-project/souk/internal/ui/luigi"
)

const (
	// maxRequestSize has room for a document of full size in which JSON escapes every byte.
	maxRequestSize = 8 * ui.MaxContentSize
	// maxFindings keeps a response small, however long the paths in it are.
	maxFindings = 1000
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
	// slots bound the memory in use, as a document's tree is many times its size.
	slots chan struct{}
}

func newValidation() validation {
	return validation{slots: make(chan struct{}, runtime.GOMAXPROCS(0))}
}

func (v validation) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	in, err := decodeRequest(http.MaxBytesReader(w, req.Body, maxRequestSize))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		http.Error(w, fmt.Sprintf("the request is too large; the limit on a document is %d KiB", ui.MaxContentSize>>10), http.StatusRequestEntityTooLarge)
		return
	} else if err != nil {
		http.Error(w, `send a JSON object with the strings "contentType" and "contentConfiguration": `+err.Error(), http.StatusBadRequest)
		return
	}
	select {
	case v.slots <- struct{}{}:
	case <-req.Context().Done():
		return
	}
	out := validate(in)
	<-v.slots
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
