package main

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/localstack"
)

const (
	entriesPath = "/apis/marketplace.platform-mesh.io/v1alpha1/marketplaceentries"
	contentPath = "/apis/ui.platform-mesh.io/v1alpha1/contentconfigurations"
)

// wideLimits keep the limiter in the path, with bounds that one tenant on loopback does not reach.
var wideLimits = []string{"--max-workspace-qps=65535", "--max-workspace-requests-inflight=65535", "--max-workspace-watches=65535"}

// wire is how a client talks. Its zero value is HTTP/2 without compression.
type wire struct {
	// With gzip, it asks for that, and unpacks it.
	http1, gzip bool
}

// connect returns a tenant's client with a connection of its own.
func (b *bench) connect(w wire) (*http.Client, error) {
	config := b.stack.Config(localstack.AcmeAdmin, localstack.Root)
	if w.http1 {
		config.NextProtos = []string{"http/1.1"}
	}
	// A dialer keeps client-go from sharing one transport.
	config.DisableCompression, config.Dial = !w.gzip, new(net.Dialer).DialContext
	return rest.HTTPClientFor(config)
}

// drain reads a whole answer, and returns its size.
func drain(ctx context.Context, c *http.Client, address string) (int64, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, http.NoBody)
	if err != nil {
		return 0, err
	}
	resp, err := c.Do(req)
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return 0, fmt.Errorf("%s: %s", address, resp.Status)
	}
	return io.Copy(io.Discard, resp.Body)
}

// awaitItems returns a list once it has at least so many items.
func awaitItems(ctx context.Context, c *http.Client, address string, least int) (body []byte, items int, err error) {
	err = await.Until(ctx, address, func(ctx context.Context) (err error) {
		var list struct{ Items []struct{} }
		if body, err = download(ctx, c, address); err == nil {
			err = json.Unmarshal(body, &list)
		}
		items = len(list.Items)
		if err == nil && items < least {
			err = fmt.Errorf("it has %d of %d items", items, least)
		}
		return err
	})
	return body, items, err
}

// rate returns a measurement of the lists a second that all connections get together.
func (b *bench) rate(ctx context.Context, address string, w wire) func() (float64, error) {
	return func() (float64, error) {
		clients, whole := make([]*http.Client, b.connections), int64(0)
		for i := range clients {
			var err error
			if clients[i], err = b.connect(w); err != nil {
				return 0, err
			}
			defer utilnet.CloseIdleConnectionsFor(clients[i].Transport)
			if whole, err = drain(ctx, clients[i], address); err != nil {
				return 0, err
			}
		}
		var (
			group errgroup.Group
			lists atomic.Int64
		)
		start := time.Now()
		for _, c := range clients {
			group.Go(func() error {
				for time.Since(start) < b.round {
					// kcp's resourceVersion may gain a digit.
					if size, err := drain(ctx, c, address); err != nil || size < whole {
						return cmp.Or(err, fmt.Errorf("%s gave %d bytes, and then %d", address, whole, size))
					}
					lists.Add(1)
				}
				return nil
			})
		}
		err := group.Wait()
		return float64(lists.Load()) / time.Since(start).Seconds(), err
	}
}

// static serves bytes with the stack's certificate, and nothing else to do.
func (b *bench) static(plain []byte) (*httptest.Server, error) {
	pair, err := tls.LoadX509KeyPair(b.stack.Path(localstack.CertFile), b.stack.Path(localstack.KeyFile))
	if err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	if _, err := packer.Write(plain); cmp.Or(err, packer.Close()) != nil {
		return nil, errors.New("cannot compress the list")
	}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body := plain
		if req.Header.Get("Accept-Encoding") == "gzip" {
			body = packed.Bytes()
			w.Header().Set("Content-Encoding", "gzip")
		}
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
		_, _ = w.Write(body)
	}))
	server.EnableHTTP2, server.TLS = true, &tls.Config{NextProtos: []string{"h2", "http/1.1"}, Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
	server.StartTLS()
	return server, nil
}

