package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PluginPreset keeps a Plugin, named PRESET-CLUSTER, on each Cluster in its namespace that its selector matches.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[a-z]([-a-z0-9]{0,51}[a-z0-9])?$')",message="metadata.name must start with a letter, and have at most 53 lower-case letters, digits and hyphens"
// +kubebuilder:printcolumn:name="Definition",type=string,JSONPath=`.spec.definition`
// +kubebuilder:printcolumn:name="Clusters",type=integer,JSONPath=`.status.clusters`
// +kubebuilder:printcolumn:name="Installed",type=integer,JSONPath=`.status.readyPlugins`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type PluginPreset struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec says what to install, and where.
	Spec PluginPresetSpec `json:"spec"`
	// status sums up its Plugins.
	// +optional
	Status PluginPresetStatus `json:"status,omitzero"`
}

// PluginPresetSpec puts one definition on many Clusters.
type PluginPresetSpec struct {
	// clusterSelector matches Clusters' labels. An empty one matches all.
	ClusterSelector metav1.LabelSelector `json:"clusterSelector"`

	PluginTemplate `json:",inline"`
}

// PluginPresetStatus is written by Souk alone.
type PluginPresetStatus struct {
	Status `json:",inline"`

	// clusters is the number of Clusters that match.
	// +optional
	Clusters int32 `json:"clusters"`

	// readyPlugins is the number of those Clusters whose Plugin is Ready.
	// +optional
	ReadyPlugins int32 `json:"readyPlugins"`
}

// PluginPresetList is a list of PluginPresets.
//
// +kubebuilder:object:root=true
type PluginPresetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []PluginPreset `json:"items"`
}
