package marketplace

import (
	"context"
	"maps"
	"sync/atomic"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/core/feed"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/fleet"
)

// counter counts all offerings' consumers at most once in an interval, so that any number of tenants' events cost an Offering one write.
type counter struct {
	await.FirstSync
	feed      *feed.Feed
	interval  time.Duration
	providers *fleet.Controller

	changed   await.Signal
	uncounted atomic.Int64
	latest    atomic.Pointer[catalog.Consumers]
}

func newCounter(f *feed.Feed, interval time.Duration, providers *fleet.Controller) *counter {
	c := &counter{FirstSync: await.NewFirstSync("the consumers have not been counted"), feed: f, interval: interval, providers: providers, changed: await.NewSignal()}
	c.latest.Store(&catalog.Consumers{})
	promauto.With(metrics.Registry).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "souk_uncounted_changes", Help: "Changes to the catalog since the offerings' consumers were last counted.",
	}, func() float64 { return float64(c.uncounted.Load()) })
	return c
}

func (c *counter) invalidate() {
	c.uncounted.Add(1)
	c.changed.Send()
}

func (c *counter) of(provider logicalcluster.Name, export string) marketplace.ConsumerCounts {
	return (*c.latest.Load())[provider][export]
}

func (c *counter) run(ctx context.Context) error {
	for c.changed.Send(); await.Closed(ctx, c.feed.Synced(), c.changed); await.Sleep(ctx, c.interval) {
		covered, next := c.uncounted.Load(), c.feed.Catalog.CountConsumers()
		old := *c.latest.Swap(&next)
		for _, provider := range c.feed.Catalog.Providers() {
			if !maps.Equal(old[provider], next[provider]) {
				c.providers.Enqueue(provider)
			}
		}
		c.uncounted.Add(-covered)
		c.MarkSynced()
	}
	return nil
}
