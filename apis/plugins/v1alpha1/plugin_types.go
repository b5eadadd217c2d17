package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AdminPlugin is a release of an approved chart, in its organization's namespace on the runtime cluster.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[a-z]([-a-z0-9]{0,51}[a-z0-9])?$')",message="metadata.name must start with a letter, and have at most 53 lower-case letters, digits and hyphens"
// +kubebuilder:printcolumn:name="Definition",type=string,JSONPath=`.spec.definition`
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.status.release.version`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type AdminPlugin struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec says what to install.
	Spec AdminPluginSpec `json:"spec"`
	// status describes the release.
	// +optional
	Status AdminPluginStatus `json:"status,omitzero"`
}

// AdminPluginSpec names a definition and its options. It can choose neither the chart nor the namespace.
type AdminPluginSpec struct {
	// definition names an AdminPluginDefinition.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot change; create another AdminPlugin"
	Definition string `json:"definition"`

	// optionValues can set only the definition's options.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=256
	OptionValues []OptionValue `json:"optionValues,omitempty"`
}

// AdminPluginStatus is written by Souk alone.
type AdminPluginStatus struct {
	PluginStatus `json:",inline"`

	// organization is the logical cluster of the organization whose namespace has the release.
	// +optional
	Organization string `json:"organization,omitempty"`
}

// Plugin is a release of a tenant's chart on one of their Clusters. The release has the Plugin's name.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[a-z]([-a-z0-9]{0,51}[a-z0-9])?$')",message="metadata.name must start with a letter, and have at most 53 lower-case letters, digits and hyphens"
// +kubebuilder:printcolumn:name="Definition",type=string,JSONPath=`.spec.definition`
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.spec.cluster`
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.status.release.version`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Plugin struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec says what to install, and where.
	Spec PluginSpec `json:"spec"`
	// status describes the release.
	// +optional
	Status PluginStatus `json:"status,omitzero"`
}

// PluginSpec puts one definition on one Cluster.
type PluginSpec struct {
	// cluster names a Cluster in this namespace.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot change; create another Plugin"
	Cluster string `json:"cluster"`

	PluginTemplate `json:",inline"`
}

// PluginTemplate is what a Plugin has besides its Cluster.
type PluginTemplate struct {
	// definition names a PluginDefinition in this namespace.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Definition string `json:"definition"`

	// releaseNamespace is the release's namespace on the cluster. Souk creates it if it is missing.
	// +optional
	// +kubebuilder:default=default
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot change; delete the object, and create it again"
	ReleaseNamespace string `json:"releaseNamespace,omitempty"`

	// optionValues can set any of the chart's values. Those that the definition declares are checked.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=256
	OptionValues []OptionValue `json:"optionValues,omitempty"`

	// ignoreDrift names fields that others may change on the cluster. An upgrade still sets them.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	IgnoreDrift []DriftExemption `json:"ignoreDrift,omitempty"`
}

// DriftExemption names fields of a release's objects.
type DriftExemption struct {
	// kind is the objects' kind, such as Deployment.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Kind string `json:"kind"`

	// name selects one object. Without it, all objects of the kind are exempt.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name,omitempty"`

	// paths are JSON pointers, such as /spec/replicas or /metadata/annotations/example.com~1owner.
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=512
	// +kubebuilder:validation:items:XValidation:rule="self.startsWith('/')",message="must be a JSON pointer, such as /spec/replicas"
	Paths []string `json:"paths"`
}

// PluginStatus is written by Souk alone.
type PluginStatus struct {
	Status `json:",inline"`

	// release names the Helm release. Souk sets it before it installs anything.
	// +optional
	Release Release `json:"release,omitzero"`

	// kept names the volumes, claims, namespaces and CustomResourceDefinitions that only earlier revisions had.
	// Souk never deletes those. An object leaves this list once you delete it.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	Kept []KeptObject `json:"kept,omitempty"`

	// inputDigest is a digest of the spec, the definition and the Secrets that the condition Ready describes.
	// +optional
	InputDigest string `json:"inputDigest,omitempty"`
}

// KeptObject names an object on a release's cluster.
type KeptObject struct {
	// apiVersion is the object's API version.
	APIVersion string `json:"apiVersion"`
	// kind is the object's kind.
	Kind string `json:"kind"`
	// namespace is empty for a kind that has none.
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// name is the object's name.
	Name string `json:"name"`
}

// Release is a Helm release.
type Release struct {
	// name is the release's name.
	Name string `json:"name"`

	// namespace is the release's namespace.
	Namespace string `json:"namespace"`

	// revision is the number of the deployed revision.
	// +optional
	Revision int32 `json:"revision,omitempty"`

	// chartVersion is the chart's version in that revision.
	// +optional
	ChartVersion string `json:"chartVersion,omitempty"`

	// version is the definition's version, as of the last install or upgrade that worked.
	// +optional
	Version string `json:"version,omitempty"`
}

// AdminPluginList is a list of AdminPlugins.
//
// +kubebuilder:object:root=true
type AdminPluginList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []AdminPlugin `json:"items"`
}

// PluginList is a list of Plugins.
//
// +kubebuilder:object:root=true
type PluginList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Plugin `json:"items"`
}
