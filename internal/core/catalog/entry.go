package catalog

import (
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/access"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// Entry is a listing as one workspace sees it.
type Entry struct {
	*Listing
	BindingName string
	Status      marketplace.MarketplaceEntryStatus
}

// Available returns the entry of every workspace that has not installed the listing.
func (l *Listing) Available() Entry {
	return Entry{Listing: l, Status: marketplace.MarketplaceEntryStatus{Phase: marketplace.PhaseAvailable, Claims: l.requests}}
}

// unknown returns the entry of a workspace whose bindings cannot be seen.
func (l *Listing) unknown(cause error) Entry {
	return Entry{Listing: l, Status: marketplace.MarketplaceEntryStatus{
		Phase: marketplace.PhaseBlocked, Reason: marketplace.ReasonClaimNotAccepted, Message: cause.Error(),
	}}
}

// StatusIn returns the name of the binding to an export, if a workspace has one, and the status of the export's entry there.
func StatusIn(export *marketplace.APIExport, workspace []*kcpapi.Binding) (string, marketplace.MarketplaceEntryStatus) {
	if binding := kcpapi.BindingFor(export, workspace); binding != nil {
		return binding.Name, boundStatus(export, binding, workspace)
	}
	status := marketplace.MarketplaceEntryStatus{Phase: marketplace.PhaseAvailable, Claims: access.Requests(export.Spec.PermissionClaims)}
	// Two bindings cannot have the same resources, so at most one is stranded.
	i := slices.IndexFunc(workspace, func(b *kcpapi.Binding) bool { return b.StrandedFrom(export) })
	if i < 0 {
		return "", status
	}
	status.Phase, status.Reason = marketplace.PhaseBlocked, marketplace.ReasonExportMoved
	status.Claims = access.Compare(export.Spec.PermissionClaims, workspace[i], workspace)
	status.Message = "The provider's workspace was made anew, and the APIBinding still refers to the old one. " +
		"Uninstalling deletes your objects. `souk marketplace install` with this entry's name says how to keep them."
	return workspace[i].Name, status
}

func boundStatus(export *marketplace.APIExport, binding *kcpapi.Binding, workspace []*kcpapi.Binding) marketplace.MarketplaceEntryStatus {
	claims, status := export.Spec.PermissionClaims, StatusOfBinding(binding)
	status.Claims, status.UnacceptedClaims = access.Compare(claims, binding, workspace), access.Unaccepted(claims, binding)
	if status.Reason == "" {
		problem := access.ReportedBy(claims, binding)
		status.Reason, status.Message = problem.Reason, problem.Message
	}
	return status
}

// StatusOfBinding returns the part of an entry's status that does not depend on the export.
func StatusOfBinding(binding *kcpapi.Binding) marketplace.MarketplaceEntryStatus {
	status := marketplace.MarketplaceEntryStatus{Phase: marketplace.PhaseInstalling}
	if binding.Bound {
		status.Phase = marketplace.PhaseInstalled
	}
	switch {
	case binding.Deleting:
		status.Reason, status.Message = marketplace.ReasonUninstalling, "The APIBinding and its objects are being deleted."
		if binding.Remaining != "" {
			status.Message += " kcp says: " + binding.Remaining
		}
	case binding.Reason != "":
		status.Phase, status.Reason, status.Message = marketplace.PhaseBlocked, binding.Reason, binding.Message
	}
	return status
}

// Meta returns the entry's metadata, without a resourceVersion.
func (e Entry) Meta() metav1.ObjectMeta {
	labels := map[string]string{marketplace.ProviderLabel: providerLabel(e.Spec.ProviderMetadata.Name)}
	if e.Status.Reason != marketplace.ReasonClaimNotAccepted {
		labels[marketplace.InstalledLabel] = strconv.FormatBool(e.BindingName != "")
	}
	return metav1.ObjectMeta{
		Name:              e.Name,
		UID:               entryUID(e.Name, e.Spec.APIExport.UID),
		CreationTimestamp: e.Spec.APIExport.CreationTimestamp,
		Labels:            labels,
	}
}
