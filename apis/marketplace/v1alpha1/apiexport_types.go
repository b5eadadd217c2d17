package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// APIExport is a copy of a kcp APIExport. It has the fields of both
// apis.kcp.io/v1alpha1 and v1alpha2, all filled whichever kcp serves. It has
// no resourceVersion.
//
// Its annotation kcp.io/path is the workspace's path where that is confirmed,
// and otherwise the logical cluster's name.
type APIExport struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is copied from the original object.
	// +optional
	Spec APIExportSpec `json:"spec"`
	// status is copied from the original object.
	// +optional
	Status APIExportStatus `json:"status,omitzero"`
}

// APIExportSpec is the union of both versions' specs.
type APIExportSpec struct {
	// latestResourceSchemas names the export's APIResourceSchemas, as in v1alpha1.
	// +optional
	// +listType=atomic
	LatestResourceSchemas []string `json:"latestResourceSchemas,omitempty"`

	// resources lists the export's resources, as in v1alpha2.
	// +optional
	// +listType=atomic
	Resources []ExportedResource `json:"resources,omitempty"`

	// permissionClaims are the claims as the provider wrote them, from which a
	// client builds a binding. The entry's status.claims says what they allow.
	// +optional
	// +listType=atomic
	PermissionClaims []PermissionClaim `json:"permissionClaims,omitempty"`

	// identity points to the secret behind the export's identity.
	// +optional
	Identity *ExportIdentity `json:"identity,omitempty"`

	// maximalPermissionPolicy is set if the provider caps what consumers may do.
	// +optional
	MaximalPermissionPolicy *MaximalPermissionPolicy `json:"maximalPermissionPolicy,omitempty"`
}

// ExportedResource ties a resource to its schema.
type ExportedResource struct {
	// group is the API group.
	// +optional
	Group string `json:"group"`
	// name is the plural name.
	Name string `json:"name"`
	// schema names the APIResourceSchema.
	Schema string `json:"schema"`
	// storage says where objects are kept.
	// +optional
	Storage ResourceStorage `json:"storage"`
}

// ResourceStorage has exactly one field set.
type ResourceStorage struct {
	// crd is set if kcp stores the objects.
	// +optional
	CRD *Marker `json:"crd,omitempty"`
	// virtual is set if a virtual workspace serves them.
	// +optional
	Virtual *VirtualStorage `json:"virtual,omitempty"`
}

// Marker is an empty object, whose presence is its meaning.
type Marker struct{}

// VirtualStorage points to the server of a virtual resource.
type VirtualStorage struct {
	// reference names the endpoint slice.
	Reference TypedReference `json:"reference"`
	// identityHash is the virtual resource's identity.
	// +optional
	IdentityHash string `json:"identityHash,omitempty"`
}

// TypedReference names an object in the export's workspace.
type TypedReference struct {
	// apiGroup is the object's API group.
	// +optional
	APIGroup string `json:"apiGroup,omitempty"`
	// kind is the object's kind.
	Kind string `json:"kind"`
	// name is the object's name.
	Name string `json:"name"`
}

// ClaimReference identifies a permission claim.
type ClaimReference struct {
	// group is the claimed API group; empty for the core group.
	// +optional
	Group string `json:"group"`
	// resource is the claimed resource.
	Resource string `json:"resource"`
	// identityHash is the identity of the export that serves the resource, if one does.
	// +optional
	IdentityHash string `json:"identityHash,omitempty"`
}

// PermissionClaim is access to a tenant's objects that a provider asks for.
type PermissionClaim struct {
	ClaimReference `json:",inline"`

	// all is true if every object is claimed, as in v1alpha1.
	// +optional
	All bool `json:"all"`

	// resourceSelector names objects, as in v1alpha1. kcp does not enforce it.
	// +optional
	// +listType=atomic
	ResourceSelector []ResourceSelector `json:"resourceSelector,omitempty"`

	// verbs are those that the provider asks for, as in v1alpha2. A v1alpha1 claim has "*".
	// +listType=atomic
	Verbs []string `json:"verbs"`

	// defaultSelector picks objects by label, as in v1alpha2. It is absent only
	// for a claim with a resourceSelector.
	// +optional
	DefaultSelector *ClaimSelector `json:"defaultSelector,omitempty"`
}

// ResourceSelector picks objects by name or namespace.
type ResourceSelector struct {
	// name is the object's name.
	// +optional
	Name string `json:"name,omitempty"`
	// namespace is the object's namespace.
	// +optional
	Namespace string `json:"namespace,omitempty"`
}

// ClaimSelector picks all objects, or some by label.
type ClaimSelector struct {
	metav1.LabelSelector `json:",inline"`
	// matchAll picks every object.
	// +optional
	MatchAll bool `json:"matchAll,omitempty"`
}

// ExportIdentity points to a secret in the export's workspace.
type ExportIdentity struct {
	// secretRef names the secret.
	// +optional
	SecretRef *SecretReference `json:"secretRef,omitempty"`
}

// SecretReference names a Secret.
type SecretReference struct {
	// name is the Secret's name.
	// +optional
	Name string `json:"name,omitempty"`
	// namespace is the Secret's namespace.
	// +optional
	Namespace string `json:"namespace,omitempty"`
}

// MaximalPermissionPolicy says where the cap on consumers is defined.
type MaximalPermissionPolicy struct {
	// local is set if it is RBAC in the export's workspace.
	// +optional
	Local *Marker `json:"local,omitempty"`
}

// APIExportStatus is kcp's status of the export.
type APIExportStatus struct {
	// identityHash tells this export's resources from others of the same name.
	// +optional
	IdentityHash string `json:"identityHash,omitempty"`
	// conditions are copied from kcp's status of the export.
	// +optional
	// +listType=atomic
	Conditions []ExportCondition `json:"conditions,omitempty"`
	// virtualWorkspaces are the export's endpoints, where kcp reports them here.
	// +optional
	// +listType=atomic
	VirtualWorkspaces []VirtualWorkspace `json:"virtualWorkspaces,omitempty"`
}

// ExportCondition is a condition in kcp's shape.
type ExportCondition struct {
	// type names the condition.
	Type string `json:"type"`
	// status is True, False or Unknown.
	Status string `json:"status"`
	// severity is Error, Warning or Info, for a False condition.
	// +optional
	Severity string `json:"severity,omitempty"`
	// lastTransitionTime is when the status last changed.
	// +optional
	LastTransitionTime metav1.Time `json:"lastTransitionTime,omitzero"`
	// reason is the cause, in one word.
	// +optional
	Reason string `json:"reason,omitempty"`
	// message explains the reason.
	// +optional
	Message string `json:"message,omitempty"`
}

// VirtualWorkspace is an endpoint of an export.
type VirtualWorkspace struct {
	// url is the endpoint's address.
	URL string `json:"url"`
}
