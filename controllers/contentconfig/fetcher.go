package contentconfig

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/kit/budget"
	"github.com/souk-project/souk/internal/kit/document"
	"github.com/souk-project/souk/internal/kit/fleet"
	"github.com/souk-project/souk/internal/kit/guard"
)

const (
	fetchTimeout = 10 * time.Second
	// minRetry doubles after each failure, up to the refresh interval.
	minRetry = time.Second
	// fetchesPerWorkspace bounds the connections that one workspace can hold open.
	// There is no bound across workspaces, which hanging sources could use up.
	fetchesPerWorkspace = 128
)

var (
	fetches = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "souk_content_fetches_total", Help: "Fetches of remote content: changed, unchanged or failed.",
	}, []string{"result"})
	pollers = prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "souk_content_remote_sources", Help: "Objects whose content is fetched regularly.",
	})
)

// fetcher polls remote content.
type fetcher struct {
	tuning atomic.Pointer[tuning]
	budget budget.Limit
	// authenticating are the workspaces whose objects may name credentials, or nil.
	authenticating *fleet.Fleet
	notify         func(...logicalcluster.Name)

	mu     sync.Mutex
	quotas map[logicalcluster.Name]*quota
}

// tuning is what follows from the module's settings.
type tuning struct {
	client   *guard.Client
	interval time.Duration
	// replaced is closed when other settings come.
	replaced chan struct{}
}

// tune has every source fetched again. The client is new, so that no open connection leads into a network that was taken away.
func (f *fetcher) tune(s Settings) {
	old := f.tuning.Swap(&tuning{guard.New(s.AllowedNetworks, ui.MaxContentSize, fetchTimeout), s.RefreshInterval, make(chan struct{})})
	if old != nil {
		close(old.replaced)
	}
}

// quota is shared by the pollers of a workspace.
type quota struct {
	slots   chan struct{}
	pollers int
	// reading lets one document at a time wait to be parsed, so that no workspace fills that queue.
	reading sync.Mutex
	// results bounds the bytes that its pollers hold.
	results *semaphore.Weighted
}

func (f *fetcher) join(cluster logicalcluster.Name) (q *quota, leave func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	q = cmp.Or(f.quotas[cluster], &quota{slots: make(chan struct{}, fetchesPerWorkspace), results: semaphore.NewWeighted(int64(readingsLimit(f.budget)))})
	f.quotas[cluster] = q
	q.pollers++
	pollers.Inc()
	return q, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		q.pollers--
		if q.pollers == 0 {
			delete(f.quotas, cluster)
		}
		pollers.Dec()
	}
}

// poll fetches until ctx ends, and publishes each outcome that differs from the last.
func (f *fetcher) poll(ctx context.Context, cluster logicalcluster.Name, remote *ui.RemoteConfiguration, publish func(outcome)) {
	quota, leave := f.join(cluster)
	defer leave()
	p := poller{fetcher: f, quota: quota, cluster: cluster, remote: remote}
	defer func() { quota.results.Release(p.held) }()
	for retry := minRetry; ; {
		select {
		case quota.slots <- struct{}{}:
		case <-ctx.Done():
			return
		}
		last, tuning := p.outcome, f.tuning.Load()
		p.fetch(ctx, tuning.client)
		<-quota.slots
		if p.outcome != last {
			publish(p.outcome)
			f.notify(cluster)
		}

		delay := tuning.interval
		if p.outcome.ready() {
			retry = minRetry
		} else {
			delay, retry = retry, min(2*retry, tuning.interval)
		}
		select {
		case <-time.After(wait.Jitter(delay, 0.5)):
		case <-tuning.replaced:
		case <-ctx.Done():
			return
		}
	}
}

// poller remembers what one source last sent.
type poller struct {
	*fetcher
	quota   *quota
	cluster logicalcluster.Name
	remote  *ui.RemoteConfiguration

	outcome outcome
	etag    string
	digest  [sha256.Size]byte
	// held is its share of the quota's results.
	held int64
}

func (p *poller) fetch(ctx context.Context, client *guard.Client) {
	result := "failed"
	defer func() { fetches.WithLabelValues(result).Inc() }()

	authorization, err := authorization(ctx, p.authenticating, p.cluster, p.remote.Authentication)
	if err != nil {
		p.outcome.failure = failure{ui.ReasonCredentialsUnusable, fmt.Sprintf("spec.remoteConfiguration.authentication: %v.", err)}
		return
	}
	field, url := "url", p.remote.URL
	if p.remote.InternalURL != "" {
		field, url = "internalUrl", p.remote.InternalURL
	}
	response, err := client.Get(ctx, guard.Request{URL: url, Authorization: authorization, ETag: p.etag})
	if err != nil {
		p.outcome.failure = failure{ui.ReasonFetchFailed, fmt.Sprintf("spec.remoteConfiguration.%s cannot be fetched: %v.", field, err)}
		return
	}

	result, p.outcome.failure, p.etag = "unchanged", failure{}, response.ETag
	if digest := sha256.Sum256(response.Body); !response.NotModified && digest != p.digest {
		result, p.digest = "changed", digest
		p.quota.results.Release(p.held)
		p.quota.reading.Lock()
		defer p.quota.reading.Unlock()
		p.outcome.reading = read(response.Body, document.Format(p.remote.ContentType), p.remote.URL)
		p.held = int64(p.outcome.reading.size())
		if p.quota.results.Acquire(ctx, p.held) != nil {
			p.held = 0
		}
	}
}
