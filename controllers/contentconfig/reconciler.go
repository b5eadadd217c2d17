package contentconfig

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	mcmanager "sigs.k8s.io/multicluster-runtime/pkg/manager"
	mcreconcile "sigs.k8s.io/multicluster-runtime/pkg/reconcile"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/kit/budget"
	"github.com/souk-project/souk/internal/kit/fleet"
	"github.com/souk-project/souk/internal/kit/status"
	"github.com/souk-project/souk/internal/platformmesh/unsplit"
)

// reconciler keeps the status of a workspace's ContentConfigurations.
type reconciler struct {
	mgr mcmanager.Manager
	// preferred are the fleets whose members another reconciler works on.
	preferred  []*fleet.Fleet
	contents   *fleet.Budgeted[*ui.ContentConfiguration]
	budget     budget.Limit
	workspaces *workspaces
	fetcher    *fetcher

	// sources has a map[types.UID]*source for each workspace, which only the workspace's reconcile uses.
	sources sync.Map
}

// object is a ContentConfiguration, and the source of its content.
type object struct {
	*ui.ContentConfiguration
	source *source
}

func (r *reconciler) Reconcile(ctx context.Context, req mcreconcile.Request) (reconcile.Result, error) {
	cluster := logicalcluster.Name(req.ClusterName)
	cl, err := r.mgr.GetCluster(ctx, req.ClusterName)
	if err != nil || slices.ContainsFunc(r.preferred, func(f *fleet.Fleet) bool { return f.Membership(cluster) != nil }) {
		r.keepSources(cluster, nil)
		return reconcile.Result{}, err
	}
	var list ui.ContentConfigurationList
	if err := cl.GetClient().List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return reconcile.Result{}, err
	}
	var (
		within []ui.ContentConfiguration
		over   []*ui.ContentConfiguration
	)
	for i := range list.Items {
		switch cc := r.contents.Get(cluster, list.Items[i].Name); {
		case cc == nil:
		case budget.IsStub(cc):
			over = append(over, cc)
		default:
			within = append(within, *cc.DeepCopy())
		}
	}
	errs := []error{r.update(ctx, cl.GetClient(), cluster, r.keepSources(cluster, within))}
	for _, stub := range over {
		errs = append(errs, reportOverBudget(ctx, cl, stub, r.budget))
	}
	return reconcile.Result{}, errors.Join(errs...)
}

// keepSources gives each of a workspace's objects its source, and stops the sources of those that are gone.
func (r *reconciler) keepSources(cluster logicalcluster.Name, items []ui.ContentConfiguration) (objects []object) {
	stored, _ := r.sources.LoadAndDelete(cluster)
	old, _ := stored.(map[types.UID]*source)
	kept := map[types.UID]*source{}
	for i, cc := range items {
		kept[cc.UID] = cmp.Or(old[cc.UID], &source{})
		delete(old, cc.UID)
		objects = append(objects, object{&items[i], kept[cc.UID]})
	}
	for _, gone := range old {
		gone.close()
	}
	if len(kept) > 0 {
		r.sources.Store(cluster, kept)
	}
	slices.SortFunc(objects, budget.OldestFirst)
	return objects
}

func (r *reconciler) update(ctx context.Context, c client.Client, cluster logicalcluster.Name, objects []object) error {
	if len(objects) == 0 {
		return nil
	}
	// Reading all before writing any starts the fetches early, and lets objects
	// that arrive together see each other's entity types.
	outcomes := make([]*outcome, len(objects))
	var fresh []string
	remaining := readingsLimit(r.budget)
	for i, obj := range objects {
		// The event for the last write is still to come, and brings another reconcile. So do the writes that use up the limit.
		if obj.ResourceVersion != obj.source.writtenOver && remaining > 0 {
			outcomes[i] = obj.source.current(obj.ContentConfiguration, r.fetcher)
		}
		if o := obj.source.latest(); o != nil && o.reading != nil {
			remaining -= o.reading.size()
			if o.reading.result != "" {
				fresh = append(fresh, o.reading.entities.Defined...)
			}
		}
	}
	around, err := r.workspaces.surroundings(ctx, c, cluster, fresh)
	if err != nil {
		return err
	}
	var errs []error
	for i, obj := range objects {
		cleared, err := unsplit.ClearFinalizers(ctx, c, obj.ContentConfiguration)
		if !cleared && outcomes[i] != nil {
			err = write(ctx, c, obj, outcomes[i], around)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// write makes at most one change to an object. Its event brings the pass for the next.
func write(ctx context.Context, c client.Client, obj object, o *outcome, around surroundings) (err error) {
	wanted := statusOf(obj.ContentConfiguration, *o, around)
	switch _, refresh := obj.Labels[ui.RefreshLabel]; {
	case !equality.Semantic.DeepEqual(wanted, obj.Status):
		next := obj.DeepCopy()
		next.Status = wanted
		err = status.Patch(ctx, c, obj.ContentConfiguration, next)
		if tooLarge(err) {
			obj.source.reject(o)
		}
	case refresh && o.ready():
		next := obj.DeepCopy()
		delete(next.Labels, ui.RefreshLabel)
		if err = status.PatchMetadata(ctx, c, obj.ContentConfiguration, next); err == nil {
			obj.source.refreshed()
		}
	default:
		return nil
	}
	if err == nil {
		obj.source.writtenOver = obj.ResourceVersion
	}
	return err
}

// tooLarge knows the limits of the API server, of etcd and of its client. The last two have no code of their own.
func tooLarge(err error) bool {
	return err != nil && (apierrors.IsRequestEntityTooLargeError(err) || strings.Contains(err.Error(), "request is too large") || strings.Contains(err.Error(), "larger than max"))
}
