package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/localstack"
)

const (
	// streamsEach stays below the streams that a server allows on one connection.
	streamsEach = 50
	eventsEach  = 4
)

// audience is a number of open watches, which wait for a line with a text.
type audience struct {
	size    int
	awaited atomic.Pointer[[]byte]
	// arrivals has room for one from each watch, and so has failures.
	arrivals chan time.Time
	failures chan error
	close    func()
}

// listen opens a watch on each address, from that address's current version.
func (b *bench) listen(ctx context.Context, addresses []string) (*audience, error) {
	ctx, cancel := context.WithCancel(ctx)
	a := &audience{size: len(addresses), arrivals: make(chan time.Time, len(addresses)), failures: make(chan error, len(addresses))}
	var (
		reading sync.WaitGroup
		clients []*http.Client
	)
	a.close = func() {
		cancel()
		reading.Wait()
		for _, c := range clients {
			utilnet.CloseIdleConnectionsFor(c.Transport)
		}
	}
	for i, address := range addresses {
		if i%streamsEach == 0 {
			c, err := b.connect(wire{})
			if err != nil {
				return a, err
			}
			clients = append(clients, c)
		}
		body, err := openWatch(ctx, clients[len(clients)-1], address)
		if err != nil {
			return a, err
		}
		reading.Go(func() { a.read(body) })
	}
	return a, nil
}

func openWatch(ctx context.Context, c *http.Client, address string) (io.ReadCloser, error) {
	var list metav1.List
	first, err := download(ctx, c, address+"?limit=1")
	if err := cmp.Or(err, json.Unmarshal(first, &list)); err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address+"?watch=true&resourceVersion="+list.ResourceVersion, http.NoBody)
	if err != nil {
		return nil, err
	}
	resp, err := c.Do(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode != http.StatusOK {
		return nil, errors.Join(fmt.Errorf("watch %s: %s", address, resp.Status), resp.Body.Close())
	}
	return resp.Body, nil
}

func (a *audience) read(body io.ReadCloser) {
	defer body.Close()
	var told *[]byte
	lines := bufio.NewScanner(body)
	for lines.Scan() {
		if awaited := a.awaited.Load(); awaited != told && bytes.Contains(lines.Bytes(), *awaited) {
			told = awaited
			a.arrivals <- time.Now()
		}
	}
	a.failures <- fmt.Errorf("a watch has ended: %w", cmp.Or(lines.Err(), io.EOF))
}

// time returns the milliseconds from the start of a write until each watch had a line with the text.
func (a *audience) time(ctx context.Context, text string, write func() error) (times sample, err error) {
	a.awaited.Store(new([]byte(text)))
	start := time.Now()
	if err := write(); err != nil {
		return nil, err
	}
	for len(times) < a.size {
		select {
		case at := <-a.arrivals:
			times = append(times, at.Sub(start).Seconds()*1000)
		case err := <-a.failures:
			return nil, err
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	return times, nil
}

// event prepares a change, and returns a text that shows it, and the write that makes it.
type event func(ctx context.Context, export int) (text string, write func() error)

// p99 returns a measurement over several events, with only its own watches open.
func (b *bench) p99(ctx context.Context, exports *int, address func(i int) string, next event) func() (float64, error) {
	return func() (float64, error) {
		addresses := make([]string, b.watchers)
		for i := range addresses {
			addresses[i] = address(i)
		}
		a, err := b.listen(ctx, addresses)
		defer a.close()
		var all sample
		for n := 0; n < eventsEach && err == nil; n++ {
			*exports++
			if err := errors.Join(b.providers[0].create(ctx, emptyExport(*exports)), b.quiet(ctx)); err != nil {
				return 0, err
			}
			var times sample
			text, write := next(ctx, *exports)
			times, err = a.time(ctx, text, write)
			all = append(all, times...)
		}
		if err != nil {
			return 0, err
		}
		return all.quantile(0.99), nil
	}
}

// watch runs without the controller, whose writes for each new offering would be most of the load.
func (b *bench) watch(ctx context.Context) error {
	b.stack.Process(install.MarketplaceController).Stop()
	profile, err := b.profiled(ctx, install.MarketplaceVirtualWorkspace, wideLimits...)
	if err := cmp.Or(err, b.publish(ctx)); err != nil {
		return err
	}
	provider, exports := b.providers[0], b.entries
	offer := func(ctx context.Context, export int) (string, func() error) {
		return exportName(export), func() error { return provider.Create(ctx, offering(export, 0)) }
	}
	bind := func(ctx context.Context, i int) (string, func() error) {
		export, err := provider.Export(ctx, exportName(i))
		if err := cmp.Or(err, provider.Create(ctx, offering(i, 0)), b.quiet(ctx)); err != nil {
			return "", func() error { return err }
		}
		name := fmt.Sprint("new-binding-", i)
		return name, func() error {
			return b.tenant.Create(ctx, b.tenant.Version.BindingTo(name, provider.Path.String(), export))
		}
	}
	at := func(base string, w *workspace, path string) string {
		return base + w.cluster.Path().RequestPath() + path
	}
	souk, kcp := b.stack.MarketplaceURL(), b.stack.ShardURL()

	b.progress("Watching, with %d watchers", b.watchers)
	taken := profile("watch", 30*time.Second)
	s, err := b.inTurn(
		b.p99(ctx, &exports, func(i int) string { return at(souk, b.tenants[i%len(b.tenants)], entriesPath) }, offer),
		b.p99(ctx, &exports, func(int) string { return at(kcp, provider, "/apis/marketplace.platform-mesh.io/v1alpha1/offerings") }, offer),
		b.p99(ctx, &exports, func(int) string { return at(souk, b.tenant, entriesPath) }, bind),
		b.p99(ctx, &exports, func(int) string { return at(kcp, b.tenant, "/apis/apis.kcp.io/"+string(b.root.Version)+"/apibindings") }, bind),
	)
	if err := errors.Join(err, taken()); err != nil {
		return err
	}
	const direct = "as many kcp watches of it"
	b.compare(fmt.Sprintf("A new offering reaches %d watchers in %d workspaces, p99", b.watchers, min(b.watchers, len(b.tenants))), "ms", s[0], direct, s[1], atMost(1.5))
	b.compare(fmt.Sprintf("A new binding reaches %d watchers in its workspace, p99", b.watchers), "ms", s[2], direct, s[3], atMost(1.5))
	return nil
}

// quiet waits until kcp has used under a fifth of a core since the last look, but no longer than a few seconds.
func (b *bench) quiet(ctx context.Context) error {
	const look = 200 * time.Millisecond
	last, start := -1.0, time.Now()
	return wait.PollUntilContextCancel(ctx, look, true, func(context.Context) (bool, error) {
		u, err := b.usage(localstack.KCP)
		used := u.cpuSeconds - last
		last = u.cpuSeconds
		return used < look.Seconds()/5 || time.Since(start) > 3*time.Second, err
	})
}
