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

// probesToSettle is how many probes must agree before the policy changes.
const probesToSettle = 12

var probes = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
	Name: "souk_route_probes_total", Help: "Probes of the front-proxy's route for entries: works, missing, untrusted or unknown.",
}, []string{"result"})

// copyPolicy decides where copies are stored. Every replica does so, and the leader records it.
type copyPolicy struct {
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

// newCopyPolicy goes on from the record, so that a restart during an outage changes nothing.
func newCopyPolicy(ctx context.Context, core *rest.Config, opts Options) (*copyPolicy, error) {
	if opts.RouteSettleTime < time.Second {
		return nil, fmt.Errorf("--route-settle-time: must be at least 1s, not %s", opts.RouteSettleTime)
	}
	last, err := route.ReadRecord(ctx, core)
	if err != nil && !kcpclient.IsAbsent(err) {
		return nil, err
	}
	p := &copyPolicy{
		core: core, store: opts.StoreEntries, tooMany: last.Copies == route.TooMany, changed: await.NewSignal(),
		tracker: route.Tracker{Decided: last.Copies != "", Routed: last.Routed, Settle: opts.RouteSettleTime},
	}
	// The record says routed from the first probe that works, so with copies everywhere, the route may be too new to trust.
	if last.Routed && last.Copies == route.Everywhere {
		p.tracker.Routed = false
	}
	p.probe(ctx)
	return p, nil
}

// copies is empty while the policy is undecided.
func (p *copyPolicy) copies() route.Copies { return p.current.Load().Copies }

func (p *copyPolicy) probe(ctx context.Context) {
	err := route.Probe(ctx, p.core)
	probes.WithLabelValues(resultOf(err)).Inc()
	p.tracker.Observe(err, time.Now())

	next := route.Record{Routed: p.tracker.Reached(), Copies: route.WhereNeeded}
	switch {
	case p.store == storeNever:
		next.Copies = route.Nowhere
	case p.store == storeAlways, p.tracker.Decided && !p.tracker.Routed:
		next.Copies = route.Everywhere
	case !p.tracker.Decided:
		next.Copies = ""
	case p.tooMany:
		next.Copies = route.TooMany
	}
	old := p.current.Swap(&next)
	if old == nil || old.Copies != next.Copies {
		log.FromContext(ctx).Info("Serving entries", "routed", next.Routed, "copies", next.Copies)
		p.cached.Set(next.Copies == route.Everywhere)
		p.changed.Send()
	}
}

func (p *copyPolicy) follow(ctx context.Context, f *feed.Feed) error {
	for await.Sleep(ctx, p.tracker.Settle/probesToSettle) {
		if p.tracker.Routed && await.IsClosed(f.Synced()) {
			p.tooMany = len(slices.DeleteFunc(f.Catalog.Tenants(), f.Catalog.IsServable))*len(f.Catalog.Offered()) > route.MaxCopies
		}
		p.probe(ctx)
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
func (p *copyPolicy) record(ctx context.Context) error {
	c, err := kcpclient.New(p.core)
	if err != nil {
		return err
	}
	var stored atomic.Pointer[route.Record]
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		seen, current := stored.Load(), *p.current.Load()
		if seen == nil || *seen == current {
			return
		}
		status.Count("ConfigMap", "patch")
		if err := c.Patch(ctx, current.ConfigMap(), client.Merge); err != nil {
			log.FromContext(ctx).Error(err, "Cannot record how entries are served")
		}
	}, p.tracker.Settle/probesToSettle)
	return follow.Object(ctx, p.core, route.Record{}.ConfigMap(), func(record *corev1.ConfigMap, exists bool) {
		if exists {
			stored.Store(new(route.RecordOf(record)))
		} else {
			stored.Store(nil)
		}
	})
}
