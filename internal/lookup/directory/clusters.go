package directory

import (
	"context"
	"crypto/sha256"
	"fmt"
	"reflect"

	"github.com/kcp-dev/logicalcluster/v3"
	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	"github.com/kcp-dev/sdk/apis/core"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	"github.com/souk-project/souk/internal/core/audience"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/core/feed"
	"github.com/souk-project/souk/internal/core/paths"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/kit/kubeconfig"
)

// Cluster is an installation, and what is known of it at one moment.
type Cluster struct {
	audience.Cluster
	State
}

// State is how a cluster is doing.
type State struct {
	// Reason is that of the condition Ready. Message may name inner addresses, but no credential.
	Reason, Message string
	// Catalog is the last one that was filled, or nil.
	Catalog *catalog.Catalog
	// Schema reads one of that catalog's schemas from kcp.
	Schema func(context.Context, *catalog.Listing, schema.GroupResource) (*apisv1alpha1.APIResourceSchema, error)
	// KCP is that catalog's server, without any credentials.
	KCP *rest.Config
}

// Stale reports whether the catalog may be out of date, or is missing.
func (s State) Stale() bool { return s.Reason != lookup.ReasonReachable }

// Offered returns the cluster's listings, by name.
func (s State) Offered() []*catalog.Listing {
	if s.Catalog == nil {
		return nil
	}
	return s.Catalog.Offered()
}

var connecting = State{Reason: lookup.ReasonConnecting, Message: "Its catalog is being read."}

// Clusters returns those of the rules, by name.
func (d *Directory) Clusters(rules *audience.Rules) []Cluster {
	d.mu.RLock()
	defer d.mu.RUnlock()
	clusters := make([]Cluster, len(rules.All))
	for i, known := range rules.All {
		clusters[i] = Cluster{known, connecting}
		if w := d.watchers[keyOf(known)]; w != nil {
			clusters[i].State = *w.state.Load()
		}
	}
	return clusters
}

// keyOf gives the local cluster one key under any name, so that a new name keeps its catalog.
func keyOf(cluster audience.Cluster) string {
	if cluster.Credentials == nil {
		return ""
	}
	return cluster.Name
}

// syncWatchers has one watcher for each cluster, with its present credentials.
func (d *Directory) syncWatchers(ctx context.Context, group *errgroup.Group) {
	next := map[string]*watcher{}
	for _, cluster := range d.Configs.Rules().All {
		key := keyOf(cluster)
		source, digest, err := d.sourceOf(cluster)
		// Only this goroutine writes the map.
		old := d.watchers[key]
		if old != nil && old.digest == digest {
			next[key] = old
			continue
		}

		state := connecting
		if err != nil {
			state = State{Reason: lookup.ReasonCredentialsUnusable, Message: fmt.Sprintf("spec.credentials.kubeconfig: %v.", err)}
		}
		// Its entries stay, as stale, until new credentials have brought others; but not if it may now be another installation.
		if old != nil && reflect.DeepEqual(old.credentials, cluster.Credentials) {
			if last := old.state.Load(); last.KCP != nil && (err != nil || last.KCP.Host == source.Core.Host) {
				state.Catalog, state.KCP = last.Catalog, last.KCP
			}
		}
		w := &watcher{credentials: cluster.Credentials, digest: digest, stop: func() {}, changed: d.wake.Send}
		w.state.Store(&state)
		next[key] = w
		if err == nil {
			var watching context.Context
			watching, w.stop = context.WithCancel(ctx)
			group.Go(func() error {
				w.run(watching, source)
				return nil
			})
		}
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	for key, old := range d.watchers {
		if next[key] != old {
			old.stop()
		}
	}
	d.watchers = next
}

// sourceOf also returns a digest that changes whenever the config or the error would.
func (d *Directory) sourceOf(cluster audience.Cluster) (config feed.Config, digest [sha256.Size]byte, err error) {
	if cluster.Credentials == nil {
		return d.local, digest, nil
	}
	from := cluster.Credentials.Kubeconfig
	data, err := d.secretValue(from.SecretRef, lookup.DefaultKubeconfigKey)
	digest = sha256.Sum256(fmt.Appendf(nil, "%q %q %v", from, data, err))
	if err != nil {
		return config, digest, err
	}
	remote, err := kubeconfig.Parse(data, from.Context)
	if err != nil {
		return config, digest, err
	}
	_, workspace := kcpclient.SplitHost(remote.Host)
	remote.QPS, remote.UserAgent = -1, d.local.Core.UserAgent
	config = feed.Whole(kcpclient.InWorkspace(remote, coreOf(workspace)))
	config.Installation = cluster.Name
	return config, digest, nil
}

// coreOf takes the workspace that a kubeconfig points at: the core's, the platform's, or, as an admin's does, none or root.
func coreOf(workspace logicalcluster.Path) logicalcluster.Path {
	switch {
	case workspace.Empty() || workspace == core.RootCluster.Path():
		return logicalcluster.NewPath(paths.DefaultPlatform).Join(paths.CoreWorkspace)
	case workspace.Base() == paths.CoreWorkspace:
		return workspace
	default:
		return workspace.Join(paths.CoreWorkspace)
	}
}
