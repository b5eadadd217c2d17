package localstack

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	kcpcorev1alpha1 "github.com/kcp-dev/sdk/apis/core/v1alpha1"
	"github.com/kcp-dev/sdk/apis/third_party/conditions/util/conditions"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// moveSlices waits until no endpoint slice has the URL of an earlier run.
//
// Workaround: kcp v0.32 does not look at a slice again when its Shard changes, and at its start may still have
// the old Shard in its cache. So each slice is touched until it has moved.
func (s *Stack) moveSlices(ctx context.Context) error {
	master, err := s.MasterConfig()
	if err != nil {
		return err
	}
	in := func(workspace logicalcluster.Path, do func(client.Client) error) error {
		c, err := kcpclient.New(kcpclient.At(master, s.ShardURL(), workspace))
		if err != nil {
			return err
		}
		return do(c)
	}
	return await.Until(ctx, "kcp to move its endpoint slices to "+s.ShardURL(), func(ctx context.Context) error {
		var (
			shards kcpcorev1alpha1.ShardList
			all    apisv1alpha1.APIExportEndpointSliceList
		)
		err := errors.Join(
			in(Root, func(c client.Client) error { return c.List(ctx, &shards) }),
			in(logicalcluster.Wildcard, func(c client.Client) error { return c.List(ctx, &all) }))
		if err != nil {
			return err
		}
		touch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata": {"annotations": {"platform-mesh.io/touched": %q}}}`, time.Now().Format(time.RFC3339)))
		var errs []error
		for _, slice := range all.Items {
			if isStale(&slice, shards.Items) {
				errs = append(errs, fmt.Errorf("%s has not moved yet", slice.Name),
					in(logicalcluster.From(&slice).Path(), func(c client.Client) error { return c.Patch(ctx, &slice, touch) }))
			}
		}
		return errors.Join(errs...)
	})
}

// isStale reports whether a slice has an endpoint on no shard. It leaves out those that kcp may never update.
func isStale(slice *apisv1alpha1.APIExportEndpointSlice, shards []kcpcorev1alpha1.Shard) bool {
	return slice.Spec.Partition == "" && conditions.IsTrue(slice, apisv1alpha1.APIExportValid) &&
		slices.ContainsFunc(slice.Status.APIExportEndpoints, func(e apisv1alpha1.APIExportEndpoint) bool {
			return !slices.ContainsFunc(shards, func(shard kcpcorev1alpha1.Shard) bool {
				return strings.HasPrefix(e.URL, shard.Spec.VirtualWorkspaceURL+"/")
			})
		})
}

// MasterConfig has the token of kcp's own system:masters, the only group that may list across workspaces.
func (s *Stack) MasterConfig() (*rest.Config, error) {
	file, err := clientcmd.LoadFromFile(s.Path(KCP, "admin.kubeconfig"))
	if err != nil {
		return nil, err
	}
	user := file.AuthInfos[ShardAdmin]
	if user == nil {
		return nil, fmt.Errorf("%s has no user %s", s.Path(KCP, "admin.kubeconfig"), ShardAdmin)
	}
	config := s.Config(Admin, Root)
	config.BearerToken = user.Token
	return config, nil
}
