package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"

	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/localstack"
)

var (
	controllers = []string{install.MarketplaceController, localstack.ContentController, localstack.TerminalController, localstack.ModuleController}
	binaries    = append([]string{install.MarketplaceVirtualWorkspace, localstack.ContentVirtualWorkspace}, controllers...)
)

func download(ctx context.Context, c *http.Client, url string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return nil, err
	}
	resp, err := c.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s: %s", url, resp.Status, body)
	}
	return body, err
}

// metrics are one scrape.
type metrics string

func (b *bench) metrics(ctx context.Context, binary string) (metrics, error) {
	text, err := download(ctx, http.DefaultClient, b.stack.Process(binary).MetricsURL)
	return metrics(text), err
}

// sum adds up the samples of a metric whose labels have a text.
func (m metrics) sum(name, having string) (total float64) {
	for line := range strings.Lines(string(m)) {
		if rest, found := strings.CutPrefix(line, name); found && strings.ContainsAny(rest[:1], "{ ") && strings.Contains(rest, having) {
			value, _ := strconv.ParseFloat(strings.TrimSpace(rest[strings.LastIndex(rest, " "):]), 64)
			total += value
		}
	}
	return total
}

// writes counts every call to kcp that is no GET.
func (m metrics) writes() float64 {
	return m.sum("rest_client_requests_total", "") - m.sum("rest_client_requests_total", `method="GET"`)
}

const idleFor = time.Second

// settle waits until no controller has had work for idleFor.
func (b *bench) settle(ctx context.Context, only ...string) error {
	if only == nil {
		only = controllers
	}
	since, last := time.Now(), -1.0
	return await.Until(ctx, "the controllers to be idle", func(ctx context.Context) error {
		busy, writes := 0.0, 0.0
		for _, name := range only {
			m, err := b.metrics(ctx, name)
			if err != nil {
				return err
			}
			busy, writes = busy+m.sum("workqueue_depth", "")+m.sum("controller_runtime_active_workers", "")+m.sum("souk_uncounted_changes", ""), writes+m.writes()
		}
		if busy > 0 || writes != last {
			since, last = time.Now(), writes
		}
		if time.Since(since) < idleFor {
			return fmt.Errorf("%v items are in their queues", busy)
		}
		return nil
	})
}

// awaitSilence waits until a binary has made no call to kcp for idleFor. It is ready once it has its lists, and opens their watches only then.
func (b *bench) awaitSilence(ctx context.Context, binary string) error {
	since, last := time.Now(), -1.0
	return await.Until(ctx, "the end of the start of "+binary, func(ctx context.Context) error {
		m, err := b.metrics(ctx, binary)
		if calls := m.sum("rest_client_requests_total", ""); err != nil || calls != last {
			since, last = time.Now(), calls
		}
		if time.Since(since) < idleFor {
			return cmp.Or(err, errors.New("it still calls kcp"))
		}
		return nil
	})
}

// usage is a process's since its start.
type usage struct {
	cpuSeconds, peakMiB, residentMiB float64
}

func (b *bench) usage(binary string) (usage, error) { return usageOf(b.stack.Process(binary).OS()) }

func usageOf(p *os.Process) (usage, error) {
	process, err := procfs.NewProc(p.Pid)
	if err != nil {
		return usage{}, err
	}
	stat, statErr := process.Stat()
	status, err := process.NewStatus()
	return usage{stat.CPUTime(), float64(status.VmHWM) / mebibyte, float64(status.VmRSS) / mebibyte}, errors.Join(statErr, err)
}

// restartWith starts a binary anew, with further flags from now on.
func (b *bench) restartWith(ctx context.Context, binary string, flags ...string) error {
	process := b.stack.Process(binary)
	process.Stop()
	process.Args = append(slices.Clone(process.Args), flags...)
	return process.Start(ctx)
}

// profiled restarts a binary so that profile can be called for it, if profiles are wanted.
func (b *bench) profiled(ctx context.Context, binary string, flags ...string) (profile func(name string, length time.Duration) (wait func() error), err error) {
	if b.profiles == "" {
		return func(string, time.Duration) func() error { return func() error { return nil } }, b.restartWith(ctx, binary, flags...)
	}
	address, err := freeAddress(ctx)
	if err != nil {
		return nil, err
	}
	profile = func(name string, length time.Duration) func() error {
		var taking errgroup.Group
		taking.Go(func() error {
			data, err := download(ctx, http.DefaultClient, fmt.Sprintf("http://%s/debug/pprof/profile?seconds=%d", address, max(1, int(length.Seconds()))))
			return cmp.Or(err, os.MkdirAll(b.profiles, 0o700), os.WriteFile(filepath.Join(b.profiles, name+".pprof"), data, 0o600))
		})
		return taking.Wait
	}
	return profile, b.restartWith(ctx, binary, append(flags, "--pprof-bind-address="+address)...)
}
