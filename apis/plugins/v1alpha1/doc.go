// Package v1alpha1 holds the kinds of the plugins module. A plugin is a Helm chart that a tenant installs:
// an AdminPlugin on the platform's runtime cluster, or a Plugin on a Cluster of the tenant's own.
//
// +kubebuilder:object:generate=true
// +groupName=plugins.platform-mesh.io
package v1alpha1
