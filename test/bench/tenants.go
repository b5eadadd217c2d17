package main

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/localstack"
)

// buildTenantConfigs has the measured tenant's list come from several of them, one for each
// provider and one for the samples. So it is as long as without any. The others have other workspaces.
func (b *bench) buildTenantConfigs(ctx context.Context) error {
	platform := b.root.At(localstack.Platform)
	names := func(patterns ...lookup.NamePattern) *lookup.NameSelector {
		return &lookup.NameSelector{MatchNames: patterns}
	}
	configs := make([]*lookup.TenantConfig, b.tenantConfigs)
	for i := range configs {
		workspace, providers := lookup.NamePattern(b.tenant.Path.String()), names(lookup.NamePattern(b.providerOf(i).Path.String()))
		if i == b.sources {
			providers = names("root:providers:certificates", "root:providers:databases", "root:platform-mesh-system:*")
		} else if i > b.sources {
			workspace = lookup.NamePattern(fmt.Sprint("root:orgs:customer-", i))
		}
		configs[i] = &lookup.TenantConfig{
			ObjectMeta: metav1.ObjectMeta{Namespace: lookup.Namespace, Name: fmt.Sprint("tenant-", i)},
			Spec: lookup.TenantConfigSpec{
				Workspaces: &lookup.WorkspaceSelector{NameSelector: *names(workspace, workspace+":*")},
				Providers: &lookup.Selector{NameSelector: providers, LabelSelector: &lookup.LabelSelector{
					MatchExpressions: []lookup.LabelRequirement{{Key: "internal", Operator: metav1.LabelSelectorOpDoesNotExist}},
				}},
			},
		}
		if err := platform.Create(ctx, configs[i]); err != nil {
			return err
		}
	}
	for _, config := range configs {
		err := await.Until(ctx, "TenantConfig "+config.Name, func(ctx context.Context) error {
			if err := platform.Get(ctx, client.ObjectKeyFromObject(config), config); err != nil || len(config.Status.Conditions) > 0 {
				return err
			}
			return errors.New("it has no status")
		})
		if err != nil {
			return err
		}
	}
	return nil
}
