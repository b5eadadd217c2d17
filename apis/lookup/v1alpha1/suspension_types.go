package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// MaxSuspendedClusters is how many logical clusters one Suspension can name.
const MaxSuspendedClusters = 500

// Suspension takes a provider's offerings off the marketplace, and warns the workspaces that have
// installed them. It uninstalls nothing, and does not take away the right to bind.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Workspace",type=string,JSONPath=`.spec.workspace`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Entries",type=integer,JSONPath=`.status.entryCount`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.spec.reason`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Suspension struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec says who is suspended, and why.
	Spec SuspensionSpec `json:"spec"`
	// status says whether that is in force.
	// +optional
	Status SuspensionStatus `json:"status,omitzero"`
}

// SuspensionSpec names a provider.
type SuspensionSpec struct {
	// workspace is the provider's confirmed path. The workspaces below it are suspended too.
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:XValidation:rule="self.matches('^root(:[a-z0-9]([-a-z0-9]*[a-z0-9])?)+$')",message="must be a workspace's full path without wildcards, such as root:providers:queues"
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot be changed; delete the Suspension, and make a new one"
	Workspace string `json:"workspace"`

	// clusters are the logical clusters of that workspace and of those below it. They are needed only for workspaces whose paths are not confirmed.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=500
	// +kubebuilder:validation:items:MaxLength=63
	Clusters []string `json:"clusters,omitempty"`

	// reason is shown to the provider, and to the workspaces that have installed its offerings.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	Reason string `json:"reason"`
}

// SuspensionStatus is written by Souk alone.
type SuspensionStatus struct {
	// observedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// entryCount is the number of entries that it has taken off the marketplace.
	// +optional
	EntryCount int32 `json:"entryCount"`

	// clusters are the first 500 logical clusters that it has covered. They stay suspended
	// whatever becomes of their paths, as a suspended workspace can keep those below it from being confirmed.
	// +optional
	// +listType=atomic
	Clusters []string `json:"clusters,omitempty"`

	// conditions has the type Ready.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=16
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// SuspensionList is a list of Suspensions.
//
// +kubebuilder:object:root=true
type SuspensionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Suspension `json:"items"`
}
