package marketplace

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	mcmanager "sigs.k8s.io/multicluster-runtime/pkg/manager"
	"sigs.k8s.io/multicluster-runtime/pkg/multicluster"
	mcreconcile "sigs.k8s.io/multicluster-runtime/pkg/reconcile"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/core/feed"
	"github.com/souk-project/souk/internal/kit/status"
)

// answerReconciler keeps the status of a tenant's AccessRequests.
type answerReconciler struct {
	mgr       mcmanager.Manager
	feed      *feed.Feed
	deliverTo func(provider logicalcluster.Name)
}

// inbox is a provider's ConsumerRequests. It is nil for one that does not bind the provider export.
type inbox *marketplace.ConsumerRequestList

func (r *answerReconciler) Reconcile(ctx context.Context, req mcreconcile.Request) (result reconcile.Result, _ error) {
	cluster := logicalcluster.Name(req.ClusterName)
	if !r.feed.Catalog.HasRequests(cluster) {
		return result, nil
	}
	cl, err := r.mgr.GetCluster(ctx, req.ClusterName)
	if err != nil {
		return result, err
	}
	var requests marketplace.AccessRequestList
	if err := cl.GetClient().List(ctx, &requests); err != nil {
		return result, err
	}

	inboxes, errs := map[logicalcluster.Name]inbox{}, []error{}
	for _, request := range requests.Items {
		address, provider := r.feed.Catalog.Address(cluster, request.Spec.EntryName), logicalcluster.Name("")
		if listing := r.feed.Catalog.Named(request.Spec.EntryName); listing != nil {
			provider = listing.Cluster()
		}
		if _, known := inboxes[provider]; !known && !provider.Empty() {
			// What this workspace is shown, or its path, may have changed.
			r.deliverTo(provider)
			if inboxes[provider], err = r.inboxOf(ctx, provider); err != nil {
				return result, err
			}
		}
		phase, verdict := answerTo(&request, address, inboxes[provider])
		if phase == "" {
			result.RequeueAfter = 2 * deliveryDelay
			continue
		}
		next := request.DeepCopy()
		next.Status.ObservedGeneration, next.Status.Phase = request.Generation, phase
		verdict.Set(&next.Status.Conditions, marketplace.ConditionReady, request.Generation)
		errs = append(errs, status.Patch(ctx, cl.GetClient(), &request, next))
	}
	if err := errors.Join(errs...); err != nil {
		return reconcile.Result{}, err
	}
	return result, nil
}

func (r *answerReconciler) inboxOf(ctx context.Context, provider logicalcluster.Name) (inbox, error) {
	cl, err := r.feed.Providers.Get(ctx, multicluster.ClusterName(provider))
	if errors.Is(err, multicluster.ErrClusterNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	list := &marketplace.ConsumerRequestList{}
	return list, cl.GetClient().List(ctx, list)
}

// answerTo returns no phase for a request that is on its way to the provider.
func answerTo(request *marketplace.AccessRequest, address catalog.Address, present inbox) (marketplace.RequestPhase, status.Verdict) {
	blocked := func(reason, format string, args ...any) (marketplace.RequestPhase, status.Verdict) {
		return marketplace.RequestBlocked, status.False(reason, format, args...)
	}
	switch {
	case address.Listing == nil:
		return blocked(marketplace.ReasonEntryNotFound, "This workspace's marketplace has no entry %s. Check the name with `souk marketplace list`.", request.Spec.EntryName)
	case address.Workspace.Empty():
		return blocked(marketplace.ReasonPathNotConfirmed, "The provider cannot be told who is asking, as this workspace's path is not confirmed. Its parent must bind the APIExport %s.", marketplace.TenantExportName)
	case present == nil:
		return blocked(marketplace.ReasonNotAccepting, "The provider's workspace does not bind the APIExport %s, and so gets no requests. Ask the provider directly.", marketplace.ProviderExportName)
	}

	name, open := copyOf(request, address).Name, 0
	for _, other := range present.Items {
		if other.Spec.Organization == address.Organization.String() && other.Status.Decision != marketplace.RequestApproved {
			open++
		}
	}
	switch i := slices.IndexFunc(present.Items, func(c marketplace.ConsumerRequest) bool { return c.Name == name }); {
	case i >= 0 && present.Items[i].Status.Decision != "":
		return present.Items[i].Status.Decision, decided(present.Items[i], request.UID)
	case !address.Offered:
		return blocked(marketplace.ReasonEntryNotFound, "The entry %s is no longer offered to this workspace.", request.Spec.EntryName)
	case i >= 0:
		return marketplace.RequestPending, status.False(string(marketplace.RequestPending), "The provider has the request, and has not answered.")
	case open >= maxOpenRequests:
		return blocked(marketplace.ReasonTooManyRequests, "%s already has %d requests with this provider that are not approved. This one is passed on once there are fewer; a refused one counts until it is deleted, and for at least a day.",
			address.Organization, maxOpenRequests)
	default:
		return "", status.Verdict{}
	}
}

// decided takes the UID of the AccessRequest that asks now.
func decided(request marketplace.ConsumerRequest, asking types.UID) status.Verdict {
	decision, subject, words := request.Status.Decision, request.Spec.Subject, ""
	if request.Spec.RequestUID != asking && decision != marketplace.RequestApproved {
		words = " That was its answer to an earlier request, and this one is passed on a day after it."
	}
	if request.Status.Message != "" {
		words += " It says: " + request.Status.Message
	}
	switch decision {
	case marketplace.RequestApproved:
		return status.True(string(decision), "The provider lets the %s %s install this, in any workspace in which they may create APIBindings.%s", strings.ToLower(subject.Kind), subject.Name, words)
	case marketplace.RequestRevoked:
		return status.False(string(decision), "The provider has taken back its approval. What is installed stays.%s", words)
	default:
		return status.False(string(decision), "The provider has denied the request.%s", words)
	}
}
