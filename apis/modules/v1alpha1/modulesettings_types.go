package v1alpha1

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ModuleSettings switches and configures the module of the same name. Without it, a module has its defaults.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,path=modulesettings,singular=modulesetting
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Enabled",type=boolean,JSONPath=".status.enabled"
// +kubebuilder:printcolumn:name="Version",type=integer,JSONPath=".spec.version"
// +kubebuilder:printcolumn:name="Condition",type=string,JSONPath=".status.condition"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=".status.message"
// +kubebuilder:printcolumn:name="Settings",type=string,JSONPath=".status.lastAccepted.settings",priority=1
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[a-z]([-a-z0-9]{0,38}[a-z0-9])?$')",message="metadata.name must be a module's: up to 40 lower-case letters, digits and dashes"
type ModuleSettings struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec ModuleSettingsSpec `json:"spec,omitzero"`
	// +optional
	Status ModuleSettingsStatus `json:"status,omitzero"`
}

// ModuleSettingsSpec is what the operator wants of a module.
type ModuleSettingsSpec struct {
	// enabled switches the module on or off. Defaults to its definition's enabledByDefault.
	// +optional
	Enabled *bool `json:"enabled,omitempty"`

	// version is the version in which the settings are written. Defaults to 1, so that a file keeps its meaning.
	// +optional
	// +kubebuilder:validation:Minimum=1
	Version int32 `json:"version,omitempty"`

	// settings follow that version's schema, and take up to 64 KiB. A null counts as not set.
	// +optional
	// +mapType=atomic
	Settings map[string]apiextensionsv1.JSON `json:"settings,omitempty"`

	// devFlags override how the module is deployed, whatever its settings are.
	// +optional
	DevFlags *DevFlags `json:"devFlags,omitempty"`
}

// DevFlags are for trying another build of a module.
type DevFlags struct {
	// manifests names a chart that replaces the definition's. The definition's namespace and values still apply.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1
	Manifests []ChartSource `json:"manifests,omitempty"`
}

// Verdict says what became of a ModuleSettings' spec.
//
// +kubebuilder:validation:Enum=accepted;error;unknownModule
type Verdict string

const (
	// VerdictAccepted says that the spec has passed every check.
	VerdictAccepted Verdict = "accepted"
	// VerdictError says that the spec has failed a check, so the last accepted spec stays in force.
	VerdictError Verdict = "error"
	// VerdictUnknownModule says that there is no ModuleDefinition of the object's name yet.
	VerdictUnknownModule Verdict = "unknownModule"
)

// ModuleSettingsStatus is written by Souk alone.
type ModuleSettingsStatus struct {
	// condition is accepted, error or unknownModule.
	// +optional
	Condition Verdict `json:"condition,omitempty"`

	// message says what is wrong, or else how the module is doing.
	// +optional
	Message string `json:"message,omitempty"`

	// lastCheckTime is when a check last had something new to report. An idle platform makes no writes.
	// +optional
	LastCheckTime *metav1.Time `json:"lastCheckTime,omitempty"`

	// enabled says whether the module is to be on, after its default, its errors and other modules' requirements are taken into account.
	// +optional
	Enabled *bool `json:"enabled,omitempty"`

	// lastAccepted is the spec that is in force, migrated to what was then the newest version.
	// +optional
	LastAccepted *ModuleSettingsSpec `json:"lastAccepted,omitempty"`

	// observedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// conditions has the types Accepted and Ready.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=16
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ModuleSettingsList is a list of ModuleSettings.
//
// +kubebuilder:object:root=true
type ModuleSettingsList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ModuleSettings `json:"items"`
}
