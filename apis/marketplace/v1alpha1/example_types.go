package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// The subresources of a MarketplaceEntry, which only the virtual workspace has.
const (
	// SchemasSubresource is followed by one of the entry's resources, as in schemas/queues.example.com, and gives its APIResourceSchema.
	SchemasSubresource = "schemas"
	// ExamplesSubresource gives an ExampleList.
	ExamplesSubresource = "examples"
)

// MaxExampleSize is the limit on an example's object, in bytes of JSON.
const MaxExampleSize = 64 << 10

// Example is an object that a tenant could create once they have installed an offering.
type Example struct {
	// title says what the example shows.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Title string `json:"title,omitempty"`

	// object must have one of the export's kinds, and takes up to 64 KiB as JSON.
	// +kubebuilder:pruning:PreserveUnknownFields
	Object runtime.RawExtension `json:"object"`
}

// ExampleList holds an entry's examples.
type ExampleList struct {
	metav1.TypeMeta `json:",inline"`
	Items           []Example `json:"items"`
}
