package kcpclient

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// ExportsPath is where a shard serves the objects of each export.
	ExportsPath = "/services/apiexport/"
	// ownExport is one of kcp's, which is always bound.
	ownExport = "root/tenancy.kcp.io"
	// obstacleLasts is short, as the obstacle may be one failed call.
	obstacleLasts = 2 * time.Second
)

// DetourToShard lets a client outside kcp's cluster reach a shard whose address is that of a Service, as kcp-operator has it by default.
// Requests for that shard's exports then go to the client's own server, the front-proxy.
func DetourToShard(config *rest.Config) {
	d := &detour{config: rest.CopyConfig(config), verdicts: map[string]verdict{}}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return detouring{d, next} })
}

type detour struct {
	config *rest.Config

	mu sync.Mutex
	// verdicts are by an export's endpoint.
	verdicts map[string]verdict
}

// verdict says why the front-proxy cannot stand in for a shard, if it cannot.
type verdict struct {
	obstacle error
	at       time.Time
}

type detouring struct {
	*detour
	next http.RoundTripper
}

func (d detouring) WrappedRoundTripper() http.RoundTripper { return d.next }

func (d detouring) RoundTrip(req *http.Request) (*http.Response, error) {
	front, _ := SplitHost(d.config.Host)
	if !isService(req.URL.Hostname()) || isService(hostOf(front)) || !strings.HasPrefix(req.URL.Path, ExportsPath) {
		return d.next.RoundTrip(req)
	}
	endpoint, _ := SplitHost(req.URL.String())
	if obstacle := d.obstacle(req.Context(), endpoint); obstacle != nil {
		resp, err := d.next.RoundTrip(req)
		if err != nil {
			// The obstacle is not wrapped, or a caller could take its 404 for the shard's.
			err = fmt.Errorf("%w; this shard's address is one inside its cluster, and the front-proxy cannot stand in for it, because %v; "+
				"run the command in that cluster, or have each shard given an address that you can reach, such as with kcp-operator's shardBaseURL", err, obstacle)
		}
		return resp, err
	}
	target, err := url.Parse(front + req.URL.RequestURI())
	if err != nil {
		return nil, err
	}
	req = req.Clone(req.Context())
	req.URL, req.Host = target, ""
	return d.next.RoundTrip(req)
}

func isService(host string) bool { return strings.Contains(host+".", ".svc.") }

func (d *detour) obstacle(ctx context.Context, endpoint string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if last, known := d.verdicts[endpoint]; !known || (last.obstacle != nil && time.Since(last.at) > obstacleLasts) {
		d.verdicts[endpoint] = verdict{d.findObstacle(ctx, endpoint), time.Now()}
	}
	return d.verdicts[endpoint].obstacle
}

// findObstacle keeps another server's answer from passing for the shard's. The front-proxy sends all exports to one fixed shard,
// or else answers 404, as a shard does where nobody binds an export.
func (d *detour) findObstacle(ctx context.Context, endpoint string) error {
	shard, export, _ := strings.Cut(endpoint, ExportsPath)
	switch shards, allowed, err := Shards(ctx, d.config); {
	case err != nil:
		return fmt.Errorf("a check has failed: %w", err)
	case !allowed:
		return d.findProvidersObstacle(ctx, endpoint, export)
	case len(shards) != 1:
		return fmt.Errorf("kcp has %d shards", len(shards))
	case strings.TrimRight(shards[0].Spec.VirtualWorkspaceURL, "/") != shard:
		return errors.New("kcp's only shard has another address")
	}
	return d.findBinding(ctx, ownExport)
}

// findProvidersObstacle is for one who cannot list the shards. If only one shard has an export's bindings, a server that shows any is that shard.
func (d *detour) findProvidersObstacle(ctx context.Context, endpoint, export string) error {
	cluster, name, _ := strings.Cut(export, "/")
	slice, err := Slice(ctx, InWorkspace(d.config, logicalcluster.NewPath(cluster)), name)
	if err != nil {
		return err
	}
	if listed := slice.Status.APIExportEndpoints; len(listed) != 1 || listed[0].URL != endpoint || slice.Spec.Partition != "" {
		return errors.New("other shards may serve the export too")
	}
	return d.findBinding(ctx, export)
}

// findBinding asks the front-proxy for one binding to an export, which it takes as CLUSTER/NAME.
func (d *detour) findBinding(ctx context.Context, export string) error {
	front, _ := SplitHost(d.config.Host)
	c, err := New(At(d.config, front+ExportsPath+export, logicalcluster.Wildcard))
	if err != nil {
		return err
	}
	var bindings apisv1alpha1.APIBindingList
	if err := c.List(ctx, &bindings, client.Limit(1)); err != nil {
		return fmt.Errorf("it does not forward /services/ to the shard: %w", err)
	} else if len(bindings.Items) == 0 {
		return errors.New("it shows none of the shard's bindings")
	}
	return nil
}
