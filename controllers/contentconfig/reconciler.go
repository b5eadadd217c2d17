package contentconfig

import (
	"context"
	"errors"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/kit/status"
	"github.com/souk-project/souk/internal/platformmesh/unsplit"
)

const kind = "ContentConfiguration"

// reconciler keeps the status of a workspace's ContentConfigurations.
type reconciler struct {
	facts   *facts
	fetcher *fetcher
}

func (r *reconciler) reconcile(ctx context.Context, cluster logicalcluster.Name, c client.Client) error {
	items := r.facts.index.In(cluster)
	if len(items) == 0 {
		return nil
	}

	// Reading all before writing any starts the fetches early, and lets objects
	// that arrive together see each other's entity types.
	outcomes := make([]*outcome, len(items))
	var fresh []string
	for i, item := range items {
		// The event for the last write is still to come, and brings another pass.
		if obj := item.Value; obj.ResourceVersion != obj.source.writtenOver {
			outcomes[i] = obj.source.current(obj.ContentConfiguration, r.fetcher)
		}
		if o := item.Value.source.latest(); o != nil && o.reading != nil && o.reading.result != "" {
			fresh = append(fresh, o.reading.entities.Defined...)
		}
	}
	around := r.facts.surroundings(cluster, fresh)
	var errs []error
	for i, item := range items {
		if cleared, err := unsplit.ClearFinalizers(ctx, c, kind, item.Value.ContentConfiguration); cleared {
			errs = append(errs, err)
		} else if outcomes[i] != nil {
			errs = append(errs, write(ctx, c, item.Value, outcomes[i], around))
		}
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
		if err = status.Patch(ctx, c, kind, obj.ContentConfiguration, next); tooLarge(err) {
			obj.source.reject(o)
		}
	case refresh && o.ready():
		next := obj.DeepCopy()
		delete(next.Labels, ui.RefreshLabel)
		if err = status.PatchMetadata(ctx, c, kind, obj.ContentConfiguration, next); err == nil {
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
