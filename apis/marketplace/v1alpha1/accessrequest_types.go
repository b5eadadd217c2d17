package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// MaxAccessRequests is how many of a workspace's AccessRequests count. Newer ones get no status.
const MaxAccessRequests = 100

// AccessRequest asks a provider for the right to install one of its offerings. A tenant
// creates it in their own workspace, and Souk passes it on as a ConsumerRequest.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Entry",type=string,JSONPath=`.spec.entryName`
// +kubebuilder:printcolumn:name="For",type=string,JSONPath=`.spec.subject.name`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type AccessRequest struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec says what is asked for, and for whom. It cannot be changed.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be changed; delete the request, and make a new one"
	Spec AccessRequestSpec `json:"spec"`
	// status holds the provider's answer.
	// +optional
	Status AccessRequestStatus `json:"status,omitzero"`
}

// AccessRequestSpec is written by the tenant. Souk does not check who wrote it.
type AccessRequestSpec struct {
	// entryName names the MarketplaceEntry to install.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	EntryName string `json:"entryName"`

	// subject is who is to get the right. They can then install the entry in every
	// workspace in which they may create APIBindings, and not only in this one.
	Subject Subject `json:"subject"`

	// reason tells the provider what the API is needed for.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Reason string `json:"reason"`
}

// Subject is a user or a group, by the name under which kcp knows them.
type Subject struct {
	// kind is User or Group.
	// +kubebuilder:validation:Enum=User;Group
	Kind string `json:"kind"`

	// name must not start with "system:", as such a group has members in all tenants,
	// and a service account's name means another account in the provider's workspace.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:XValidation:rule="!self.startsWith('system:') && !self.startsWith('apis.kcp.io:')",message="must be a user or group of your identity provider, and not a service account or one of kcp's own groups"
	Name string `json:"name"`
}

// RequestPhase is how far a request has come.
//
// +kubebuilder:validation:Enum=Pending;Approved;Denied;Revoked;Blocked
type RequestPhase string

const (
	// RequestPending has reached the provider, who has not answered.
	RequestPending RequestPhase = "Pending"
	// RequestApproved has been granted by the provider.
	RequestApproved RequestPhase = "Approved"
	// RequestDenied has been turned down by the provider.
	RequestDenied RequestPhase = "Denied"
	// RequestRevoked was granted, and the provider has taken that back.
	RequestRevoked RequestPhase = "Revoked"
	// RequestBlocked has not been passed on to the provider.
	RequestBlocked RequestPhase = "Blocked"
)

// AccessRequestStatus is written by Souk alone.
type AccessRequestStatus struct {
	// observedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// phase is the state of the request.
	// +optional
	Phase RequestPhase `json:"phase,omitempty"`

	// conditions has the type Ready, which is true while the request is approved. Its message has the provider's words.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=16
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// AccessRequestList is a list of AccessRequests.
//
// +kubebuilder:object:root=true
type AccessRequestList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []AccessRequest `json:"items"`
}
