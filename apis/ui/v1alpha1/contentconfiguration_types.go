package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ContentConfiguration is a fragment of a portal's navigation. Its labels say
// which workspaces get it.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=cc
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Valid",type=string,JSONPath=`.status.conditions[?(@.type=="Valid")].status`
// +kubebuilder:printcolumn:name="Warnings",type=string,JSONPath=`.status.conditions[?(@.type=="Warnings")].status`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="has(self.spec) && (has(self.spec.inlineConfiguration) || has(self.spec.remoteConfiguration))",fieldPath=".spec",reason=FieldValueRequired,message="set spec.inlineConfiguration or spec.remoteConfiguration"
type ContentConfiguration struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec says where the content comes from. It must be set.
	// +optional
	// +nullable
	Spec ContentConfigurationSpec `json:"spec"`
	// status holds the last good content, and what is wrong with the latest.
	// +optional
	Status ContentConfigurationStatus `json:"status,omitzero"`
}

// ContentConfigurationSpec has at least one source. Inline content that is not
// empty wins.
type ContentConfigurationSpec struct {
	// inlineConfiguration holds the content itself.
	// +optional
	InlineConfiguration *InlineConfiguration `json:"inlineConfiguration,omitempty"`

	// remoteConfiguration says where to fetch the content. Its url also gives
	// the host for each urlSuffix, even if inline content wins.
	// +optional
	RemoteConfiguration *RemoteConfiguration `json:"remoteConfiguration,omitempty"`
}

// ContentType is the syntax of content. YAML is read as version 1.2.
//
// +kubebuilder:validation:Enum=json;yaml
type ContentType string

// The content types.
const (
	ContentTypeJSON ContentType = "json"
	ContentTypeYAML ContentType = "yaml"
)

// InlineConfiguration is content in the object.
type InlineConfiguration struct {
	// contentType is the content's syntax.
	ContentType ContentType `json:"contentType"`

	// content is the document, of up to 512 KiB.
	// +kubebuilder:validation:MaxLength=524288
	Content string `json:"content"`
}

// RemoteConfiguration is content on a web server. Every workspace that gets the
// content can read these fields, so keep credentials out of the URLs.
type RemoteConfiguration struct {
	// contentType is the content's syntax. Without it, content that starts with
	// { is JSON, and any other is YAML.
	// +optional
	ContentType ContentType `json:"contentType,omitempty"`

	// url is the content's address for browsers.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=2048
	URL string `json:"url"`

	// internalUrl is fetched in place of url.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	InternalURL string `json:"internalUrl,omitempty"`

	// authentication gives the credentials for the fetch.
	// +optional
	Authentication *Authentication `json:"authentication,omitempty"`
}

// Authentication says how to sign in to a content's server.
type Authentication struct {
	// type is Bearer, which sends the Secret's key token, or Basic, which sends
	// its keys username and password. Empty or None sends nothing. Case does not matter.
	// +optional
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:XValidation:rule="self.lowerAscii() in ['', 'none', 'bearer', 'basic']",message="must be Bearer, Basic or None"
	Type string `json:"type,omitempty"`

	// secretRef names a Secret in this workspace. It must have the label
	// ui.platform-mesh.io/content-credentials=true.
	// +optional
	SecretRef SecretReference `json:"secretRef,omitzero"`
}

// SecretReference names a Secret.
type SecretReference struct {
	// name is the Secret's name.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name,omitempty"`

	// namespace is the Secret's namespace; default if empty.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace,omitempty"`
}

// ContentConfigurationStatus is written by Souk alone.
type ContentConfigurationStatus struct {
	// configurationResult is the last good content, as compact JSON.
	// +optional
	ConfigurationResult string `json:"configurationResult,omitempty"`

	// observedGeneration is the generation that the conditions describe.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// nextReconcileTime exists for clients that query this field. Souk does not set
	// it, as that would cost a write for every refresh.
	// +optional
	NextReconcileTime *metav1.Time `json:"nextReconcileTime,omitempty"`

	// conditions has the types Ready, Valid and Warnings.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=16
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ContentConfigurationList is a list of ContentConfigurations.
//
// +kubebuilder:object:root=true
type ContentConfigurationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ContentConfiguration `json:"items"`
}
