package fleet

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	"github.com/kcp-dev/sdk/apis/apis/v1alpha1/permissionclaims"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/souk-project/souk/internal/kit/kcpapi"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// Nothing in a slice says that it is complete. Each shard adds itself some time after the slice is made, and only
// once a workspace there binds the export. So an empty slice can mean that nobody binds it, or that kcp is not done.

const (
	// fillTime is how long shards get to add themselves to a new slice.
	fillTime = 5 * time.Second
	// incompleteRetry is how often a slice that may be incomplete is looked at again.
	incompleteRetry = 250 * time.Millisecond
	probeTimeout    = 5 * time.Second
	// probeLimit is how many bindings are read from a shard that the slice does not list.
	probeLimit = 10
)

// maintainedFor returns for how long kcp has been filling a slice, which this process has seen so since a time.
// That time is the lower bound, in case kcp's clock is ahead.
func maintainedFor(slice *apisv1alpha1.APIExportEndpointSlice, seen, now time.Time) time.Duration {
	since := slice.CreationTimestamp.Time
	for _, c := range slice.Status.Conditions {
		if c.LastTransitionTime.After(since) {
			since = c.LastTransitionTime.Time
		}
	}
	return max(now.Sub(since), now.Sub(seen))
}

// checkComplete says why a slice may lack a shard that has members. The shards that it lists have delivered theirs.
func (f *Fleet) checkComplete(ctx context.Context, slice *apisv1alpha1.APIExportEndpointSlice, seen time.Time) error {
	if maintainedFor(slice, seen, time.Now()) < fillTime {
		return fmt.Errorf("APIExportEndpointSlice %s is so new that it may lack shards", slice.Name)
	}
	if slice.Spec.Partition != "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	for _, shard := range f.unlistedShards(ctx, slice) {
		bindings, err := f.sample(ctx, shard, slice)
		// The address of kcp itself may be a proxy's, which need not serve this.
		if own, _ := kcpclient.SplitHost(f.source.Config.Host); err != nil && (shard != own || len(slice.Status.APIExportEndpoints) == 0) {
			return fmt.Errorf("the shard %s, which APIExportEndpointSlice %s does not list, cannot say whether it has members: %w", shard, slice.Name, err)
		}
		for _, binding := range bindings {
			if binding.Bound && binding.Reason == "" && !binding.Deleting && f.Membership(binding.Cluster) == nil {
				return fmt.Errorf("the workspace %s on the shard %s binds the export, but APIExportEndpointSlice %s does not list that shard; if this lasts, delete the slice and run `souk install`",
					binding.Cluster, shard, slice.Name)
			}
		}
	}
	return nil
}

// unlistedShards returns the URLs of kcp itself and of the shards in the neighbouring slices, apart from those in this slice.
func (f *Fleet) unlistedShards(ctx context.Context, slice *apisv1alpha1.APIExportEndpointSlice) []string {
	own, _ := kcpclient.SplitHost(f.source.Config.Host)
	shards := []string{own}
	var neighbours apisv1alpha1.APIExportEndpointSliceList
	c, err := kcpclient.New(f.source.Config)
	if err == nil && c.List(ctx, &neighbours) == nil {
		for _, neighbour := range neighbours.Items {
			shards = append(shards, shardsOf(&neighbour)...)
		}
	}
	slices.Sort(shards)
	return slices.DeleteFunc(slices.Compact(shards), func(shard string) bool { return slices.Contains(shardsOf(slice), shard) })
}

func shardsOf(slice *apisv1alpha1.APIExportEndpointSlice) (shards []string) {
	for _, endpoint := range slice.Status.APIExportEndpoints {
		shard, _, _ := strings.Cut(endpoint.URL, kcpclient.ExportsPath)
		shards = append(shards, shard)
	}
	return shards
}

// sample returns some of a shard's bindings to a slice's export. kcp refuses the request where there are none.
func (f *Fleet) sample(ctx context.Context, shard string, slice *apisv1alpha1.APIExportEndpointSlice) ([]*kcpapi.Binding, error) {
	cluster, name := logicalcluster.From(slice), slice.Spec.APIExport.Name
	c, err := kcpclient.New(kcpclient.At(f.source.Config, shard+kcpclient.ExportsPath+cluster.String()+"/"+name, logicalcluster.Wildcard))
	if err != nil {
		return nil, err
	}
	bindings, err := f.opts.Version.ListBindings(ctx, c, client.Limit(probeLimit),
		client.MatchingLabels{apisv1alpha1.InternalAPIBindingExportLabelKey: permissionclaims.ToAPIBindingExportLabelValue(cluster, name)})
	if kcpclient.IsAbsent(err) {
		return nil, nil
	}
	return bindings, err
}
