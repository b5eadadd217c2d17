package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// TenantConfig says which providers a tenant is shown, and which workspaces are the tenant's.
// Hiding an offering does not take away the right to bind it.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Clusters",type=string,JSONPath=`.status.clusters`
// +kubebuilder:printcolumn:name="Workspaces",type=integer,JSONPath=`.status.workspaceCount`
// +kubebuilder:printcolumn:name="Providers",type=integer,JSONPath=`.status.providerCount`
// +kubebuilder:printcolumn:name="Entries",type=integer,JSONPath=`.status.entryCount`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type TenantConfig struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec says who the tenant is, and what it sees.
	// +optional
	Spec TenantConfigSpec `json:"spec,omitzero"`
	// status shows what that matches.
	// +optional
	Status TenantConfigStatus `json:"status,omitzero"`
}

// TenantConfigSpec shows the entries whose cluster and provider both match. With
// neither clusters nor providers it shows nothing; with one, the other is unrestricted.
//
// +kubebuilder:validation:XValidation:rule="!has(self.portals)",fieldPath=".portals",reason=FieldValueForbidden,message="name it providers"
type TenantConfigSpec struct {
	// clusters selects kcp installations, by their ClusterConfig's name and spec.labels.
	// +optional
	Clusters *Selector `json:"clusters,omitempty"`

	// providers selects by the provider's confirmed workspace path, and by the
	// metadata.labels of its ProviderMetadata, which the provider writes itself.
	// +optional
	Providers *Selector `json:"providers,omitempty"`

	// workspaces selects the tenant's workspaces. A workspace that several TenantConfigs match sees what any of them shows. A workspace that none matches sees everything.
	// +optional
	Workspaces *WorkspaceSelector `json:"workspaces,omitempty"`

	// portals is refused. Other lookup services have it in place of providers, and dropping it would show every provider.
	// +optional
	Portals *Selector `json:"portals,omitempty"`
}

// Selector matches what all of its parts match.
//
// +kubebuilder:validation:XValidation:rule="has(self.nameSelector) || has(self.labelSelector)",message="set nameSelector or labelSelector; for all, set nameSelector.matchNames to ['*']"
type Selector struct {
	// nameSelector selects by name.
	// +optional
	NameSelector *NameSelector `json:"nameSelector,omitempty"`
	// labelSelector selects by labels.
	// +optional
	LabelSelector *LabelSelector `json:"labelSelector,omitempty"`
}

// WorkspaceSelector has no labels, as a tenant can label its own workspaces.
type WorkspaceSelector struct {
	// nameSelector selects by confirmed path.
	NameSelector NameSelector `json:"nameSelector"`
}

// NameSelector matches any of its names, apart from those that it excludes.
type NameSelector struct {
	// matchNames may have the wildcards *, for any characters, colons included, and ?, for one. An empty list matches nothing.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	MatchNames []NamePattern `json:"matchNames"`

	// excludeNames are left out of what matchNames match, and may have the same wildcards. They also leave out a provider whose path is not confirmed.
	// spec.workspaces cannot have them, because a tenant could then escape by giving a workspace an excluded name.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	ExcludeNames []NamePattern `json:"excludeNames,omitempty"`
}

// NamePattern is a name or a path, with wildcards.
//
// +kubebuilder:validation:MaxLength=512
// +kubebuilder:validation:XValidation:rule="self.matches('^[-a-z0-9.:*?]+$')",message="must have only lower-case letters, digits, '-', '.' and ':', and the wildcards * and ?"
type NamePattern string

// LabelSelector is Kubernetes' own, but must not be empty: a misspelt field would leave one that matches everything.
//
// +kubebuilder:validation:XValidation:rule="has(self.matchLabels) && size(self.matchLabels) > 0 || has(self.matchExpressions) && size(self.matchExpressions) > 0",message="set matchLabels or matchExpressions, or leave labelSelector out"
type LabelSelector struct {
	// matchLabels must all be there, with these values.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	MatchLabels map[string]string `json:"matchLabels,omitempty"`

	// matchExpressions must all hold.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	MatchExpressions []LabelRequirement `json:"matchExpressions,omitempty"`
}

// LabelRequirement is a demand on one label.
//
// +kubebuilder:validation:XValidation:rule="(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)",message="In and NotIn need values, and Exists and DoesNotExist take none"
type LabelRequirement struct {
	// key is the label's name.
	// +kubebuilder:validation:MaxLength=317
	Key string `json:"key"`

	// operator NotIn also holds where the label is missing.
	// +kubebuilder:validation:Enum=In;NotIn;Exists;DoesNotExist
	Operator metav1.LabelSelectorOperator `json:"operator"`

	// values are for In and NotIn.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	Values []string `json:"values,omitempty"`
}

// MaxNamed is how many workspaces, providers and clusters a status names.
const MaxNamed = 100

// TenantConfigStatus is written by Souk alone. All of its fields except clusters describe the local installation.
type TenantConfigStatus struct {
	// observedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// conditions has the type Ready.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=16
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// clusters names the first 100 installations that match.
	// +optional
	// +listType=atomic
	Clusters []string `json:"clusters,omitempty"`

	// workspaces names the first 100 workspaces that are the tenant's, and bind the marketplace.
	// +optional
	// +listType=atomic
	Workspaces []string `json:"workspaces,omitempty"`
	// workspaceCount is the number of all such workspaces.
	// +optional
	WorkspaceCount int32 `json:"workspaceCount"`

	// providers names the first 100 workspaces whose entries are shown.
	// +optional
	// +listType=atomic
	Providers []string `json:"providers,omitempty"`
	// providerCount is the number of all such providers.
	// +optional
	ProviderCount int32 `json:"providerCount"`
	// entryCount counts those entries.
	// +optional
	EntryCount int32 `json:"entryCount"`
}

// TenantConfigList is a list of TenantConfigs.
//
// +kubebuilder:object:root=true
type TenantConfigList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []TenantConfig `json:"items"`
}
