package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Cluster registers a Kubernetes cluster of the tenant's own. PluginPresets select it by its metadata.labels.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.status.kubernetesVersion`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Cluster struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec says how to reach it.
	Spec ClusterSpec `json:"spec"`
	// status says whether it answers.
	// +optional
	Status ClusterStatus `json:"status,omitzero"`
}

// ClusterSpec says how to reach a cluster.
type ClusterSpec struct {
	// kubeconfig must hold its credentials itself: one that runs a command or names a file is refused.
	Kubeconfig Kubeconfig `json:"kubeconfig"`
}

// Kubeconfig says where a kubeconfig is.
type Kubeconfig struct {
	// secretRef names a Secret in this namespace that has the label plugins.platform-mesh.io/credentials=true.
	SecretRef KubeconfigReference `json:"secretRef"`

	// context defaults to the kubeconfig's current one.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	Context string `json:"context,omitempty"`
}

// KubeconfigReference names a file in a Secret.
type KubeconfigReference struct {
	// name is the Secret's name.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name"`

	// key is the key of the Secret's data that holds the file.
	// +optional
	// +kubebuilder:default=config
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-.\w]+$`
	Key string `json:"key,omitempty"`
}

// ClusterStatus is written by Souk alone.
type ClusterStatus struct {
	Status `json:",inline"`

	// kubernetesVersion is the version that the cluster last reported.
	// +optional
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`
}

// ClusterList is a list of Clusters.
//
// +kubebuilder:object:root=true
type ClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Cluster `json:"items"`
}
