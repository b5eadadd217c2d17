package unsplit

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kit/kcpclient"
)

// GroupVersion is where an unsplit platform has its ProviderMetadata.
var GroupVersion = schema.GroupVersion{Group: "ui.platform-mesh.io", Version: "v1alpha1"}

// Kinds has the one kind that only an unsplit platform serves.
var Kinds = kcpclient.Group{Version: GroupVersion, ClusterScoped: []string{"ProviderMetadata"}, AddToScheme: func(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion, &ProviderMetadata{}, &ProviderMetadataList{})
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}}

// ProviderMetadata has the fields of the marketplace's kind. It is a type of its own so that a scheme can tell them apart.
type ProviderMetadata marketplace.ProviderMetadata

// DeepCopyObject makes it a runtime.Object.
func (m *ProviderMetadata) DeepCopyObject() runtime.Object {
	return (*ProviderMetadata)((*marketplace.ProviderMetadata)(m).DeepCopy())
}

// ForCatalog returns it as the marketplace's type, with an apiVersion that says where it is from. It passes nil through.
func (m *ProviderMetadata) ForCatalog() *marketplace.ProviderMetadata {
	if m == nil {
		return nil
	}
	converted := marketplace.ProviderMetadata(*m)
	converted.APIVersion = GroupVersion.String()
	return &converted
}

// ProviderMetadataList is a list of those.
type ProviderMetadataList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []ProviderMetadata `json:"items"`
}

// DeepCopyObject makes it a runtime.Object.
func (l *ProviderMetadataList) DeepCopyObject() runtime.Object {
	out := &ProviderMetadataList{TypeMeta: l.TypeMeta}
	l.DeepCopyInto(&out.ListMeta)
	for i := range l.Items {
		out.Items = append(out.Items, *l.Items[i].DeepCopyObject().(*ProviderMetadata))
	}
	return out
}
