package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// MaxStoredEntrySize is the limit on an entry stored in a workspace, in bytes of JSON.
const MaxStoredEntrySize = 16 << 10

// MarketplaceEntry is one offered APIExport, as one workspace sees it. It is
// read-only. The virtual workspace serves it whole; the copy stored in the
// workspace leaves out inline icons, data, and the embedded objects' versions
// and conditions.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:printcolumn:name="Title",type=string,JSONPath=`.spec.displayName`
// +kubebuilder:printcolumn:name="Provider",type=string,JSONPath=`.spec.providerMetadata.spec.displayName`
// +kubebuilder:printcolumn:name="Lifecycle",type=string,JSONPath=`.spec.lifecycle`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Binding",type=string,JSONPath=`.spec.apiBindingName`,priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type MarketplaceEntry struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec describes what is offered.
	Spec MarketplaceEntrySpec `json:"spec"`
	// status says how far this workspace has installed it.
	// +optional
	Status MarketplaceEntryStatus `json:"status,omitzero"`
}

// MarketplaceEntrySpec holds all that a client needs to show and bind an export.
type MarketplaceEntrySpec struct {
	// apiBindingName names this workspace's APIBinding for the export. It is
	// absent where the entry is not installed.
	// +optional
	APIBindingName string `json:"apiBindingName,omitempty"`

	// displayName is the Offering's title, or else the provider's name.
	// +optional
	DisplayName string `json:"displayName,omitempty"`

	// description comes from the Offering, or else from the ProviderMetadata.
	// +optional
	Description string `json:"description,omitempty"`

	// tags come from the Offering, or else from the ProviderMetadata.
	// +optional
	// +listType=atomic
	Tags []string `json:"tags,omitempty"`

	// lifecycle comes from the Offering. A labelled export is Available, and a suspended provider's entry is Withdrawn.
	// +optional
	Lifecycle Lifecycle `json:"lifecycle,omitempty"`

	// suspension is the operator's reason for suspending the provider. It is absent unless the provider is suspended.
	// +optional
	Suspension string `json:"suspension,omitempty"`

	// version is the provider's name for the current release.
	// +optional
	Version string `json:"version,omitempty"`

	// releaseNotes say what the current release has changed.
	// +optional
	ReleaseNotes string `json:"releaseNotes,omitempty"`

	// deprecationMessage tells tenants what to do. It is absent while the entry is Available.
	// +optional
	DeprecationMessage string `json:"deprecationMessage,omitempty"`

	// claims are the provider's reasons for its permission claims. The entry's status.claims has them with the access that each claim gives.
	// +optional
	// +listType=atomic
	Claims []ClaimTerms `json:"claims,omitempty"`

	// kinds are what the export adds to a workspace.
	// +optional
	// +listType=atomic
	Kinds []ExportedKind `json:"kinds,omitempty"`

	// providerMetadata is the provider's ProviderMetadata.
	ProviderMetadata EmbeddedProviderMetadata `json:"providerMetadata"`

	// apiExport is the offered APIExport.
	APIExport APIExport `json:"apiExport"`
}

// ExportedKind is one resource of an export. While its APIResourceSchema is
// missing, only group and resource are known.
type ExportedKind struct {
	// group is the API group.
	// +optional
	Group string `json:"group,omitempty"`
	// resource is the plural name.
	Resource string `json:"resource"`
	// kind is the kind's name.
	// +optional
	Kind string `json:"kind,omitempty"`
	// scope is Cluster or Namespaced.
	// +optional
	Scope string `json:"scope,omitempty"`
	// versions are the served versions.
	// +optional
	// +listType=atomic
	Versions []string `json:"versions,omitempty"`
}

// EmbeddedProviderMetadata is a copy of a ProviderMetadata.
type EmbeddedProviderMetadata struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is copied from the original object.
	Spec ProviderMetadataSpec `json:"spec"`
	// status is copied from the original object, without the names of entries, as a workspace may not be shown them all.
	// +optional
	Status ProviderMetadataStatus `json:"status,omitzero"`
}

// Phase is how far a workspace has installed an entry.
//
// +kubebuilder:validation:Enum=Available;Installing;Installed;Blocked
type Phase string

const (
	// PhaseAvailable has no APIBinding.
	PhaseAvailable Phase = "Available"
	// PhaseInstalling has an APIBinding that kcp is still working on.
	PhaseInstalling Phase = "Installing"
	// PhaseInstalled has a Bound APIBinding.
	PhaseInstalled Phase = "Installed"
	// PhaseBlocked needs someone to act; the reason and message say how.
	PhaseBlocked Phase = "Blocked"
)

// MarketplaceEntryStatus is the state of the entry in one workspace.
type MarketplaceEntryStatus struct {
	// phase is how far this workspace has installed the entry.
	// +optional
	Phase Phase `json:"phase,omitempty"`

	// reason is the cause of a block, in one word. An entry that is not blocked
	// can have Uninstalling, Suspended, ClaimNotApplied or ClaimInvalid.
	// +optional
	Reason string `json:"reason,omitempty"`

	// message explains the reason.
	// +optional
	Message string `json:"message,omitempty"`

	// claims gives each permission claim's request and grant, as kcp enforces them.
	// +optional
	// +listType=atomic
	Claims []ClaimStatus `json:"claims,omitempty"`

	// unacceptedClaims are the export's claims that go beyond what the APIBinding
	// grants. The API is served regardless, but the provider may not work.
	// +optional
	// +listType=atomic
	UnacceptedClaims []ClaimReference `json:"unacceptedClaims,omitempty"`

	// dependencies are the APIs that the workspace should install before this one.
	// +optional
	// +listType=atomic
	Dependencies []Dependency `json:"dependencies,omitempty"`

	// successor names the entry that the provider recommends instead, if the workspace is shown it.
	// +optional
	Successor string `json:"successor,omitempty"`

	// accessRequests are the workspace's newest 10 requests for this entry.
	// +optional
	// +listType=atomic
	AccessRequests []RequestSummary `json:"accessRequests,omitempty"`
}

// Dependency is an API that an offering needs.
type Dependency struct {
	// entryName names the entry that has the API. It is absent if the workspace is shown none, whether or not there is one.
	// +optional
	EntryName string `json:"entryName,omitempty"`

	// claim is the permission claim on one of that API's kinds. It is absent if the provider has declared the dependency.
	// +optional
	Claim *ClaimReference `json:"claim,omitempty"`

	// optional is true if the tenant may decline that claim.
	// +optional
	Optional bool `json:"optional,omitempty"`
}

// RequestSummary is the state of an AccessRequest.
type RequestSummary struct {
	// name identifies the AccessRequest.
	Name string `json:"name"`
	// subject is the user or group that the request is for.
	Subject Subject `json:"subject"`
	// phase is the state of the request.
	Phase RequestPhase `json:"phase"`
	// message explains the phase.
	// +optional
	Message string `json:"message,omitempty"`
}

// MarketplaceEntryList is a list of MarketplaceEntries.
//
// +kubebuilder:object:root=true
type MarketplaceEntryList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []MarketplaceEntry `json:"items"`
}
