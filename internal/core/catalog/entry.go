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

	// fingerprint is set for an entry that workspaces share.
	fingerprint func() string
}

// IsPlain reports whether the entry equals its listing's Available, whose encodings all workspaces share.
func (e Entry) IsPlain() bool {
	s := e.Status
	return s.Phase == marketplace.PhaseAvailable && s.Successor == "" && len(s.Dependencies)+len(s.AccessRequests) == 0
}

// Available returns the entry of a workspace that has not installed the listing, without what it says of other entries.
func (l *Listing) Available() Entry {
	return Entry{Listing: l, Status: marketplace.MarketplaceEntryStatus{Phase: marketplace.PhaseAvailable, Claims: l.requests}}
}

// unknown returns the entry of a workspace whose bindings cannot be seen.
func (l *Listing) unknown(cause error) Entry {
	return Entry{Listing: l, Status: marketplace.MarketplaceEntryStatus{
		Phase: marketplace.PhaseBlocked, Reason: marketplace.ReasonClaimNotAccepted, Message: cause.Error(),
	}}
}

// StatusIn returns the name of the binding to an entry's export, if a workspace has one, and as much of the entry's status as its bindings decide.
func StatusIn(spec *marketplace.MarketplaceEntrySpec, workspace []*kcpapi.Binding) (string, marketplace.MarketplaceEntryStatus) {
	export := &spec.APIExport
	if binding := kcpapi.BindingFor(export, workspace); binding != nil {
		return binding.Name, boundStatus(spec, binding, workspace)
	}
	status := marketplace.MarketplaceEntryStatus{Phase: marketplace.PhaseAvailable, Claims: access.Requests(export.Spec.PermissionClaims, spec.Claims...)}
	// Two bindings cannot have the same resources, so at most one is stranded.
	i := slices.IndexFunc(workspace, func(b *kcpapi.Binding) bool { return b.StrandedFrom(export) })
	if i < 0 {
		return "", status
	}
	status.Phase, status.Reason = marketplace.PhaseBlocked, marketplace.ReasonExportMoved
	status.Claims = access.Compare(export.Spec.PermissionClaims, workspace[i], workspace, spec.Claims...)
	status.Message = "The provider's workspace was made anew, and the APIBinding still refers to the old one. " +
		"Uninstalling deletes your objects. `souk marketplace install` with this entry's name says how to keep them."
	return workspace[i].Name, status
}

func boundStatus(spec *marketplace.MarketplaceEntrySpec, binding *kcpapi.Binding, workspace []*kcpapi.Binding) marketplace.MarketplaceEntryStatus {
	claims, status := spec.APIExport.Spec.PermissionClaims, StatusOfBinding(binding)
	status.Claims, status.UnacceptedClaims = access.Compare(claims, binding, workspace, spec.Claims...), access.Unaccepted(claims, binding, spec.Claims...)
	if isStandIn(spec) {
		status.Claims = access.Grants(binding)
	}
	if status.Reason == "" && spec.Suspension != "" {
		status.Reason, status.Message = marketplace.ReasonSuspended, SuspensionWarning(spec.Suspension)
	}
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
