package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/kcp-dev/logicalcluster/v3"
	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	"github.com/kcp-dev/sdk/apis/core"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/kit/kcpclient"
	"github.com/souk-project/souk/internal/platformmesh/unsplit"
	"github.com/souk-project/souk/internal/terminal/protocol"
	"github.com/souk-project/souk/internal/ui/authors"
)

// export is an APIExport, and its workspace.
type export struct {
	*marketplace.APIExport
	home *install.Workspace
}

// findExport returns nil if there is none.
func findExport(ctx context.Context, near *install.Workspace, path logicalcluster.Path, name string) (*export, error) {
	home := near.At(path)
	found, err := home.Export(ctx, name)
	if kcpclient.IsAbsent(err) {
		return nil, nil
	}
	return &export{found, home}, err
}

// endpoints returns a config for each shard's.
func (e *export) endpoints(ctx context.Context) ([]*rest.Config, error) {
	slice, err := kcpclient.Slice(ctx, e.home.Config, e.Name)
	if err != nil {
		return nil, fmt.Errorf("%w; the export needs one of its own name", err)
	}
	var configs []*rest.Config
	for _, endpoint := range slice.Status.APIExportEndpoints {
		config := rest.CopyConfig(e.home.Config)
		config.Host = endpoint.URL
		configs = append(configs, config)
	}
	return configs, nil
}

// consumers adds the workspaces that have a binding to it.
func (e *export) consumers(ctx context.Context, into map[logicalcluster.Name]bool) error {
	configs, err := e.endpoints(ctx)
	if err != nil {
		return err
	}
	for _, config := range configs {
		err := kcpclient.EachMetadata(ctx, kcpclient.InWorkspace(config, logicalcluster.Wildcard), apisv1alpha1.SchemeGroupVersion.WithResource("apibindings"),
			func(binding *metav1.PartialObjectMetadata) { into[logicalcluster.From(binding)] = true })
		if err != nil {
			return fmt.Errorf("list the workspaces that bind %s, at %s: %w", e.Name, config.Host, err)
		}
	}
	return nil
}

// snapshot is what a plan is made from.
type snapshot struct {
	Options
	platform                *install.Platform
	old, tenants, providers *export
	swaps                   []*swap
	secretStore             secretStore
	metadataSchema          *schemaCheck
	// workspaces are sorted by their labels.
	workspaces []*workspace
	unread     []Obstacle
}

// kinds are the groups that a migration moves objects between, besides the core's.
var kinds = []kcpclient.Group{authors.Kinds, protocol.Kinds, unsplit.Kinds}

func newSnapshot(ctx context.Context, admin *rest.Config, opts Options) (s *snapshot, err error) {
	s = &snapshot{Options: opts}
	if s.platform, err = install.OpenPlatform(ctx, admin, opts.Platform, kinds...); err != nil {
		return nil, err
	}
	s.secretStore = secretStore{s.platform.Core}
	if s.old, err = findExport(ctx, s.platform.Workspace, opts.Platform, opts.Export); err != nil {
		return nil, err
	}
	if s.old == nil {
		return nil, fmt.Errorf("--from-export: there is no APIExport %s in %s", opts.Export, opts.Platform)
	}
	for name, into := range map[string]**export{marketplace.TenantExportName: &s.tenants, marketplace.ProviderExportName: &s.providers} {
		*into, err = findExport(ctx, s.platform.Workspace, s.platform.Core.Path, name)
		if *into == nil || err != nil {
			return nil, cmp.Or(err, fmt.Errorf("there is no APIExport %s; run `souk install`", name))
		}
	}
	if s.metadataSchema, err = newSchemaCheck("core", "providermetadatas"); err != nil {
		return nil, err
	}
	if s.swaps, err = s.findSwaps(ctx); err != nil {
		return nil, err
	}
	return s, s.readWorkspaces(ctx)
}

func (s *snapshot) readWorkspaces(ctx context.Context) error {
	clusters := map[logicalcluster.Name]bool{}
	errs := []error{s.old.consumers(ctx, clusters)}
	bindings, err := s.platform.Version.ListBindings(ctx, s.platform)
	if errs[0] == nil && len(clusters) == 0 && (err != nil || kcpapi.BindingFor(s.old.APIExport, bindings) != nil) {
		return cmp.Or(err, fmt.Errorf("the APIExportEndpointSlice %s lists no shard, although the export is bound; give it spec.export.path", s.old.Name))
	}
	// These hold workspace types.
	clusters[core.RootCluster], clusters[s.platform.Cluster] = true, true
	for _, swap := range s.swaps {
		if swap.from != s.old {
			errs = append(errs, swap.from.consumers(ctx, clusters))
		}
		for cluster := range swap.saved {
			clusters[cluster] = true
		}
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}

	s.Progress(fmt.Sprintf("Reading %d workspaces", len(clusters)))
	var mu sync.Mutex
	names := slices.Collect(maps.Keys(clusters))
	workqueue.ParallelizeUntil(ctx, workers, len(names), func(i int) {
		w, err := s.read(ctx, names[i])
		mu.Lock()
		defer mu.Unlock()
		if err != nil {
			s.unread = append(s.unread, Obstacle{w.label, fmt.Sprint("it cannot be read: ", err)})
		} else if w != nil {
			s.workspaces = append(s.workspaces, w)
			if len(s.workspaces)%100 == 0 {
				s.Progress(fmt.Sprintf("Read %d of %d", len(s.workspaces), len(clusters)))
			}
		}
	})
	slices.SortFunc(s.workspaces, func(a, b *workspace) int { return cmp.Compare(a.label, b.label) })
	slices.SortFunc(s.unread, func(a, b Obstacle) int { return cmp.Compare(a.Workspace, b.Workspace) })
	return ctx.Err()
}
