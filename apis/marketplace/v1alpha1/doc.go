// Package v1alpha1 holds the marketplace's kinds. Providers write
// ProviderMetadata and Offerings; tenants read MarketplaceEntries, and ask for access with AccessRequests.
//
// +kubebuilder:object:generate=true
// +groupName=marketplace.platform-mesh.io
package v1alpha1
