package catalog

import (
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kcpapi"
)

// Entry is a listing as one workspace sees it.
type Entry struct {
	*Listing
	BindingName string
	Status      marketplace.MarketplaceEntryStatus
}

// Available returns the entry of every workspace that has not installed the listing.
func (l *Listing) Available() Entry {
	return Entry{Listing: l, Status: marketplace.MarketplaceEntryStatus{Phase: marketplace.PhaseAvailable}}
}

// unknown returns the entry of a workspace whose bindings cannot be seen.
func (l *Listing) unknown(cause error) Entry {
	return Entry{Listing: l, Status: marketplace.MarketplaceEntryStatus{
		Phase: marketplace.PhaseBlocked, Reason: marketplace.ReasonClaimNotAccepted, Message: cause.Error(),
	}}
}

func (l *Listing) boundBy(binding *kcpapi.Binding) Entry {
	status := marketplace.MarketplaceEntryStatus{
		Phase:            marketplace.PhaseInstalling,
		UnacceptedClaims: binding.Unaccepted(l.Spec.APIExport.Spec.PermissionClaims),
	}
	if binding.Bound {
		status.Phase = marketplace.PhaseInstalled
	}
	switch {
	case binding.Deleting:
		status.Reason, status.Message = marketplace.ReasonUninstalling, "The APIBinding and its objects are being deleted."
	case binding.Reason != "":
		status.Phase, status.Reason, status.Message = marketplace.PhaseBlocked, binding.Reason, binding.Message
	}
	return Entry{Listing: l, BindingName: binding.Name, Status: status}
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
