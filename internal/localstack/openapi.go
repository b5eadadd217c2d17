package localstack

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// buildOpenAPI has kcp build the OpenAPI document of each group, one after the other.
//
// Workaround: for the first "kubectl apply", kcp v0.26 builds them all at once. The builders write to the same maps, which can crash it.
func (s *Stack) buildOpenAPI(ctx context.Context) error {
	c, err := discovery.NewDiscoveryClientForConfig(kcpclient.At(s.Config(Admin, Root), s.ShardURL(), Root))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	return await.Until(ctx, "kcp's OpenAPI documents", func(ctx context.Context) error {
		groups, err := c.ServerGroups()
		if err != nil {
			return err
		}
		for _, version := range metav1.ExtractGroupVersions(groups) {
			prefix := "apis"
			if version == "v1" {
				prefix = "api"
			}
			if err := c.RESTClient().Get().AbsPath("openapi/v3", prefix, version).Do(ctx).Error(); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
		return nil
	})
}
