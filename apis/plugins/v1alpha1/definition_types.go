package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AdminPluginDefinition approves a chart for the runtime cluster. It counts only in the platform
// workspace. Every other workspace that binds the export has a copy to read, which has no status.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Title",type=string,JSONPath=`.spec.displayName`
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.spec.version`
// +kubebuilder:printcolumn:name="Singleton",type=boolean,JSONPath=`.spec.singleton`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`,priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type AdminPluginDefinition struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec names the chart, and all that a tenant may set in it.
	Spec AdminPluginDefinitionSpec `json:"spec"`
	// status says whether it can be used.
	// +optional
	Status Status `json:"status,omitzero"`
}

// AdminPluginDefinitionSpec describes a chart for the runtime cluster.
type AdminPluginDefinitionSpec struct {
	PluginDefinitionSpec `json:",inline"`

	// singleton allows one instance in each organization.
	// +optional
	Singleton bool `json:"singleton,omitempty"`

	// uiApplication puts each instance into its workspace's navigation, where the UI module is on.
	// +optional
	UIApplication *UIApplication `json:"uiApplication,omitempty"`

	// weight orders the plugins in the navigation, the lowest first.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000
	Weight int32 `json:"weight,omitempty"`
}

// UIApplication is a page for the portal.
type UIApplication struct {
	// name is passed to the page.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// version is passed to the page.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	Version string `json:"version,omitempty"`

	// url is the page's address. Without it, nothing is added to the navigation.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^https?://[^/\s]\S*$`
	URL string `json:"url,omitempty"`
}

// PluginDefinition describes a chart that a tenant runs on their own clusters.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Title",type=string,JSONPath=`.spec.displayName`
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.spec.version`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type PluginDefinition struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec names the chart. A Plugin can also set values that it does not declare as options.
	Spec PluginDefinitionSpec `json:"spec"`
	// status says whether it can be used.
	// +optional
	Status Status `json:"status,omitzero"`
}

// PluginDefinitionSpec describes a chart.
type PluginDefinitionSpec struct {
	// displayName is the plugin's title.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	DisplayName string `json:"displayName,omitempty"`

	// description says what the plugin is for.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	Description string `json:"description,omitempty"`

	// version is the plugin's version, as users are shown it.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	Version string `json:"version,omitempty"`

	// icon is an image's URL.
	// +optional
	// +kubebuilder:validation:MaxLength=16384
	Icon string `json:"icon,omitempty"`

	// docMarkDownUrl is the URL of the plugin's manual, in Markdown.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	DocMarkDownURL string `json:"docMarkDownUrl,omitempty"`

	// helmChart is what is installed.
	HelmChart HelmChart `json:"helmChart"`

	// options are the chart's values that are offered to users.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=256
	Options []Option `json:"options,omitempty"`
}

// HelmChart says where a chart is.
type HelmChart struct {
	// repository is oci://HOST/PATH, or the URL of a Helm repository. Credentials go into secretRef.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^(oci|https?)://[^/@\s?#]+(/[^\s?#]*)?$`
	Repository string `json:"repository"`

	// name is the chart's name in the repository.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^\w[-.\w]*$`
	Name string `json:"name"`

	// version is the chart's exact version, such as 1.2.3.
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^v?\d+\.\d+\.\d+([-+][-+.\w]+)?$`
	Version string `json:"version"`

	// plainHTTP reaches an OCI registry without TLS.
	// +optional
	PlainHTTP bool `json:"plainHTTP,omitempty"`

	// secretRef has what a private repository needs. Only a PluginDefinition can have it.
	// +optional
	SecretRef *RepositorySecret `json:"secretRef,omitempty"`
}

// RepositorySecret names a Secret with the label plugins.platform-mesh.io/credentials=true.
// It has the keys username and password, or ca.crt, or all three.
type RepositorySecret struct {
	// name is the name of a Secret in the definition's namespace.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name"`
}

// Status is what every kind here reports. Souk alone writes it.
type Status struct {
	// observedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// conditions has the types Ready, and for an AdminPlugin or a Plugin also Applied.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=16
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// AdminPluginDefinitionList is a list of AdminPluginDefinitions.
//
// +kubebuilder:object:root=true
type AdminPluginDefinitionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []AdminPluginDefinition `json:"items"`
}

// PluginDefinitionList is a list of PluginDefinitions.
//
// +kubebuilder:object:root=true
type PluginDefinitionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []PluginDefinition `json:"items"`
}
