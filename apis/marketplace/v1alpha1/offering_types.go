package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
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
// +kubebuilder:printcolumn:name="Consumers",type=integer,JSONPath=`.status.consumers.total`
// +kubebuilder:printcolumn:name="Compatible",type=string,JSONPath=`.status.conditions[?(@.type=="Compatible")].status`
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.spec.version`,priority=1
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

	// version is the provider's name for the current release.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Version string `json:"version,omitempty"`

	// releaseNotes say what that release has changed.
	// +optional
	// +kubebuilder:validation:MaxLength=16384
	ReleaseNotes string `json:"releaseNotes,omitempty"`

	// deprecationMessage tells tenants what to do. They see it while the offering is Deprecated or Withdrawn.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	DeprecationMessage string `json:"deprecationMessage,omitempty"`

	// successor is the offering that tenants should use instead. A workspace that may not see the successor is not told of it.
	// +optional
	Successor *ExportReference `json:"successor,omitempty"`

	// dependencies are offerings that a workspace should install first. You need not list an offering whose kinds the export claims.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Dependencies []ExportReference `json:"dependencies,omitempty"`

	// claims explain the export's permission claims, and say which of them a tenant may decline.
	// +optional
	// +listType=map
	// +listMapKey=group
	// +listMapKey=resource
	// +kubebuilder:validation:MaxItems=64
	Claims []ClaimTerms `json:"claims,omitempty"`

	// examples are shown to tenants once all of them fit the export's schemas.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Examples []Example `json:"examples,omitempty"`

	// acceptedRelease confirms that the breaking changes of one release are intended. The condition Compatible gives the value to set.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	AcceptedRelease string `json:"acceptedRelease,omitempty"`
}

// ExportReference names an offered APIExport.
type ExportReference struct {
	// path is the path of the export's workspace. It defaults to this workspace.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	Path string `json:"path,omitempty"`

	// name is the APIExport's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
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

	// consumers counts the workspaces that bind both the export and the marketplace. It can be some seconds old.
	// +optional
	Consumers *ConsumerCounts `json:"consumers,omitempty"`

	// release records the release with which Souk compares the export's next one.
	// +optional
	Release *CheckedRelease `json:"release,omitempty"`

	// conditions has the types Ready, SchemasFound, PathConfirmed, ClaimsValid, Compatible, ExamplesValid and ReferencesFound.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=16
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ConsumerCounts are numbers of workspaces.
type ConsumerCounts struct {
	// total is how many have a binding to the export.
	Total int32 `json:"total"`
	// installed is how many of those have the entry in the phase Installed.
	Installed int32 `json:"installed"`
	// blocked is how many have it in the phase Blocked.
	Blocked int32 `json:"blocked"`
	// withOpenClaims is how many have unaccepted claims, whatever their phase.
	WithOpenClaims int32 `json:"withOpenClaims"`
}

// CheckedRelease is the release that the condition Compatible is about.
type CheckedRelease struct {
	// apiExportName names the export that the release belongs to.
	APIExportName string `json:"apiExportName"`

	// schemas are the APIResourceSchemas of the release.
	// +optional
	// +listType=atomic
	Schemas []SchemaReference `json:"schemas,omitempty"`

	// baseline has the schemas of the last compatible release. It is set only while the current release has not been found compatible.
	// +optional
	// +listType=atomic
	Baseline []SchemaReference `json:"baseline,omitempty"`
}

// SchemaReference identifies an APIResourceSchema, whose content cannot change.
type SchemaReference struct {
	// name is the APIResourceSchema's name.
	Name string `json:"name"`
	// uid tells the schema from an earlier one of the same name.
	UID types.UID `json:"uid"`
}

// OfferingList is a list of Offerings.
//
// +kubebuilder:object:root=true
type OfferingList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Offering `json:"items"`
}
