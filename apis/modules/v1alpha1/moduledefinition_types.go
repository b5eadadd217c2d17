package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// ModuleDefinition says what a module is. It is applied with the operator's
// credentials, so let only those write one whom you would trust with these credentials.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Enabled",type=boolean,JSONPath=".status.enabled"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=".status.conditions[?(@.type=='Ready')].message"
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[a-z]([-a-z0-9]{0,38}[a-z0-9])?$') && self.metadata.name != 'core'",message="metadata.name must be up to 40 lower-case letters, digits and dashes, and not core"
type ModuleDefinition struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec ModuleDefinitionSpec `json:"spec,omitzero"`
	// +optional
	Status ModuleDefinitionStatus `json:"status,omitzero"`
}

// ModuleDefinitionSpec describes a module. Every part is optional.
type ModuleDefinitionSpec struct {
	// description says in a line what the module is for.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Description string `json:"description,omitempty"`

	// enabledByDefault switches the module on unless a ModuleSettings sets spec.enabled.
	// +optional
	EnabledByDefault bool `json:"enabledByDefault,omitempty"`

	// requires names the modules that must be on while this one is.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=40
	Requires []string `json:"requires,omitempty"`

	// versions are the versions of the settings, numbered from 1 without a gap. Keep them all, so that old files apply.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Versions []SettingsVersion `json:"versions,omitempty"`

	// configMap says where the settings go.
	// +optional
	ConfigMap ConfigMapTarget `json:"configMap,omitzero"`

	// workspaces hold the module's kcp objects. They are applied in this order.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Workspaces []Workspace `json:"workspaces,omitempty"`

	// chart is the module's workload. It is installed if there is a runtime cluster.
	// +optional
	Chart *Chart `json:"chart,omitempty"`

	// startupURLs must each answer a GET with 200, once, before a module that was switched on is Ready.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=2048
	// +kubebuilder:validation:items:Pattern=`^https?://[^/]`
	StartupURLs []string `json:"startupURLs,omitempty"`

	// cleanup names what would be orphaned while the module is off.
	// +optional
	Cleanup Cleanup `json:"cleanup,omitzero"`
}

// SettingsVersion is one shape of a module's settings.
type SettingsVersion struct {
	// version is the number of this shape.
	// +kubebuilder:validation:Minimum=1
	Version int32 `json:"version"`

	// schema is an OpenAPI schema of type object, as in a CustomResourceDefinition. Its
	// default values are the settings' defaults, and its x-kubernetes-validations are checked.
	// +kubebuilder:pruning:PreserveUnknownFields
	Schema runtime.RawExtension `json:"schema"`

	// migration converts settings from the previous version to this version. Without it, they carry over as they are.
	// +optional
	Migration *Migration `json:"migration,omitempty"`
}

// Migration computes newer settings from older ones.
type Migration struct {
	// cel is an expression over the variable settings, such as settings.move('online', 'eval.allowOnline').
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=16384
	CEL string `json:"cel"`
}

