package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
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
	"github.com/souk-project/souk/internal/core/access"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// shardTimeout bounds each request to a shard, which a provider's machine may not reach.
const shardTimeout = 15 * time.Second

// Consumer is an APIBinding to a provider's export.
type Consumer struct {
	Cluster logicalcluster.Name `json:"cluster"`
	// Workspace is confirmed only if it has asked for access. Otherwise it is the workspace's own word, and on kcp v0.26 empty.
	Workspace string `json:"workspace,omitempty"`
	Confirmed bool   `json:"confirmed"`

	Binding    string                       `json:"binding"`
	Created    time.Time                    `json:"created"`
	Phase      marketplace.Phase            `json:"phase"`
	Reason     string                       `json:"reason,omitempty"`
	Unaccepted []marketplace.ClaimReference `json:"unacceptedClaims,omitempty"`
}

// Consumers returns those of an export, sorted by logical cluster. Unless shards is nil, it sends the user's credentials to no host but those of its URLs.
func (c *Client) Consumers(ctx context.Context, export *marketplace.APIExport, shards []string) ([]Consumer, error) {
	terms, termsErr := c.terms(ctx, export.Name)
	paths, err := c.confirmedPaths(ctx)
	if err := cmp.Or(termsErr, err); err != nil {
		return nil, err
	}
	all := []Consumer{}
	err = c.eachBinding(ctx, export, shards, func(b *kcpapi.Binding, pathHint string) {
		status, path := catalog.StatusOfBinding(b), paths[b.Cluster.String()]
		all = append(all, Consumer{
			Cluster: b.Cluster, Workspace: cmp.Or(path, pathHint), Confirmed: path != "", Binding: b.Name, Created: b.Created,
			Phase: status.Phase, Reason: status.Reason, Unaccepted: access.Unaccepted(export.Spec.PermissionClaims, b, terms...),
		})
	})
	slices.SortFunc(all, func(a, b Consumer) int {
		return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Binding, b.Binding))
	})
	return all, err
}

// Shards returns the URLs of kcp and its shards, or nil for a user who may not list them. An operator may, and must not trust the workspace that they look at.
func (c *Client) Shards(ctx context.Context) ([]string, error) {
	shards, allowed, err := kcpclient.Shards(ctx, c.Config)
	if !allowed {
		return nil, err
	}
	urls := []string{c.Config.Host}
	for _, shard := range shards {
		urls = append(urls, shard.Spec.BaseURL, shard.Spec.VirtualWorkspaceURL)
	}
	return urls, nil
}

func sameOrigin(a, b string) bool {
	first, firstErr := url.Parse(a)
	second, err := url.Parse(b)
	return firstErr == nil && err == nil && first.Scheme == second.Scheme && first.Host == second.Host
}

// eachBinding reads an export's APIBindings on all shards, as the provider's controller would.
func (c *Client) eachBinding(ctx context.Context, export *marketplace.APIExport, shards []string, visit func(_ *kcpapi.Binding, pathHint string)) error {
	slice, err := c.filledSlice(ctx, export.Name)
	if err != nil {
		return err
	}
	for _, endpoint := range slice.Status.APIExportEndpoints {
		// Any admin of the workspace can write a slice's status.
		if shards != nil && !slices.ContainsFunc(shards, func(shard string) bool { return sameOrigin(shard, endpoint.URL) }) {
			return fmt.Errorf("the APIExportEndpointSlice %s names %q, which is none of the platform's shards", export.Name, endpoint.URL)
		}
		config := kcpclient.At(c.Config, endpoint.URL, logicalcluster.Wildcard)
		config.Timeout = cmp.Or(config.Timeout, shardTimeout)
		shard, err := kcpclient.New(config)
		if err != nil {
			return err
		}
		pages := pager.New(func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
			list := c.Version.NewBindingList()
			return list, shard.List(ctx, list, client.Limit(opts.Limit), client.Continue(opts.Continue))
		})
		err = pages.EachListItem(ctx, metav1.ListOptions{}, func(obj runtime.Object) error {
			// A claim on apibindings also shows the workspaces' other bindings.
			if binding := kcpapi.BindingOf(obj.(client.Object)); binding.RefersTo(export) {
				visit(binding, obj.(client.Object).GetAnnotations()[core.LogicalClusterPathAnnotationKey])
			}
			return nil
		})
		if err != nil {
			return fmt.Errorf("list the APIBindings at %s: %w", endpoint.URL, err)
		}
	}
	return nil
}

// confirmedPaths returns those of the workspaces that have asked for access, by logical cluster. For a user who cannot read the requests, there are none.
func (c *Client) confirmedPaths(ctx context.Context) (map[string]string, error) {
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
		case apierrors.IsNotFound(err) && c.Version == kcpapi.V1alpha1:
			return c.endpointsOfExport(ctx, export, slice)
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

// endpointsOfExport is for kcp v0.26, which makes no slice by itself, and has the URLs in the export's status.
func (c *Client) endpointsOfExport(ctx context.Context, name string, into *apisv1alpha1.APIExportEndpointSlice) error {
	var export apisv1alpha1.APIExport
	if err := c.Get(ctx, client.ObjectKey{Name: name}, &export); err != nil {
		return await.GiveUp(err)
	}
	for _, shard := range export.Status.VirtualWorkspaces { //nolint:staticcheck // That kcp has nothing else.
		into.Status.APIExportEndpoints = append(into.Status.APIExportEndpoints, apisv1alpha1.APIExportEndpoint(shard))
	}
	if len(into.Status.APIExportEndpoints) == 0 {
		return errors.New("it does not exist; `souk provider publish` makes it")
	}
	return nil
}
