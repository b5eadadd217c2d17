package guard_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/souk-project/souk/internal/kit/guard"
)

var loopback = guard.Networks{netip.MustParsePrefix("127.0.0.1/32")}

func TestClient(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "[%s%s]", r.Header.Get("Authorization"), r.Referer())
	}
	other, secure := httptest.NewServer(http.HandlerFunc(echo)), httptest.NewTLSServer(http.HandlerFunc(echo))
	defer other.Close()
	defer secure.Close()

	mux := http.NewServeMux()
	mux.HandleFunc("/echo", echo)
	mux.Handle("/here", http.RedirectHandler("/echo", http.StatusFound))
	mux.Handle("/away", http.RedirectHandler(other.URL, http.StatusFound))
	mux.Handle("/loop", http.RedirectHandler("/loop", http.StatusFound))
	mux.Handle("/unlisted", http.RedirectHandler(strings.Replace(other.URL, "127.0.0.1", "127.0.0.2", 1), http.StatusFound))
	mux.HandleFunc("/full", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, strings.Repeat("x", 1024)) })
	mux.HandleFunc("/announced", func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "1025") })
	mux.HandleFunc("/zipped", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		zipped := gzip.NewWriter(w)
		defer zipped.Close()
		_, _ = io.WriteString(zipped, strings.Repeat("x", 1025))
	})
	mux.HandleFunc("/stale", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNotModified) })
	mux.HandleFunc("/broken", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	server := httptest.NewServer(mux)
	defer server.Close()

	client := guard.New(loopback, 1<<10, time.Minute)
	for url, want := range map[string]string{
		server.URL + "/here?key=private": "[Bearer token]",
		server.URL + "/away?key=private": "[]",
		server.URL + "/full":             strings.Repeat("x", 1024),
		server.URL + "/loop":             "it redirects more than 5 times",
		server.URL + "/unlisted":         "its address is loopback, link-local or private, and the operator's --allow-networks does not list it",
		server.URL + "/announced":        "it is larger than the limit of 1 KiB",
		server.URL + "/zipped":           "it is larger than the limit of 1 KiB",
		server.URL + "/stale":            "the server answers 304 Not Modified",
		server.URL + "/missing":          "the server answers 404 Not Found",
		server.URL + "/broken":           "the connection failed, or the answer is not sound HTTP",
		secure.URL:                       "the server's certificate is not trusted, has expired, or is for another host",
		"file:///content.json":           "it is not of the form https://HOST/PATH",
	} {
		response, err := client.Get(t.Context(), guard.Request{URL: url, Authorization: "Bearer token"})
		got := string(response.Body)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", url, got, want)
		}
	}
}

func TestLoopbackIsRefusedByDefaultAlsoByName(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the server was reached") }))
	defer server.Close()
	for _, url := range []string{server.URL, strings.Replace(server.URL, "127.0.0.1", "localhost", 1)} {
		if _, err := guard.New(nil, 1<<10, time.Minute).Get(t.Context(), guard.Request{URL: url}); err == nil || !strings.Contains(err.Error(), "--allow-networks") {
			t.Errorf("%s: got %v", url, err)
		}
	}
}

func TestTheTimeLimitCoversTheBody(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}))
	defer server.Close()
	if _, err := guard.New(loopback, 1<<10, 50*time.Millisecond).Get(t.Context(), guard.Request{URL: server.URL}); fmt.Sprint(err) != "it took longer than the limit of 50ms" {
		t.Errorf("got %v", err)
	}
}
