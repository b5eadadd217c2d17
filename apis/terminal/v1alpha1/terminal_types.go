package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Terminal is a shell in which kubectl acts as its creator, in this workspace.
// Nobody else can connect to it. It is deleted when its time is up.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Workspace",type=string,JSONPath=`.status.workspacePath`
// +kubebuilder:printcolumn:name="Creator",type=string,JSONPath=`.status.createdBy`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Pod",type=string,JSONPath=`.status.podName`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="has(oldSelf.spec) && has(oldSelf.spec.creator) ? has(self.spec) && has(self.spec.creator) && self.spec.creator == oldSelf.spec.creator : !has(self.spec) || !has(self.spec.creator)",fieldPath=".spec.creator",reason=FieldValueForbidden,message="cannot be changed; create a Terminal of your own"
type Terminal struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec has nothing for a client to set.
	// +optional
	Spec TerminalSpec `json:"spec,omitzero"`
	// status says whether the shell can be reached, and where.
	// +optional
	Status TerminalStatus `json:"status,omitzero"`
}

// TerminalSpec is filled in on admission.
type TerminalSpec struct {
	// creator is the user who created the Terminal. Whatever a client sends is replaced.
	// +optional
	Creator Identity `json:"creator,omitzero"`
}

// Identity is a user, as kcp authenticated them.
type Identity struct {
	// username is the user's name.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Username string `json:"username,omitempty"`
	// uid is the user's ID, if their identity provider gives one.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	UID string `json:"uid,omitempty"`
	// cluster is the logical cluster whose service account, identity provider or
	// impersonation this is. It is empty for a user of the whole platform.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Cluster string `json:"cluster,omitempty"`
}

// Phase is a Terminal's state in one word.
type Phase string

const (
	// PhasePending has not been started.
	PhasePending Phase = "Pending"
	// PhaseCreating is starting.
	PhaseCreating Phase = "Creating"
	// PhaseReady takes connections.
	PhaseReady Phase = "Ready"
	// PhaseFailed cannot start, or has crashed. The Ready condition says why.
	PhaseFailed Phase = "Failed"
	// PhaseTerminating was deleted, and waits for someone's finalizer. Its shell is gone.
	PhaseTerminating Phase = "Terminating"
)

// ConditionReady is true while the creator can connect.
const ConditionReady = "Ready"

// Reasons of the Ready condition. Any other is Kubernetes' own, taken from the pod or the route.
const (
	ReasonComplete      = "Complete"
	ReasonStarting      = "Starting"
	ReasonDeleted       = "Deleted"
	ReasonNoCreator     = "NoCreator"
	ReasonLimitExceeded = "LimitExceeded"
	ReasonRefused       = "Refused"
	ReasonCrashed       = "Crashed"
)

// TerminalStatus is written by Souk alone.
type TerminalStatus struct {
	// phase is Pending, Creating, Ready, Failed or Terminating.
	// +optional
	Phase Phase `json:"phase,omitempty"`

	// sessionId is the terminal's part of the path /terminals/<sessionId>/ws. It is no secret.
	// +optional
	SessionID string `json:"sessionId,omitempty"`

	// createdBy is the creator's name.
	// +optional
	CreatedBy string `json:"createdBy,omitempty"`

	// podName names the terminal's objects on the runtime cluster.
	// +optional
	PodName string `json:"podName,omitempty"`

	// workspacePath is this workspace's confirmed path, or else its logical cluster's name.
	// +optional
	WorkspacePath string `json:"workspacePath,omitempty"`

	// expiresAt is when the Terminal is deleted at the latest, if its lifetime has a limit.
	// +optional
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`

	// observedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// nextReconcileTime exists for clients that query this field. Souk does not set it.
	// +optional
	NextReconcileTime *metav1.Time `json:"nextReconcileTime,omitempty"`

	// conditions has the type Ready.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=16
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// TerminalList is a list of Terminals.
//
// +kubebuilder:object:root=true
type TerminalList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Terminal `json:"items"`
}
