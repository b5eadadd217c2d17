package fleet

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

var (
	memberCount = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "souk_export_workspaces", Help: "Workspaces with a Bound binding to the export. The lookup service names another installation's export <cluster>/<export>.",
	}, []string{"export"})
	shardCount = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "souk_export_shards", Help: "Shards on which the export is followed.",
	}, []string{"export"})
	slicePresent = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "souk_export_slice_present", Help: "1 while the export's APIExportEndpointSlice exists. At 0, known shards are still followed.",
	}, []string{"export"})
	watchErrors = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "souk_export_watch_errors_total", Help: "Watches through the export that failed and were retried. While it rises, answers may be out of date.",
	}, []string{"export"})
)

// observe updates the gauges. The caller holds f.mu.
func (f *Fleet) observe() {
	memberCount.WithLabelValues(f.source.label()).Set(float64(f.view.count()))
	shardCount.WithLabelValues(f.source.label()).Set(float64(len(f.shards)))
	present := 0.0
	if f.slice != nil {
		present = 1
	}
	slicePresent.WithLabelValues(f.source.label()).Set(present)
}

// observed counts a shard's failed lists and watches. A reflector would not tell of
// a refused connection, which is the commonest failure: it retries that in silence.
type observed struct {
	next   http.RoundTripper
	export string
}

func (o observed) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := o.next.RoundTrip(req)
	switch {
	case req.Context().Err() != nil:
	case err != nil:
		watchErrors.WithLabelValues(o.export).Inc()
		log.FromContext(req.Context()).Error(err, "A shard cannot be reached, so its objects stay as they were last seen", "shard", req.URL.Host)
	// The other two answer an old resourceVersion, and a watch-list that kcp does not know.
	case resp.StatusCode >= http.StatusBadRequest && resp.StatusCode != http.StatusGone && resp.StatusCode != http.StatusUnprocessableEntity:
		watchErrors.WithLabelValues(o.export).Inc()
	}
	return resp, err
}
