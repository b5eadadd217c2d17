package fleet

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

var (
	memberCount = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "souk_export_workspaces", Help: "Workspaces with a Bound binding to the export.",
	}, []string{"export"})
	shardCount = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "souk_export_shards", Help: "Shards on which the export is followed.",
	}, []string{"export"})
	slicePresent = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "souk_export_slice_present", Help: "1 while the export's APIExportEndpointSlice exists.",
	}, []string{"export"})
	watchErrors = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "souk_export_watch_errors_total", Help: "Watches through the export that failed and were retried.",
	}, []string{"export"})
)

// observe updates the gauges. The caller holds f.mu.
func (f *Fleet) observe() {
	memberCount.WithLabelValues(f.opts.Slice).Set(float64(len(f.members)))
	shardCount.WithLabelValues(f.opts.Slice).Set(float64(len(f.shards)))
	present := 0.0
	if f.slice != nil {
		present = 1
	}
	slicePresent.WithLabelValues(f.opts.Slice).Set(present)
}
