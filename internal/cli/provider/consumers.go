package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	"github.com/kcp-dev/sdk/apis/core"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// shardTimeout bounds each request to a shard, which a provider's machine may not reach.
const shardTimeout = 15 * time.Second

// Consumer is an APIBinding to a provider's export.
type Consumer struct {
	*kcpapi.Binding
	// PathHint is the path that its workspace claims to have, which that workspace's admin can change. kcp v0.26 gives none.
	PathHint string
}

// Consumers returns the APIBindings to an export, on all shards, sorted by logical cluster. It reads them as the provider's controller would.
func (c *Client) Consumers(ctx context.Context, export *marketplace.APIExport) ([]Consumer, error) {
	slice, err := c.filledSlice(ctx, export.Name)
	if err != nil {
		return nil, err
	}
	var all []Consumer
	for _, endpoint := range slice.Status.APIExportEndpoints {
		config := kcpclient.At(c.Config, endpoint.URL, logicalcluster.Wildcard)
		config.Timeout = cmp.Or(config.Timeout, shardTimeout)
		shard, err := kcpclient.New(config)
		if err != nil {
			return nil, err
		}
		pages := pager.New(func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
			list := c.Version.NewBindingList()
			return list, shard.List(ctx, list, client.Limit(opts.Limit), client.Continue(opts.Continue))
		})
		err = pages.EachListItem(ctx, metav1.ListOptions{}, func(obj runtime.Object) error {
			// A claim on apibindings also shows the workspaces' other bindings.
			if binding := kcpapi.BindingOf(obj.(client.Object)); binding.RefersTo(export) {
				all = append(all, Consumer{binding, obj.(client.Object).GetAnnotations()[core.LogicalClusterPathAnnotationKey]})
			}
			return nil
		})
		if err != nil {
			return nil, fmt.Errorf("list the APIBindings at %s: %w", endpoint.URL, err)
		}
	}
	slices.SortFunc(all, func(a, b Consumer) int {
		return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Name, b.Name))
	})
	return all, nil
}

// ConfirmedPaths returns those of the workspaces that have asked for access, by logical cluster. For a user who cannot read the requests, there are none.
func (c *Client) ConfirmedPaths(ctx context.Context) (map[string]string, error) {
	var requests marketplace.ConsumerRequestList
	if err := c.List(ctx, &requests); err != nil && !kcpclient.IsAbsent(err) {
		return nil, fmt.Errorf("list the ConsumerRequests in %s: %w", c.Path, err)
	}
	paths := map[string]string{}
	for _, request := range requests.Items {
		paths[request.Spec.Cluster] = request.Spec.Workspace
	}
	return paths, nil
}

// filledSlice returns an export's endpoint slice once kcp lists all shards in it. An empty one then means that nobody binds the export.
func (c *Client) filledSlice(ctx context.Context, export string) (*apisv1alpha1.APIExportEndpointSlice, error) {
	ctx, cancel := context.WithTimeout(ctx, shardTimeout)
	defer cancel()
	slice := &apisv1alpha1.APIExportEndpointSlice{}
	return slice, await.Until(ctx, "the APIExportEndpointSlice "+export, func(ctx context.Context) error {
		switch err := c.Get(ctx, client.ObjectKey{Name: export}, slice); {
		case apierrors.IsNotFound(err):
			return await.GiveUp(errors.New("it does not exist; `souk provider publish` makes it"))
		case err != nil:
			return await.GiveUp(err)
		case slice.Spec.APIExport.Name != export || slice.Spec.Partition != "":
			return await.GiveUp(errors.New("it is for another export, or for only some shards"))
		}
		return kcpapi.Maintained(slice)
	})
}
