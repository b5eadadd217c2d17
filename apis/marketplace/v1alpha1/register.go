package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupName is the API group of all marketplace kinds.
const GroupName = "marketplace.platform-mesh.io"

// The two APIExports that serve this group.
const (
	// TenantExportName serves MarketplaceEntry and AccessRequest. Anyone signed in may bind it.
	TenantExportName = GroupName
	// ProviderExportName serves ProviderMetadata, Offering and ConsumerRequest. Binding it is a privilege.
	ProviderExportName = "providers." + GroupName
)

// GroupVersion is the API version of the kinds in this package.
var GroupVersion = schema.GroupVersion{Group: GroupName, Version: "v1alpha1"}

// AddToScheme registers the kinds in this package.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&AccessRequest{}, &AccessRequestList{},
		&ConsumerRequest{}, &ConsumerRequestList{},
		&MarketplaceEntry{}, &MarketplaceEntryList{},
		&Offering{}, &OfferingList{},
		&ProviderMetadata{}, &ProviderMetadataList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
