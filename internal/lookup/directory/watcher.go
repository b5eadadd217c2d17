package directory

import (
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"sync/atomic"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/core/feed"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

const (
	probeInterval = 5 * time.Second
	probeTimeout  = 5 * time.Second
	// emptyGrace is how long a slice without shards is taken for one that is being made anew.
	emptyGrace = time.Minute
)

// watcher keeps the catalog of one cluster, under one set of credentials.
//
// A watch that is cut off looks just like a quiet one, so it also probes. After an outage it fills
// a new catalog, as only that tells when all is current again, and the old one answers until then.
type watcher struct {
	credentials *lookup.ClusterCredentials
	digest      [sha256.Size]byte
	stop        func()
	changed     func()
	state       atomic.Pointer[State]
	// lastCurrent is when the catalog was last known to be current.
	lastCurrent time.Time
}

var digits = regexp.MustCompile(`\d+`)

func (w *watcher) run(ctx context.Context, source feed.Config) {
	ctx = log.IntoContext(ctx, log.FromContext(ctx).WithValues("installation", source.Installation))
	wait.JitterUntilWithContext(ctx, func(ctx context.Context) {
		err := w.follow(ctx, source)
		next := *w.state.Load()
		message := fmt.Sprintf("It is tried again every few seconds. Check that it runs, has Souk's core, and takes these credentials: %v", err)
		// An error names another port each time, which is no news.
		if ctx.Err() == nil && digits.ReplaceAllString(message, "") != digits.ReplaceAllString(next.Message, "") {
			log.FromContext(ctx).Error(err, "A cluster cannot be reached")
			next.Reason, next.Message = lookup.ReasonUnreachable, message
			w.set(next)
		}
	}, probeInterval/2, 0.5, true)
}

func (w *watcher) set(state State) {
	w.state.Store(&state)
	w.changed()
}

// follow returns once the cluster fails, and its watches have ended.
func (w *watcher) follow(ctx context.Context, source feed.Config) error {
	// A new catalog would take such a slice at its word, and have no entries.
	if err := probe(ctx, source, len(w.state.Load().Offered()) > 0 && time.Since(w.lastCurrent) < emptyGrace); err != nil {
		return err
	}
	f, err := feed.Open(source)
	if err != nil {
		return err
	}
	f.Catalog.Subscribe(func(change catalog.Change) {
		if change.AllTenants {
			w.changed()
		}
	})
	ctx, cancel := context.WithCancelCause(ctx)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		cancel(f.Start(ctx))
	}()
	defer func() { cancel(nil); <-ended }()

	for filled := f.Synced(); ; {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-filled:
			filled, w.lastCurrent = nil, time.Now()
			w.set(State{Reason: lookup.ReasonReachable, Message: "Its catalog is current.", Catalog: f.Catalog, Schema: f.SchemaOf, KCP: rest.AnonymousClientConfig(source.Core)})
		case <-time.After(probeInterval):
			// One lost request is not worth reading everything anew.
			if probe(ctx, source, false) != nil {
				if err := probe(ctx, source, false); err != nil {
					return err
				}
			}
			if waiting := f.Ready(); waiting != nil {
				next := *w.state.Load()
				next.Reason, next.Message = lookup.ReasonConnecting, fmt.Sprintf("It answers, but its catalog is not filled yet: %v.", waiting)
				w.set(next)
			} else {
				w.lastCurrent = time.Now()
			}
		}
	}
}

// probe reads a little from every shard that has providers or tenants.
func probe(ctx context.Context, source feed.Config, needProviders bool) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	for _, name := range []string{source.ProviderSlice, source.TenantSlice} {
		slice, err := kcpclient.Slice(ctx, source.Core, name)
		if err != nil {
			return err
		}
		// The installer binds the tenant export itself.
		if len(slice.Status.APIExportEndpoints) == 0 && (name == source.TenantSlice || needProviders) {
			return fmt.Errorf("the APIExportEndpointSlice %s lists no shard", name)
		}
		for _, endpoint := range slice.Status.APIExportEndpoints {
			c, err := kcpclient.New(kcpclient.At(source.Core, endpoint.URL, logicalcluster.Wildcard))
			if err == nil {
				err = c.List(ctx, kcpapi.V1alpha1.NewBindingList(), client.Limit(1))
			}
			if err != nil {
				return fmt.Errorf("read from the shard %s: %w", endpoint.URL, err)
			}
		}
	}
	return nil
}
