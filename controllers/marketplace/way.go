package marketplace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/souk-project/souk/internal/core/feed"
	"github.com/souk-project/souk/internal/core/route"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/fleet"
	"github.com/souk-project/souk/internal/kit/follow"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/kit/status"
)

// StoreEntries is the value of --store-entries.
type StoreEntries string

const (
	storeAlways StoreEntries = "true"
	storeNever  StoreEntries = "false"
	storeAuto   StoreEntries = "auto"
)

// Set takes auto, and whatever a boolean flag does.
func (s *StoreEntries) Set(text string) error {
	if on, err := strconv.ParseBool(text); err == nil {
		text = strconv.FormatBool(on)
	} else if text != string(storeAuto) {
		return errors.New("must be auto, true or false")
	}
	*s = StoreEntries(text)
	return nil
}

func (s StoreEntries) String() string { return string(s) }

// Type names the value in the flag's help.
func (StoreEntries) Type() string { return "string" }

// probesToSettle is how many probes must agree before the way changes.
const probesToSettle = 12

var probes = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
	Name: "souk_route_probes_total", Help: "Probes of the front-proxy's route for entries: works, missing, untrusted or unknown.",
}, []string{"result"})

// way decides where copies are stored. Every replica does so, and the leader records it.
type way struct {
	core    *rest.Config
	store   StoreEntries
	tracker route.Tracker
	// tooMany keeps tenants from having kcp filled with copies, by making their own workspaces unservable.
	tooMany bool
	// cached is on while copies are stored everywhere. At other times there may be more of them than fit in memory.
	cached  fleet.Switch
	current atomic.Pointer[route.Record]
	// changed is sent when the copies' place has.
	changed await.Signal
}

// newWay goes on from the record, so that a restart during an outage changes nothing.
func newWay(ctx context.Context, core *rest.Config, opts Options) (*way, error) {
	if opts.RouteSettleTime < time.Second {
		return nil, fmt.Errorf("--route-settle-time: must be at least 1s, not %s", opts.RouteSettleTime)
	}
	last, err := route.ReadRecord(ctx, core)
	if err != nil && !kcpclient.IsAbsent(err) {
		return nil, err
	}
	w := &way{
		core: core, store: opts.StoreEntries, tooMany: last.Copies == route.TooMany, changed: await.NewSignal(),
		tracker: route.Tracker{Decided: last.Copies != "", Routed: last.Routed, Settle: opts.RouteSettleTime},
	}
	// The record says routed from the first probe that works, so with copies everywhere, the route may be too new to trust.
	if last.Routed && last.Copies == route.Everywhere {
		w.tracker.Routed = false
	}
	w.probe(ctx)
	return w, nil
}

// copies is empty while the way is undecided.
func (w *way) copies() route.Copies { return w.current.Load().Copies }

func (w *way) probe(ctx context.Context) {
	err := route.Probe(ctx, w.core)
	probes.WithLabelValues(resultOf(err)).Inc()
	w.tracker.Observe(err, time.Now())

	next := route.Record{Routed: w.tracker.Reached(), Copies: route.WhereNeeded}
	switch {
	case w.store == storeNever:
		next.Copies = route.Nowhere
	case w.store == storeAlways, w.tracker.Decided && !w.tracker.Routed:
		next.Copies = route.Everywhere
	case !w.tracker.Decided:
		next.Copies = ""
	case w.tooMany:
		next.Copies = route.TooMany
	}
	old := w.current.Swap(&next)
	if old == nil || old.Copies != next.Copies {
		log.FromContext(ctx).Info("Serving entries", "routed", next.Routed, "copies", next.Copies)
		w.cached.Set(next.Copies == route.Everywhere)
		w.changed.Send()
	}
}

func (w *way) follow(ctx context.Context, f *feed.Feed) error {
	for await.Sleep(ctx, w.tracker.Settle/probesToSettle) {
		if w.tracker.Routed && await.IsClosed(f.Synced()) {
			w.tooMany = len(slices.DeleteFunc(f.Catalog.Tenants(), f.Catalog.IsServable))*len(f.Catalog.Offered()) > route.MaxCopies
		}
		w.probe(ctx)
	}
	return nil
}

func resultOf(probe error) string {
	switch {
	case probe == nil:
		return "works"
	case errors.Is(probe, route.ErrMissing):
		return "missing"
	case errors.Is(probe, route.ErrUntrusted):
		return "untrusted"
	default:
		return "unknown"
	}
}

// record keeps the ConfigMap true, also after the installer has made it anew.
func (w *way) record(ctx context.Context) error {
	c, err := kcpclient.New(w.core)
	if err != nil {
		return err
	}
	var stored atomic.Pointer[route.Record]
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		seen, current := stored.Load(), *w.current.Load()
		if seen == nil || *seen == current {
			return
		}
		status.Count("ConfigMap", "patch")
		if err := c.Patch(ctx, current.ConfigMap(), client.Merge); err != nil {
			log.FromContext(ctx).Error(err, "Cannot record how entries are served")
		}
	}, w.tracker.Settle/probesToSettle)
	return follow.Object(ctx, w.core, route.Record{}.ConfigMap(), func(record *corev1.ConfigMap, exists bool) {
		if exists {
			stored.Store(new(route.RecordOf(record)))
		} else {
			stored.Store(nil)
		}
	})
}
