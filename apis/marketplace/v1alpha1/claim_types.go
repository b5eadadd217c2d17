package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// ClaimStatus is one permission claim, as kcp enforces it in one workspace.
// Show this to users, and not the export's own claims, which can seem narrower than they are.
type ClaimStatus struct {
	ClaimReference `json:",inline"`

	// reason is the provider's explanation of why it needs the access.
	// +optional
	Reason string `json:"reason,omitempty"`

	// optional is true if the provider says that its service works without the claim.
	// +optional
	Optional bool `json:"optional,omitempty"`

	// requested is what accepting the export's claim would allow. It is absent
	// if the export no longer has the claim.
	// +optional
	Requested *ClaimAccess `json:"requested,omitempty"`

	// granted is what the workspace's APIBinding allows. The provider can use
	// all of it without asking again. It is absent unless the claim is accepted.
	// +optional
	Granted *ClaimAccess `json:"granted,omitempty"`

	// effectiveVerbs are the granted verbs that kcp allows at present, given
	// what the export asks for.
	// +optional
	// +listType=atomic
	EffectiveVerbs []string `json:"effectiveVerbs,omitempty"`

	// withheld is true if the workspace has chosen to reject the claim, or to grant it for fewer objects.
	// +optional
	Withheld bool `json:"withheld,omitempty"`

	// open is true if the entry is installed, and the provider asks for more than the workspace has granted. It is false for
	// an optional claim that the workspace has rejected, and for the objects that it has chosen to leave out.
	// +optional
	Open bool `json:"open,omitempty"`

	// applied is true once kcp has shown the granted objects to the provider.
	// +optional
	Applied bool `json:"applied,omitempty"`

	// message explains how the request and the grant differ, or why the claim has no effect.
	// +optional
	Message string `json:"message,omitempty"`
}

// ClaimTerms is what a provider says about the permission claim on one resource.
type ClaimTerms struct {
	// group is the claimed API group; empty for the core group.
	// +optional
	// +kubebuilder:default=""
	// +kubebuilder:validation:MaxLength=253
	Group string `json:"group"`

	// resource is the claimed resource.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Resource string `json:"resource"`

	// reason tells tenants why the provider needs the access.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	Reason string `json:"reason,omitempty"`

	// optional says that the service works without the claim, so tenants may decline it as they install.
	// +optional
	Optional bool `json:"optional,omitempty"`
}

// ClaimAccess is what a provider may do with the objects of one resource.
type ClaimAccess struct {
	// verbs include list and watch for every stored resource, because kcp allows
	// those under any accepted claim. "*" stands for every verb.
	// +listType=atomic
	Verbs []string `json:"verbs"`

	// selector limits the objects by label. Without it, the access is to all of them.
	// +optional
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
}

// GroupResource returns the claimed resource.
func (r ClaimReference) GroupResource() schema.GroupResource {
	return schema.GroupResource{Group: r.Group, Resource: r.Resource}
}

// Labels returns the label selector that a binding is asked to accept, or nil for all objects.
func (c PermissionClaim) Labels() *metav1.LabelSelector {
	if c.DefaultSelector == nil || c.DefaultSelector.MatchAll {
		return nil
	}
	return &c.DefaultSelector.LabelSelector
}
