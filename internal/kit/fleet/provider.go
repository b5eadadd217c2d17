package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/kcp-dev/logicalcluster/v3"
	mcpcache "github.com/kcp-dev/multicluster-provider/pkg/cache"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	mcmanager "sigs.k8s.io/multicluster-runtime/pkg/manager"
	"sigs.k8s.io/multicluster-runtime/pkg/multicluster"

	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

var _ multicluster.Provider = (*Fleet)(nil)

// view is what readers see of a fleet. It has its own lock, so that callbacks can read it.
type view struct {
	mu      sync.RWMutex
	members map[logicalcluster.Name]member
	// shards are the live ones.
	shards []*shard
}

// member is a workspace's shard, and its binding to the export.
type member struct {
	shard   *shard
	binding *kcpapi.Binding
}

// setMember takes the zero value for a workspace that has left.
func (v *view) setMember(name logicalcluster.Name, m member) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if m.shard == nil {
		delete(v.members, name)
	} else {
		v.members[name] = m
	}
}

func (v *view) setShards(all []*shard) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.shards = slices.DeleteFunc(slices.Clone(all), func(s *shard) bool { return !s.live })
}

func (v *view) member(name logicalcluster.Name) member {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return v.members[name]
}

func (v *view) count() int {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return len(v.members)
}

// Members returns the workspaces that have a Bound binding to the export, in no order.
func (f *Fleet) Members() []logicalcluster.Name {
	f.view.mu.RLock()
	defer f.view.mu.RUnlock()
	return slices.Collect(maps.Keys(f.view.members))
}

// Membership returns a workspace's Bound binding to the export, or nil.
func (f *Fleet) Membership(name logicalcluster.Name) *kcpapi.Binding {
	return f.view.member(name).binding
}

// Get returns a member, or multicluster.ErrClusterNotFound. Its client reads from the shard's cache, and its
// API reader from kcp. It is made on demand, so an idle workspace costs no client.
func (f *Fleet) Get(_ context.Context, name multicluster.ClusterName) (cluster.Cluster, error) {
	s := f.view.member(logicalcluster.Name(name)).shard
	if s == nil {
		return nil, fmt.Errorf("workspace %s does not bind the export: %w", name, multicluster.ErrClusterNotFound)
	}
	scheme := f.opts.Scheme
	scoped, err := mcpcache.NewScopedCluster(s.config, logicalcluster.Name(name), s.cache, scheme.Scheme, nil)
	if err != nil {
		return nil, err
	}
	c := &memberCluster{ScopedCluster: scoped, mapper: scheme.Mapper}
	opts := client.Options{Scheme: scheme.Scheme, Mapper: scheme.Mapper, HTTPClient: scoped.GetHTTPClient()}
	if c.reader, err = client.New(scoped.GetConfig(), opts); err != nil {
		return nil, err
	}
	opts.Cache = &client.CacheOptions{Reader: scoped.GetCache()}
	if c.client, err = client.New(scoped.GetConfig(), opts); err != nil {
		return nil, err
	}
	return c, nil
}

// memberCluster replaces two parts of the provider's cluster: a mapper that asks each workspace for its kinds, and an API reader that reads the cache.
type memberCluster struct {
	*mcpcache.ScopedCluster
	mapper meta.RESTMapper
	client client.Client
	reader client.Reader
}

func (c *memberCluster) GetRESTMapper() meta.RESTMapper { return c.mapper }
func (c *memberCluster) GetClient() client.Client       { return c.client }
func (c *memberCluster) GetAPIReader() client.Reader    { return c.reader }

// index is a call of IndexField, which each later shard repeats.
type index struct {
	object  client.Object
	field   string
	extract client.IndexerFunc
}

// IndexField lets lists of a watched kind select on a field.
func (f *Fleet) IndexField(ctx context.Context, obj client.Object, field string, extract client.IndexerFunc) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.indexes = append(f.indexes, index{obj, field, extract})
	var errs []error
	for _, s := range f.shards {
		errs = append(errs, s.cache.IndexField(ctx, obj, field, extract))
	}
	return errors.Join(errs...)
}

// List reads the cached objects of all workspaces, also of those that are not members at the moment.
func (f *Fleet) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	f.view.mu.RLock()
	defer f.view.mu.RUnlock()
	var all []runtime.Object
	for _, s := range f.view.shards {
		part := list.DeepCopyObject().(client.ObjectList)
		if err := s.cache.List(ctx, part, opts...); err != nil {
			return err
		}
		items, err := meta.ExtractList(part)
		if err != nil {
			return err
		}
		// While a shard changes its URL, two shards have the same objects.
		all = append(all, slices.DeleteFunc(items, func(item runtime.Object) bool {
			home := f.view.members[logicalcluster.From(item.(client.Object))].shard
			return home != s && slices.Contains(f.view.shards, home)
		})...)
	}
	return meta.SetList(list, all)
}

// Manager returns a multicluster manager whose clusters are the fleet's members. It runs its controllers in a local manager.
func (f *Fleet) Manager(local manager.Manager) mcmanager.Manager {
	mgr, err := mcmanager.WithMultiCluster(local, f)
	// Only a coordinator with work of its own can fail to be added, and the default one has none.
	utilruntime.Must(err)
	return mgr
}

// Wildcards returns a config for each shard that has members, with which to read all workspaces there from kcp itself.
func (f *Fleet) Wildcards() (configs []*rest.Config) {
	f.view.mu.RLock()
	defer f.view.mu.RUnlock()
	for _, s := range f.view.shards {
		configs = append(configs, kcpclient.At(s.config, s.url, logicalcluster.Wildcard))
	}
	return configs
}
