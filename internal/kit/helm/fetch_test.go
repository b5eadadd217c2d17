package helm_test

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	chart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/souk-project/souk/internal/kit/helm"
	"github.com/souk-project/souk/test/charts"
)

func TestFetch(t *testing.T) {
	versioned := func(version string) *chart.Chart {
		return &chart.Chart{Metadata: &chart.Metadata{APIVersion: "v2", Name: "app", Version: version}}
	}
	served, err := charts.Handler(t.TempDir(), versioned("1.0.0"), versioned("2.0.0"))
	if err != nil {
		t.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/", served)
	mux.HandleFunc("/page", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") })
	mux.HandleFunc("/huge", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(bytes.Repeat([]byte{0}, helm.MaxDownload+1))
	})
	mux.HandleFunc("/forged/index.yaml", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "entries: {app: [{version: 1.0.0, digest: abc, urls: [../app-1.0.0.tgz]}]}")
	})
	server := httptest.NewServer(mux)
	defer server.Close()
	oci := "oci://" + server.Listener.Addr().String() + "/charts/app"
	fetcher := helm.Fetcher{Transport: server.Client().Transport}

	for name, tc := range map[string]struct {
		source         helm.Source
		version, fails string
	}{
		"an archive":                  {source: helm.Source{URI: server.URL + "/app-1.0.0.tgz"}, version: "1.0.0"},
		"a repository":                {source: helm.Source{URI: server.URL, Name: "app", Version: "2.0.0"}, version: "2.0.0"},
		"a registry":                  {source: helm.Source{URI: oci + ":1.0.0", PlainHTTP: true}, version: "1.0.0"},
		"a registry, version apart":   {source: helm.Source{URI: oci, Version: "2.0.0", PlainHTTP: true}, version: "2.0.0"},
		"a registry that has no TLS":  {source: helm.Source{URI: oci + ":1.0.0"}, fails: "HTTP response to HTTPS"},
		"a tag that is missing":       {source: helm.Source{URI: oci + ":3.0.0", PlainHTTP: true}, fails: "not found"},
		"a range":                     {source: helm.Source{URI: server.URL, Name: "app", Version: "^1"}, fails: "exact version"},
		"a digest that differs":       {source: helm.Source{URI: server.URL + "/forged", Name: "app", Version: "1.0.0"}, fails: "digest"},
		"a signed URL that is gone":   {source: helm.Source{URI: server.URL + "/gone.tgz?signature=secret"}, fails: "404"},
		"a web page":                  {source: helm.Source{URI: server.URL + "/page"}, fails: "not a chart's archive"},
		"more than the limit of size": {source: helm.Source{URI: server.URL + "/huge"}, fails: "32 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := fetcher.Fetch(t.Context(), tc.source)
			if tc.fails == "" && (err != nil || got.Metadata.Version != tc.version) {
				t.Fatalf("got %v, %v; want version %s", got, err, tc.version)
			}
			if tc.fails != "" && (err == nil || !strings.Contains(err.Error(), tc.fails) || strings.Contains(err.Error(), "secret")) {
				t.Fatalf("got %v; want an error with %q", err, tc.fails)
			}
		})
	}

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := fetcher.Fetch(ended, helm.Source{URI: oci + ":1.0.0", PlainHTTP: true}); err == nil {
		t.Error("a pull outlived its context")
	}
}
