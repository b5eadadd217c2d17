package marketplace

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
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
	pace      *pace
	deliverTo func(provider logicalcluster.Name)
}

func (r *answerReconciler) Reconcile(ctx context.Context, req mcreconcile.Request) (result reconcile.Result, _ error) {
	cl, err := r.mgr.GetCluster(ctx, req.ClusterName)
	if err != nil {
		return result, err
	}
	cluster := logicalcluster.Name(req.ClusterName)
	var errs []error
	for _, request := range r.feed.Catalog.RequestsOf(cluster) {
		if listing := r.feed.Catalog.Named(request.Spec.EntryName); listing != nil {
			// What this workspace is shown, or its path, may have changed.
			r.deliverTo(listing.Cluster())
		}
		address := r.feed.Catalog.Address(cluster, request.Spec.EntryName)
		state, err := r.inboxFor(ctx, request, address)
		if err != nil {
			return reconcile.Result{}, err
		}
		phase, verdict := answerTo(request, address, state)
		if phase == "" {
			result.RequeueAfter = 2 * deliveryDelay
			continue
		}
		next := request.DeepCopy()
		next.Status.ObservedGeneration, next.Status.Phase = request.Generation, phase
		verdict.Set(&next.Status.Conditions, marketplace.ConditionReady, request.Generation)
		errs = append(errs, status.Patch(ctx, cl.GetClient(), request, next))
	}
	if err := errors.Join(errs...); err != nil {
		return reconcile.Result{}, err
	}
	return result, nil
}

// inbox is what a provider's ConsumerRequests mean for one request.
type inbox struct {
	// delivered is the provider's copy. Without one, full and paced say what holds it up.
	delivered   *marketplace.ConsumerRequest
	full, paced bool
}

// inboxFor returns nil for a request that has no way to its provider.
func (r *answerReconciler) inboxFor(ctx context.Context, request *marketplace.AccessRequest, address catalog.Address) (*inbox, error) {
	if address.Listing == nil || address.Workspace.Empty() {
		return nil, nil
	}
	provider, organization := address.Listing.Cluster(), address.Organization.String()
	cl, err := r.feed.Providers.Get(ctx, multicluster.ClusterName(provider))
	if errors.Is(err, multicluster.ErrClusterNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	delivered := &marketplace.ConsumerRequest{}
	if err := cl.GetClient().Get(ctx, client.ObjectKeyFromObject(copyOf(request, address)), delivered); !apierrors.IsNotFound(err) {
		return &inbox{delivered: delivered}, err
	}
	var all marketplace.ConsumerRequestList
	err = cl.GetClient().List(ctx, &all, client.UnsafeDisableDeepCopy)
	open := slices.DeleteFunc(all.Items, func(other marketplace.ConsumerRequest) bool {
		return other.Spec.Organization != organization || other.Status.Decision == marketplace.RequestApproved
	})
	return &inbox{full: len(open) >= maxOpenRequests, paced: r.pace.isSpent(lane{provider, organization}, time.Now())}, err
}

// answerTo returns no phase for a request that is on its way to the provider.
func answerTo(request *marketplace.AccessRequest, address catalog.Address, state *inbox) (marketplace.RequestPhase, status.Verdict) {
	blocked := func(reason, format string, args ...any) (marketplace.RequestPhase, status.Verdict) {
		return marketplace.RequestBlocked, status.False(reason, format, args...)
	}
	switch {
	case address.Listing == nil:
		return blocked(marketplace.ReasonEntryNotFound, "This workspace's marketplace has no entry %s. Check the name with `souk marketplace list`.", request.Spec.EntryName)
	case address.Workspace.Empty():
		return blocked(marketplace.ReasonPathNotConfirmed, "The provider cannot be told who is asking, as this workspace's path is not confirmed. Its parent must bind the APIExport %s.", marketplace.TenantExportName)
	case state == nil:
		return blocked(marketplace.ReasonNotAccepting, "The provider's workspace does not bind the APIExport %s, and so gets no requests. Ask the provider directly.", marketplace.ProviderExportName)
	case state.delivered != nil && isOutdated(state.delivered, request.UID, time.Now()):
		return "", status.Verdict{}
	case state.delivered != nil && state.delivered.Status.Decision != "":
		return state.delivered.Status.Decision, decided(state.delivered, request.UID)
	case !address.Offered:
		return blocked(marketplace.ReasonEntryNotFound, "The entry %s is no longer offered to this workspace.", request.Spec.EntryName)
	case state.delivered != nil:
		return marketplace.RequestPending, status.False(string(marketplace.RequestPending), "The provider has the request, and has not answered.")
	case state.full:
		return blocked(marketplace.ReasonTooManyRequests, "%s already has %d requests with this provider that are not approved. This one is passed on once there are fewer; a refused one counts until it is deleted, and for at least a day.",
			address.Organization, maxOpenRequests)
	case state.paced:
		return blocked(marketplace.ReasonTooManyRequests, "%s has sent this provider many requests in a short time, so they are now passed on at one a minute.", address.Organization)
	default:
		return "", status.Verdict{}
	}
}

// decided takes the UID of the AccessRequest that asks now.
func decided(request *marketplace.ConsumerRequest, asking types.UID) status.Verdict {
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
