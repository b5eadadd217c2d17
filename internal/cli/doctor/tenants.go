package doctor

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	lookup "github.com/souk-project/souk/apis/lookup/v1alpha1"
)

// checkTenantConfigs fails for one that is not Ready, as its tenant may be shown what it should not.
func (v *check) checkTenantConfigs(ctx context.Context) {
	var configs lookup.TenantConfigList
	if err := v.platform.List(ctx, &configs); err != nil {
		v.Found(Failure, v.reinstall, "the TenantConfigs cannot be read: %v", err)
		return
	}
	sound := 0
	for _, config := range configs.Items {
		fix := fmt.Sprintf("correct the TenantConfig in namespace %s of %s", config.Namespace, v.Platform)
		switch ready := meta.FindStatusCondition(config.Status.Conditions, lookup.ConditionReady); {
		case ready == nil || ready.ObservedGeneration != config.Generation:
			v.Found(Warning, "see the log of marketplace-controller-manager, if this lasts", "TenantConfig %s has not been checked since its last change", config.Name)
		// One without workspaces may be for a client that is yet to come.
		case ready.Status != metav1.ConditionTrue && ready.Reason != lookup.ReasonNoWorkspaces:
			v.Found(Failure, fix, "TenantConfig %s: %s", config.Name, ready.Message)
		case ready.Reason != lookup.ReasonAccepted:
			v.Found(Warning, fix, "TenantConfig %s: %s", config.Name, ready.Message)
		default:
			sound++
		}
	}
	if sound > 0 && sound == len(configs.Items) {
		v.OK("every TenantConfig is in force as it was written")
	}
}
