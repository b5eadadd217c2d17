package authors

import (
	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/kit/budget"
	"github.com/souk-project/souk/internal/kit/fleet"
)

// Contents delivers each workspace's ContentConfigurations. Those over its budget are stubs, without a spec or a result.
func (o *Options) Contents(handle func(logicalcluster.Name, string, *ui.ContentConfiguration)) *fleet.Budgeted[*ui.ContentConfiguration] {
	return fleet.NewBudgeted(o.Budget, sizeOf, shrink, handle)
}

// sizeOf leaves out all of the status that changes when an object is found to be over the budget.
func sizeOf(cc *ui.ContentConfiguration) int {
	parts := []any{cc.Spec, cc.Status.ConfigurationResult}
	for _, c := range cc.Status.Conditions {
		if c.Type != ui.ConditionReady {
			parts = append(parts, c.Message)
		}
	}
	return budget.SizeOf(cc, parts...)
}

func shrink(cc *ui.ContentConfiguration) {
	_, refresh := cc.Labels[ui.RefreshLabel]
	fleet.KeepAnnotations(cc)
	if refresh {
		cc.Labels = map[string]string{ui.RefreshLabel: ""}
	}
	var kept []metav1.Condition
	if ready := meta.FindStatusCondition(cc.Status.Conditions, ui.ConditionReady); ready != nil {
		kept = append(kept, *ready)
	}
	cc.Spec, cc.Status = ui.ContentConfigurationSpec{}, ui.ContentConfigurationStatus{Conditions: kept}
}
