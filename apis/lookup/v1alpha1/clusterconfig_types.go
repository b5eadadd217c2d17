package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ClusterConfig registers a kcp installation that has Souk's core.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Secret",type=string,JSONPath=`.spec.credentials.kubeconfig.secretRef.name`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Entries",type=integer,JSONPath=`.status.entryCount`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ClusterConfig struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec says which installation it is.
	// +optional
	Spec ClusterConfigSpec `json:"spec,omitzero"`
	// status is kept while the module lookup is on.
	// +optional
	Status ClusterConfigStatus `json:"status,omitzero"`
}

// ClusterConfigSpec describes an installation.
type ClusterConfigSpec struct {
	// labels are what TenantConfigs select by.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=64
	Labels []ClusterLabel `json:"labels,omitempty"`

	// credentials reach another installation. A ClusterConfig without them describes the local installation, and only the oldest such object counts.
	// +optional
	Credentials *ClusterCredentials `json:"credentials,omitempty"`
}

// ClusterLabel is one label of an installation.
type ClusterLabel struct {
	// name is a label's key.
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$`
	Name string `json:"name"`

	// value is the label's value, and may be empty.
	// +optional
	// +kubebuilder:validation:Pattern=`^([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?$`
	Value string `json:"value,omitempty"`
}

// ClusterCredentials reach another installation.
type ClusterCredentials struct {
	// kubeconfig must hold its credentials itself: one that runs a command or names a file is refused.
	Kubeconfig KubeconfigSource `json:"kubeconfig"`
}

// KubeconfigSource says where a kubeconfig is.
type KubeconfigSource struct {
	// secretRef names a Secret in this namespace. Its key defaults to config.
	SecretRef SecretKeyReference `json:"secretRef"`

	// context defaults to the kubeconfig's current one.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	Context string `json:"context,omitempty"`
}

// The keys of Secrets, where a reference names none.
const (
	DefaultKubeconfigKey = "config"
	DefaultPasswordKey   = "password"
)

// SecretKeyReference names one value of a Secret in the same namespace.
type SecretKeyReference struct {
	// name is the Secret's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// key is a key of the Secret's data.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Key string `json:"key,omitempty"`
}

// ClusterConfigStatus is written by Souk alone.
type ClusterConfigStatus struct {
	// observedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// conditions has the type Ready.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=16
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// entryCount is how many entries it offers, or did when it was last reached.
	// +optional
	EntryCount int32 `json:"entryCount"`
}

// ClusterConfigList is a list of ClusterConfigs.
//
// +kubebuilder:object:root=true
type ClusterConfigList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClusterConfig `json:"items"`
}
