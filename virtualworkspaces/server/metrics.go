package server

import (
	"strconv"
	"sync"

	"github.com/felixge/httpsnoop"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

var (
	requests = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "souk_requests_total", Help: "Finished requests to a virtual workspace.",
	}, []string{"service", "verb", "code"})
	requestSeconds = promauto.With(metrics.Registry).NewHistogramVec(prometheus.HistogramOpts{
		Name: "souk_request_duration_seconds", Help: "Duration of requests other than watches.",
		Buckets: prometheus.ExponentialBuckets(0.0005, 3, 10),
	}, []string{"service", "verb"})
	openWatches = promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "souk_watches", Help: "Open watches.",
	}, []string{"service"})
	throttled = prometheus.NewCounter(prometheus.CounterOpts{
		Name: "souk_throttled_requests_total", Help: "Requests that got 429 because their workspace had reached a limit.",
	})
	accessReviews = prometheus.NewCounter(prometheus.CounterOpts{
		Name: "souk_access_reviews_total", Help: "Questions about access that the cache could not answer, and kcp was asked.",
	})
)

// registerCounters waits for a Host, because a counter without labels would show in every service of the image's one program.
var registerCounters = sync.OnceFunc(func() { metrics.Registry.MustRegister(throttled, accessReviews) })

func observeRequest(service, verb string, outcome httpsnoop.Metrics) {
	requests.WithLabelValues(service, verb, strconv.Itoa(outcome.Code)).Inc()
	if verb != "watch" {
		requestSeconds.WithLabelValues(service, verb).Observe(outcome.Duration.Seconds())
	}
}
