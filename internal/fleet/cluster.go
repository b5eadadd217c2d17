package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/kcp-dev/logicalcluster/v3"
	mcpcache "github.com/kcp-dev/multicluster-provider/pkg/cache"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/multicluster-runtime/pkg/multicluster"

	"github.com/souk-project/souk/internal/kcpapi"
)

var _ multicluster.Provider = (*Fleet)(nil)

// Get returns a member workspace. Its client reads the fleet's kinds from the
// shard's cache, and Secrets through the export, as it writes. It records no events, as Souk
// does not claim them.
//
// The cluster is made on demand, so an idle workspace costs no goroutine or client.
func (f *Fleet) Get(_ context.Context, name multicluster.ClusterName) (cluster.Cluster, error) {
	f.mu.RLock()
	s := f.members[logicalcluster.Name(name)]
	f.mu.RUnlock()
	if s == nil {
		return nil, fmt.Errorf("%s does not bind %s: %w", name, f.opts.Slice, multicluster.ErrClusterNotFound)
	}

	scoped, err := mcpcache.NewScopedCluster(s.config, logicalcluster.Name(name), s.cache, kcpapi.Scheme, nil)
	if err != nil {
		return nil, err
	}
	c, err := client.New(scoped.GetConfig(), client.Options{
		Scheme:     kcpapi.Scheme,
		Mapper:     kcpapi.Mapper,
		HTTPClient: scoped.GetHTTPClient(),
		// Reading a kind from the cache would start a watch on it in every workspace.
		Cache: &client.CacheOptions{Reader: scoped.GetCache(), DisableFor: []client.Object{&corev1.Secret{}}},
	})
	if err != nil {
		return nil, err
	}
	return &member{ScopedCluster: scoped, client: c}, nil
}

// Members returns the workspaces that bind the export, in no order.
func (f *Fleet) Members() []logicalcluster.Name {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return slices.Collect(maps.Keys(f.members))
}

// IndexField is refused: receivers of the fleet's events keep their own indexes.
func (f *Fleet) IndexField(context.Context, client.Object, string, client.IndexerFunc) error {
	return errors.New("a fleet keeps no field indexes")
}

// member is the provider's scoped cluster, without its discovery per workspace.
type member struct {
	*mcpcache.ScopedCluster
	client client.Client
}

func (m *member) GetClient() client.Client       { return m.client }
func (m *member) GetRESTMapper() meta.RESTMapper { return kcpapi.Mapper }
