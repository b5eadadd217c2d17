package main

import (
	"net/http"
	"strings"
	"time"
)

// patient works around multicluster-provider, which never tries an endpoint again whose discovery has failed.
// kcp can put an endpoint into the slice a moment before it serves that.
type patient struct{ next http.RoundTripper }

func (p patient) RoundTrip(req *http.Request) (*http.Response, error) {
	for tries := 60; ; tries-- {
		resp, err := p.next.RoundTrip(req)
		if err != nil || resp.StatusCode == http.StatusOK || tries == 0 || !strings.HasSuffix(req.URL.Path, "/clusters/*/apis") {
			return resp, err
		}
		_ = resp.Body.Close()
		select {
		case <-req.Context().Done():
			return nil, req.Context().Err()
		case <-time.After(500 * time.Millisecond):
		}
	}
}
