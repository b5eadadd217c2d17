package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// ConsumerRequest is a tenant's AccessRequest, in the workspace of the provider whom it asks.
// Souk writes its spec, and the provider answers in its status. The answer grants
// nothing by itself: the provider also gives the subject the verb bind on the APIExport.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Export",type=string,JSONPath=`.spec.apiExportName`
// +kubebuilder:printcolumn:name="Workspace",type=string,JSONPath=`.spec.workspace`
// +kubebuilder:printcolumn:name="Kind",type=string,JSONPath=`.spec.subject.kind`
// +kubebuilder:printcolumn:name="For",type=string,JSONPath=`.spec.subject.name`
// +kubebuilder:printcolumn:name="Decision",type=string,JSONPath=`.status.decision`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.spec.reason`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ConsumerRequest struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec says who asks for what.
	Spec ConsumerRequestSpec `json:"spec"`
	// status is the provider's answer.
	// +optional
	Status ConsumerRequestStatus `json:"status,omitzero"`
}

// ConsumerRequestSpec is written by Souk alone.
type ConsumerRequestSpec struct {
	// apiExportName names the APIExport in this workspace that is asked for.
	APIExportName string `json:"apiExportName"`

	// workspace is the confirmed path of the workspace that asks.
	Workspace string `json:"workspace"`
	// cluster is that workspace's logical cluster.
	Cluster string `json:"cluster"`
	// organization is the path of the top workspace above it, below one of the platform's roots.
	Organization string `json:"organization"`
	// requestUID is the UID of the tenant's AccessRequest.
	RequestUID types.UID `json:"requestUID"`

	// subject is the user or group that is to get the right to bind. The tenant writes it, and nobody checks it.
	Subject Subject `json:"subject"`
	// reason is the tenant's explanation, which nobody checks.
	Reason string `json:"reason"`
}

// ConsumerRequestStatus is written by the provider.
//
// +kubebuilder:validation:XValidation:rule="!has(self.decision) || has(self.decisionTime)",fieldPath=".decisionTime",reason=FieldValueRequired,message="set it with the decision"
type ConsumerRequestStatus struct {
	// decision is absent until the provider answers.
	// +optional
	// +kubebuilder:validation:XValidation:rule="self in ['Approved', 'Denied', 'Revoked']",message="must be Approved, Denied or Revoked"
	Decision RequestPhase `json:"decision,omitempty"`

	// message is shown to the tenant.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Message string `json:"message,omitempty"`

	// decisionTime is when the provider answered, in UTC, as in 2030-01-31T12:00:00Z.
	// ---
	// The format alone allows times that Go cannot decode, and one of those would stop the controller's watch.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]{1,9})?Z$`
	DecisionTime metav1.Time `json:"decisionTime,omitzero"`
}

// ConsumerRequestList is a list of ConsumerRequests.
//
// +kubebuilder:object:root=true
type ConsumerRequestList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ConsumerRequest `json:"items"`
}
