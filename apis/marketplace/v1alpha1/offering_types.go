package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Offering puts an APIExport on the marketplace. It takes precedence over the
// export's ui.platform-mesh.io/content-for label. Of several Offerings for one
// export, the oldest counts.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Export",type=string,JSONPath=`.spec.apiExportName`
// +kubebuilder:printcolumn:name="Lifecycle",type=string,JSONPath=`.spec.lifecycle`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Entry",type=string,JSONPath=`.status.entryName`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="has(self.spec)",fieldPath=".spec",reason=FieldValueRequired,message="set spec.apiExportName and spec.providerMetadataName"
type Offering struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec says what is offered. It must be set.
	// +optional
	// +nullable
	Spec OfferingSpec `json:"spec"`
	// status names the entry, or says why there is none.
	// +optional
	Status OfferingStatus `json:"status,omitzero"`
}

// OfferingSpec pairs an export with its provider's metadata.
type OfferingSpec struct {
	// apiExportName names an APIExport in this workspace.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')",message="must be the name of an object in this workspace: lower-case letters, digits, '-' and '.', without a workspace path"
	APIExportName string `json:"apiExportName"`

	// providerMetadataName names a ProviderMetadata in this workspace.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')",message="must be the name of an object in this workspace: lower-case letters, digits, '-' and '.', without a workspace path"
	ProviderMetadataName string `json:"providerMetadataName"`

	// displayName is the offering's title. It defaults to the provider's.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	DisplayName string `json:"displayName,omitempty"`

	// description says what the API does. It defaults to the provider's.
	// +optional
	// +kubebuilder:validation:MaxLength=65536
	Description string `json:"description,omitempty"`

	// tags are words to search by. They default to the provider's.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=256
	Tags []string `json:"tags,omitempty"`

	// lifecycle says whether tenants should still install this.
	// +optional
	// +kubebuilder:default=Available
	Lifecycle Lifecycle `json:"lifecycle,omitempty"`
}

// Lifecycle is the stage of an offering's life.
//
// +kubebuilder:validation:Enum=Available;Deprecated;Withdrawn
type Lifecycle string

const (
	// LifecycleAvailable is listed for everyone.
	LifecycleAvailable Lifecycle = "Available"
	// LifecycleDeprecated is listed for everyone, with a warning on install.
	LifecycleDeprecated Lifecycle = "Deprecated"
	// LifecycleWithdrawn is listed only where it is installed.
	LifecycleWithdrawn Lifecycle = "Withdrawn"
)

// OfferingStatus is written by Souk alone.
type OfferingStatus struct {
	// observedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// entryName is the name of the MarketplaceEntry, if there is one.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	EntryName string `json:"entryName,omitempty"`

	// conditions holds Ready, SchemasFound, PathConfirmed and ClaimsValid.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=16
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// OfferingList is a list of Offerings.
//
// +kubebuilder:object:root=true
type OfferingList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Offering `json:"items"`
}