// ConfigMapTarget describes the ConfigMap that has a dotted key for each setting that is set.
type ConfigMapTarget struct {
	// name defaults to the module's name and "-settings".
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name,omitempty"`

	// namespace is made if it is missing. Defaults to platform-mesh-system.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace,omitempty"`

	// labels go on the ConfigMap, beside the labels in which Souk names the module and the platform.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// annotations go on the ConfigMap.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Workspace is what a module puts into one workspace.
type Workspace struct {
	// name is the name of a child of the platform workspace, which is made if it is missing. Leave it out for the platform workspace itself.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name,omitempty"`

	// bindings are made first, and accept every claim. They stay while the module is off.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Bindings []ExportReference `json:"bindings,omitempty"`

	// objects are applied in order. All but Offerings stay while the module is off.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:XPreserveUnknownFields
	Objects []runtime.RawExtension `json:"objects,omitempty"`

	// transientObjects are applied next, and deleted when the module is switched off.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:XPreserveUnknownFields
	TransientObjects []runtime.RawExtension `json:"transientObjects,omitempty"`

	// webhookServer is for the admission webhooks among the objects whose clientConfig.url is only a path.
	// +optional
	WebhookServer *WebhookServer `json:"webhookServer,omitempty"`

	// kubeconfigs are the workload's credentials for this workspace.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Kubeconfigs []Kubeconfig `json:"kubeconfigs,omitempty"`
}

// ExportReference names an APIExport of the core or of a module.
type ExportReference struct {
	// workspace is a child of the platform workspace, such as core. Leave it out for the platform workspace itself.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Workspace string `json:"workspace,omitempty"`

	// export is the APIExport's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Export string `json:"export"`

	// ifModule names the module that makes the export, if this one can do without it. The binding is then made once that module is on.
	// +optional
	// +kubebuilder:validation:MaxLength=40
	IfModule string `json:"ifModule,omitempty"`
}

// WebhookServer says where kcp reaches a module's admission webhooks.
type WebhookServer struct {
	// url is the base URL to which each webhook's path is appended.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^https://[^/]`
	URL string `json:"url"`

	// secretName names the Secret, in namespace souk-system, in which Souk keeps a certificate for that URL.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	SecretName string `json:"secretName"`
}

// Kubeconfig is a file with kcp's address and CA, and a service account's token.
type Kubeconfig struct {
	// name is the file's name, without .kubeconfig.
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^[a-z0-9][-a-z0-9]*$`
	Name string `json:"name"`

	// serviceAccount names a ServiceAccount among this workspace's objects, in the namespace souk-system. Without it, the file has no credentials.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=200
	ServiceAccount string `json:"serviceAccount,omitempty"`
}

// ChartSource says where a Helm chart is.
type ChartSource struct {
	// uri is oci://HOST/PATH/CHART:VERSION, the URL of a chart's archive, or, with name, that of a Helm repository.
	// builtin://CHART is one that comes with the module controller.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^(oci|https?|builtin)://[^/]`
	URI string `json:"uri"`

	// name is the chart's name in a Helm repository.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name,omitempty"`

	// version is the chart's version in a Helm repository, or in an OCI registry if uri has none.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	Version string `json:"version,omitempty"`

	// plainHTTP reaches an OCI registry without TLS.
	// +optional
	PlainHTTP bool `json:"plainHTTP,omitempty"`
}

// Chart is installed as a Helm release of the module's name.
type Chart struct {
	ChartSource `json:",inline"`

	// namespace is made if it is missing. Defaults to the ConfigMap's.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace,omitempty"`

	// values override the chart's own. Settings do not go here, but into the ConfigMap.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	Values *runtime.RawExtension `json:"values,omitempty"`
}

// Cleanup is done once a module's workload is removed, and repeated while the module is off.
type Cleanup struct {
	// deleteResources names resources of the module's exports, as PLURAL.GROUP, whose objects are
	// deleted in every workspace. Use it for kinds that represent something running, and hold no data.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=320
	DeleteResources []string `json:"deleteResources,omitempty"`

	// holdResources names resources whose objects keep their finalizers, as deleting one would leave something behind
	// that only the module can remove. Such a deletion waits until the module is on again, unless its whole workspace goes.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=320
	HoldResources []string `json:"holdResources,omitempty"`

	// finalizers are removed from the objects of the module's exports, and of its runtimeKinds.
	// On the exports' objects, Souk always removes the finalizers that are named after the object's own API group.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=320
	Finalizers []string `json:"finalizers,omitempty"`

	// runtimeKinds are the kinds of objects that the workload makes on the runtime cluster. Those with
	// the module's and the platform's label are deleted, one kind after another in this order.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	RuntimeKinds []RuntimeKind `json:"runtimeKinds,omitempty"`
}

// RuntimeKind is a kind on the runtime cluster.
type RuntimeKind struct {
	// apiVersion is the kind's group and version.
	// +kubebuilder:validation:MaxLength=320
	// +kubebuilder:validation:Pattern=`^([^/]+/)?[^/]+$`
	APIVersion string `json:"apiVersion"`

	// kind is the kind's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Kind string `json:"kind"`
}

// ModuleDefinitionStatus is written by Souk alone.
type ModuleDefinitionStatus struct {
	// enabled says whether the module is to be on, after its default, its errors and other modules' requirements are taken into account.
	// +optional
	Enabled *bool `json:"enabled,omitempty"`

	// observedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// conditions has the types Accepted, Installed and Ready.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=16
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ModuleDefinitionList is a list of ModuleDefinitions.
//
// +kubebuilder:object:root=true
type ModuleDefinitionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ModuleDefinition `json:"items"`
}
