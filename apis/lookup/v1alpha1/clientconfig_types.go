package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ClientConfig is a login for the lookup service. Its name is the username.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Roles",type=string,JSONPath=`.spec.roles`
// +kubebuilder:printcolumn:name="Tenants",type=string,JSONPath=`.spec.tenants`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="has(self.spec)",fieldPath=".spec",reason=FieldValueRequired,message="set spec.client and spec.roles"
type ClientConfig struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec says how the client logs in, and what it may do. It must be set.
	// +optional
	// +nullable
	Spec ClientConfigSpec `json:"spec"`
	// status is kept while the module lookup is on.
	// +optional
	Status ClientConfigStatus `json:"status,omitzero"`
}

// ClientConfigSpec describes a client.
type ClientConfigSpec struct {
	// client has the password. Changing the password ends the client's tokens.
	Client ClientPassword `json:"client"`

	// roles say what the client may do. At least one is required.
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=8
	Roles []Role `json:"roles"`

	// tenants names the TenantConfigs that it may use, whatever its role, with the wildcards * and ?.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	Tenants []NamePattern `json:"tenants,omitempty"`

	// user is recorded on the APIBindings that are made through this client.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	User string `json:"user,omitempty"`
}

// The length of a password, in characters.
const (
	MinPassword = 8
	MaxPassword = 1024
)

// ClientPassword holds a password, or names a Secret that holds it. Prefer the Secret.
//
// +kubebuilder:validation:XValidation:rule="has(self.password) != has(self.passwordSecretRef)",message="set either password or passwordSecretRef"
// +kubebuilder:validation:XValidation:rule="!has(self.password) || size(self.password) >= 8",fieldPath=".password",message="must have at least 8 characters"
type ClientPassword struct {
	// password has at least 8 characters. Anyone who may read this object can read it.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Password string `json:"password,omitempty"`

	// passwordSecretRef names a Secret in this namespace. Its key defaults to password. A line end after the value does not count.
	// +optional
	PasswordSecretRef *SecretKeyReference `json:"passwordSecretRef,omitempty"`
}

// Role is what a client may do.
//
// +kubebuilder:validation:Enum=admin;tenant
type Role string

const (
	// RoleTenant may look up and install the entries of the client's tenants.
	RoleTenant Role = "tenant"
	// RoleAdmin may also list all clusters, tenants and clients.
	RoleAdmin Role = "admin"
)

// ClientConfigStatus is written by Souk alone.
type ClientConfigStatus struct {
	// observedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// conditions has the type Ready.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=16
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ClientConfigList is a list of ClientConfigs.
//
// +kubebuilder:object:root=true
type ClientConfigList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClientConfig `json:"items"`
}
