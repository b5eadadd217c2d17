package v1alpha1

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// MaxProviderMetadataSize is the limit on a ProviderMetadata's spec, in bytes of JSON.
const MaxProviderMetadataSize = 1 << 20

// ProviderMetadata describes a provider to tenants. Its spec may take up to
// 1 MiB as JSON.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,path=providermetadatas,singular=providermetadata
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Display Name",type=string,JSONPath=`.spec.displayName`
// +kubebuilder:printcolumn:name="Entries",type=integer,JSONPath=`.status.entryCount`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="has(self.spec)",fieldPath=".spec",reason=FieldValueRequired,message="set at least spec.displayName, the provider's name as tenants should see it"
type ProviderMetadata struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is what tenants are shown. It must be set.
	// +optional
	// +nullable
	Spec ProviderMetadataSpec `json:"spec"`
	// status says whether the metadata is in use.
	// +optional
	Status ProviderMetadataStatus `json:"status,omitzero"`
}

// ProviderMetadataSpec is a provider's own description of itself. Nobody
// checks that it is true.
type ProviderMetadataSpec struct {
	// displayName is the provider's name as tenants see it.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	DisplayName string `json:"displayName"`

	// description says what the provider offers.
	// +optional
	// +kubebuilder:validation:MaxLength=65536
	Description string `json:"description,omitempty"`

	// tags are words to search by.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=256
	Tags []string `json:"tags,omitempty"`

	// data is any JSON value, passed on as it is.
	// +optional
	Data *apiextensionsv1.JSON `json:"data,omitempty"`

	// contacts are people or teams that tenants can turn to.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Contacts []Contact `json:"contacts,omitempty"`

	// icon is the provider's logo.
	// +optional
	Icon *Icon `json:"icon,omitempty"`

	// documentation links to manuals.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Documentation []Link `json:"documentation,omitempty"`

	// links are any further links.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Links []Link `json:"links,omitempty"`

	// preferredSupportChannels say where to ask for help.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	PreferredSupportChannels []Link `json:"preferredSupportChannels,omitempty"`

	// helpCenterData are links for a portal's help menu.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	HelpCenterData []Link `json:"helpCenterData,omitempty"`

	// detailViewExtensions are pages that a portal embeds in the provider's detail view.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	DetailViewExtensions []DetailViewExtension `json:"detailViewExtensions,omitempty"`

	// category groups providers in a catalog.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Category string `json:"category,omitempty"`

	// type is the sort of provider, in the platform's own terms.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Type string `json:"type,omitempty"`

	// mainLink is the provider's home page.
	// +optional
	MainLink *Link `json:"mainLink,omitempty"`

	// serviceLevel is the support that the provider promises.
	// +optional
	ServiceLevel ServiceLevel `json:"serviceLevel,omitempty"`

	// labels are badges for the provider's card.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Labels []Label `json:"labels,omitempty"`

	// verification is a seal for the provider's card.
	// +optional
	Verification *Verification `json:"verification,omitempty"`
}

// Contact is a person or team.
type Contact struct {
	// displayName is the contact's name.
	// +kubebuilder:validation:MaxLength=256
	DisplayName string `json:"displayName"`
	// email is the contact's address.
	// +optional
	// +kubebuilder:validation:MaxLength=320
	Email string `json:"email,omitempty"`
	// role lists what the contact answers for.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=256
	Role []string `json:"role,omitempty"`
}

// Icon is an image for each of a portal's themes.
//
// +kubebuilder:validation:XValidation:rule="(has(self.light.data) ? size(self.light.data) : 0) + (has(self.dark.data) ? size(self.dark.data) : 0) <= 1048576",message="light.data and dark.data together exceed the limit of 1 MiB: use smaller images, or url in place of data"
type Icon struct {
	// light is shown on a light background.
	Light Image `json:"light"`
	// dark is shown on a dark background.
	Dark Image `json:"dark"`
}

// Image is a picture, linked or inline. Portals prefer the link.
type Image struct {
	// url is where the image can be loaded.
	// +optional
	URL string `json:"url,omitempty"`
	// data is the image as a data URI.
	// +optional
	Data string `json:"data,omitempty"`
}

// Link is a named URL.
type Link struct {
	// displayName is the link's text.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	DisplayName string `json:"displayName,omitempty"`
	// url is the link's target.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	URL string `json:"url,omitempty"`
}

// DetailViewExtension is a page to embed.
type DetailViewExtension struct {
	// url is where the page is served.
	// +kubebuilder:validation:MaxLength=2048
	URL string `json:"url"`
}

// ServiceLevel is a priority with its hours and days of support.
//
// +kubebuilder:validation:Enum=veryHigh24x7;high24x5;mediumOne16x5;mediumTwo12x5;low8x5
type ServiceLevel string

// Label is a badge.
type Label struct {
	// title is the badge's text.
	// +kubebuilder:validation:MaxLength=256
	Title string `json:"title"`
	// color is the number of a color in the portal's palette, as a string.
	// +kubebuilder:validation:Enum="1";"2";"3";"4";"5";"6";"7";"8";"9";"10"
	Color string `json:"color"`
	// glyph names an icon in the portal's set.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Glyph string `json:"glyph,omitempty"`
}

// Verification is a seal.
type Verification struct {
	// label is the seal's text.
	// +kubebuilder:validation:MaxLength=256
	Label string `json:"label"`
	// hint explains the seal.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	Hint string `json:"hint,omitempty"`
	// icon names an icon in the portal's set.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	Icon string `json:"icon,omitempty"`
	// status sets the seal's tone.
	// +optional
	// +kubebuilder:validation:Enum=positive;critical;negative;informative;neutral
	Status string `json:"status,omitempty"`
}

// ProviderMetadataStatus is written by Souk alone.
type ProviderMetadataStatus struct {
	// observedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// entryCount is the number of entries that carry this metadata.
	// +optional
	EntryCount int32 `json:"entryCount"`

	// entries are the names of those entries, the first 100 in order.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	Entries []string `json:"entries,omitempty"`

	// conditions has the type Ready.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=16
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ProviderMetadataList is a list of ProviderMetadata.
//
// +kubebuilder:object:root=true
type ProviderMetadataList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ProviderMetadata `json:"items"`
}