func (b *bench) lists(ctx context.Context) error {
	profile, err := b.profiled(ctx, install.MarketplaceVirtualWorkspace, wideLimits...)
	if err != nil {
		return err
	}
	c, err := b.connect(wire{})
	if err != nil {
		return err
	}
	path := b.tenant.Path.RequestPath() + entriesPath
	served, stored := b.stack.MarketplaceURL()+path, b.stack.ShardURL()+path
	body, items, err := awaitItems(ctx, c, served, b.entries)
	if err != nil {
		return err
	}
	storedBody, _, err := awaitItems(ctx, c, stored, items)
	if err != nil {
		return err
	}
	static, err := b.static(body)
	if err != nil {
		return err
	}
	defer static.Close()

	work, kcp := fmt.Sprintf("List of %d entries, %d KB, with %d TenantConfigs", items, len(body)/1000, b.tenantConfigs), fmt.Sprintf("kcp, %d KB", len(storedBody)/1000)
	b.progress("%s", work)
	for _, protocol := range []string{"1.1", "2"} {
		plain, packed := wire{http1: protocol == "1.1"}, wire{http1: protocol == "1.1", gzip: true}
		taken := profile("lists-http"+protocol, time.Duration(6*b.rounds)*b.round)
		s, err := b.inTurn(
			b.rate(ctx, served, plain), b.rate(ctx, stored, plain), b.rate(ctx, static.URL, plain),
			b.rate(ctx, served, packed), b.rate(ctx, stored, packed), b.rate(ctx, static.URL, packed),
		)
		if err := errors.Join(err, taken()); err != nil {
			return err
		}
		work := work + ", HTTP/" + protocol
		b.compare(work, "/s", s[0], kcp, s[1], atLeast(10))
		b.compare(work, "/s", s[0], "static TLS server", s[2], atLeast(0.9))
		b.compare(work+", gzip", "/s", s[3], "kcp", s[4], atLeast(10))
		b.compare(work+", gzip", "/s", s[3], "static TLS server", s[5], atLeast(0.9))
	}
	return b.warmCalls(ctx, install.MarketplaceVirtualWorkspace, c, served)
}

// warmCalls counts calls to kcp during requests that follow a cold one, within the time for which access is remembered.
func (b *bench) warmCalls(ctx context.Context, binary string, c *http.Client, address string) error {
	const requests = 100
	if err := cmp.Or(b.restartWith(ctx, binary), b.awaitSilence(ctx, binary)); err != nil {
		return err
	}
	var calls [2]float64
	for i, count := range []int{1, requests} {
		for range count {
			if _, err := drain(ctx, c, address); err != nil {
				return err
			}
		}
		m, err := b.metrics(ctx, binary)
		if err != nil {
			return err
		}
		calls[i] = m.sum("rest_client_requests_total", "")
	}
	if calls[0] == 0 {
		return fmt.Errorf("%s does not count its calls to kcp", binary)
	}
	b.state(fmt.Sprintf("Calls to kcp for %d warm requests to %s", requests, binary), "calls", sample{calls[1] - calls[0]}, atMost(0))
	return nil
}

// latency returns a measurement of the median milliseconds that fetching addresses one after another takes.
func (b *bench) latency(ctx context.Context, c *http.Client, addresses ...string) func() (float64, error) {
	return func() (float64, error) {
		var times sample
		for start := time.Now(); time.Since(start) < b.round/2; {
			begun := time.Now()
			for _, address := range addresses {
				if _, err := drain(ctx, c, address); err != nil {
					return 0, err
				}
			}
			times = append(times, time.Since(begun).Seconds()*1000)
		}
		return times.median(), nil
	}
}

func (b *bench) navigation(ctx context.Context) error {
	c, err := b.connect(wire{gzip: true})
	if err != nil {
		return err
	}
	served := b.stack.ContentURL() + b.tenant.Path.RequestPath() + contentPath
	if err := b.restartWith(ctx, localstack.ContentVirtualWorkspace, wideLimits...); err != nil {
		return err
	}
	var sources []string
	for i, provider := range b.providers {
		sources = append(sources, b.stack.ShardURL()+provider.cluster.Path().RequestPath()+contentPath+"?labelSelector="+url.QueryEscape(ui.ContentForLabel+"="+exportName(i)))
		if _, _, err := awaitItems(ctx, c, sources[i], 1); err != nil {
			return err
		}
	}
	body, _, err := awaitItems(ctx, c, served, b.sources)
	if err != nil {
		return err
	}
	s, err := b.inTurn(b.latency(ctx, c, served), b.latency(ctx, c, sources...))
	if err != nil {
		return err
	}
	b.compare(fmt.Sprintf("Navigation for %d bindings, %d KB", b.sources, len(body)/1000), "ms", s[0], "a kcp list for each, in sequence", s[1], atMost(0.05))
	return b.warmCalls(ctx, localstack.ContentVirtualWorkspace, c, served)
}
