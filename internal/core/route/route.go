// Package route is about the front-proxy's mapping that sends requests for entries, at kcp's own URL, to the virtual workspace.
// kcp does not document such mappings, so Souk tries the route, and never assumes it.
package route

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"

	"k8s.io/client-go/rest"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
)

// Entries is the resource that is routed.
var Entries = marketplace.GroupVersion.WithResource("marketplaceentries")

// EntriesPath follows a workspace's URL.
var EntriesPath = path.Join("/apis", Entries.Group, Entries.Version, Entries.Resource)

// Pattern is the mapping's path.
var Pattern = "/clusters/{cluster}" + EntriesPath

// A request with ProbeHeader is answered by the virtual workspace with that header alone, which says whether it trusts the sender as the front-proxy.
const (
	ProbeHeader = "X-Souk-Front-Proxy"
	Trusted     = "true"
)

const probeTimeout = 5 * time.Second

// The verdicts on a route that does not work. After any other error, nothing is known of it.
var (
	ErrMissing   = errors.New("kcp answers requests for entries itself")
	ErrUntrusted = errors.New("the virtual workspace does not accept the front-proxy's client certificate")
)

// Probe returns nil if a request for entries, in the workspace of config, reaches a virtual workspace that can serve all of kcp's users.
func Probe(ctx context.Context, config *rest.Config) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	// A connection of its own lets each probe reach any replica of the proxy.
	config = rest.CopyConfig(config)
	config.NextProtos = []string{"http/1.1"}
	c, err := rest.HTTPClientFor(config)
	if err != nil {
		return err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimRight(config.Host, "/")+EntriesPath+"?limit=1", http.NoBody)
	if err != nil {
		return err
	}
	req.Close = true
	req.Header.Set(ProbeHeader, "?")
	resp, err := c.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	switch answer := resp.Header.Get(ProbeHeader); {
	case answer == Trusted:
		return nil
	case answer != "":
		return ErrUntrusted
	// A shard sets this on every answer, and the front-proxy on none of its own, such as the 403 that it gives while it starts.
	case resp.Header.Get("Audit-Id") != "":
		return ErrMissing
	default:
		return fmt.Errorf("a request for entries gets %s", resp.Status)
	}
}

// undecidedFor is how many times the settle time a new tracker waits for a verdict.
const undecidedFor = 10

// Tracker says whether the route is in force. That changes only when probes have said otherwise for some time, without a break.
type Tracker struct {
	// Decided is false until there is a first verdict, which counts at once.
	Decided, Routed bool
	Settle          time.Duration
	// since is when probes began to say otherwise.
	since time.Time
}

// Observe takes the result of a probe. An outage changes nothing however long it lasts, as no copy could be read through the proxy meanwhile.
// Only a tracker that never gets a verdict takes the route for missing in the end.
func (t *Tracker) Observe(result error, now time.Time) {
	works, missing := result == nil, errors.Is(result, ErrMissing)
	if contrary := (t.Routed && missing) || (!t.Routed && works); t.Decided && !contrary {
		t.since = time.Time{}
		return
	}
	if t.since.IsZero() {
		t.since = now
	}
	if waited := now.Sub(t.since); (t.Decided && waited >= t.Settle) || (!t.Decided && (works || missing || waited >= undecidedFor*t.Settle)) {
		t.Decided, t.Routed, t.since = true, works, time.Time{}
	}
}

// Reached reports whether the route is in force, or about to be. Users' requests take it from the start.
func (t *Tracker) Reached() bool { return t.Routed || (t.Decided && !t.since.IsZero()) }
