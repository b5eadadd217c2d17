package contentconfig

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/kit/budget"
	"github.com/souk-project/souk/internal/kit/status"
	"github.com/souk-project/souk/internal/platformmesh/unsplit"
)

// reportOverBudget says on an object why it is not served.
func reportOverBudget(ctx context.Context, workspace cluster.Cluster, stub *ui.ContentConfiguration, limit budget.Limit) error {
	verdict := status.False(ui.ReasonOverBudget, "This content is not served, because the workspace's older ContentConfigurations leave no room for it in the budget of %s objects and %s. "+
		"Results count too. Shrink or delete some, or ask the operator to raise the budget. After you shrink remote content, set the label %s.", limit.Count, limit.Size, ui.RefreshLabel)
	wanted := slices.Clone(stub.Status.Conditions)
	verdict.Set(&wanted, ui.ConditionReady, stub.Generation)
	_, refresh := stub.Labels[ui.RefreshLabel]
	if !refresh && stub.DeletionTimestamp == nil && equality.Semantic.DeepEqual(wanted, stub.Status.Conditions) {
		return nil
	}
	c, cc := workspace.GetClient(), &ui.ContentConfiguration{}
	err := workspace.GetAPIReader().Get(ctx, client.ObjectKeyFromObject(stub), cc)
	if err != nil || cc.ResourceVersion != stub.ResourceVersion {
		return client.IgnoreNotFound(err)
	}
	if cleared, err := unsplit.ClearFinalizers(ctx, c, cc); cleared {
		return err
	}
	if refresh {
		unlabelled := cc.DeepCopy()
		delete(unlabelled.Labels, ui.RefreshLabel)
		if err := status.PatchMetadata(ctx, c, cc, unlabelled); err != nil {
			return err
		}
		cc = unlabelled
	}
	next := cc.DeepCopy()
	// An earlier result would keep content that its author has shrunk from fitting.
	if ready := meta.FindStatusCondition(cc.Status.Conditions, ui.ConditionReady); ready != nil && ready.Reason == ui.ReasonOverBudget && (refresh || ready.ObservedGeneration != cc.Generation) {
		next.Status = ui.ContentConfigurationStatus{}
	}
	next.Status.ObservedGeneration = cc.Generation
	verdict.Set(&next.Status.Conditions, ui.ConditionReady, cc.Generation)
	return status.Patch(ctx, c, cc, next)
}

// readingsLimit bounds the readings that one workspace has in memory. The budget counts a result only once it is stored, and so would come too late.
func readingsLimit(limit budget.Limit) int { return int(limit.Size)*5/4 + 6*ui.MaxContentSize }
