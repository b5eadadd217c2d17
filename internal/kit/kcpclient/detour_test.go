package kcpclient

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
)

// outside is a network in which only the front-proxy's name resolves.
type outside struct {
	// shards is nil for a provider, who sees only the shards in an export's slice.
	shards, inSlice []string
	// behind is what the front-proxy has at /services/: "nothing", "an empty shard" or "bindings".
	behind string
}

const widgets = "/services/apiexport/abc/widgets"

func (o outside) RoundTrip(req *http.Request) (*http.Response, error) {
	each := func(format string, urls []string) string {
		var items []string
		for _, url := range urls {
			items = append(items, fmt.Sprintf(format, url))
		}
		return "[" + strings.Join(items, ",") + "]"
	}
	code, body := http.StatusOK, ""
	switch path := req.URL.Path; {
	case req.URL.Host != "kcp.example.com":
		return nil, errors.New("no such host")
	case strings.HasSuffix(path, "/shards") && o.shards == nil:
		code = http.StatusForbidden
	case strings.HasSuffix(path, "/shards"):
		body = `{"items": ` + each(`{"spec": {"virtualWorkspaceURL": %q}}`, o.shards) + `}`
	case path == "/clusters/abc/apis/apis.kcp.io/v1alpha1/apiexportendpointslices/widgets":
		body = `{"status": {"endpoints": ` + each(`{"url": "%s`+widgets+`"}`, o.inSlice) + `}}`
	case o.behind == "nothing":
		code = http.StatusNotFound
	case strings.HasSuffix(path, "/apibindings"):
		body = map[string]string{"an empty shard": `{"items": []}`, "bindings": `{"items": [{}]}`}[o.behind]
	default:
		body = "the front-proxy got " + req.URL.RequestURI()
	}
	return &http.Response{StatusCode: code, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader(body))}, nil
}

func TestTheFrontProxyStandsInOnlyForTheOneShard(t *testing.T) {
	const (
		inner, public = "https://root-kcp.kcp.svc.cluster.local:6443", "https://root.example.com"
		request       = widgets + "/clusters/%2A/apis?limit=1"
	)
	for _, c := range []struct {
		network     outside
		shard, want string
	}{
		{outside{[]string{inner}, nil, "bindings"}, inner, "the front-proxy got " + request},
		{outside{[]string{"https://root.kcp.svc/"}, nil, "bindings"}, "https://root.kcp.svc", "the front-proxy got " + request},
		{outside{[]string{inner}, nil, "nothing"}, inner, "it does not forward /services/"},
		{outside{[]string{inner, public}, nil, "bindings"}, inner, "kcp has 2 shards"},
		{outside{[]string{public}, nil, "bindings"}, inner, "another address"},
		{outside{[]string{public}, nil, "bindings"}, public, "no such host."},
		{outside{nil, []string{inner}, "bindings"}, inner, "the front-proxy got " + request},
		{outside{nil, []string{inner}, "an empty shard"}, inner, "it shows none of the shard's bindings"},
		{outside{nil, []string{inner, public}, "bindings"}, inner, "other shards may serve the export too"},
	} {
		config := &rest.Config{Host: "https://kcp.example.com/clusters/root:orgs", Transport: c.network}
		DetourToShard(config)
		client, err := rest.HTTPClientFor(config)
		if err != nil {
			t.Fatal(err)
		}
		req, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, c.shard+request, http.NoBody)
		resp, err := client.Do(req)
		got := fmt.Sprint(err, ".")
		if err == nil {
			body, _ := io.ReadAll(resp.Body)
			got = string(body)
			_ = resp.Body.Close()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s in %+v gives %q, and not %q", c.shard, c.network, got, c.want)
		}
	}
}
