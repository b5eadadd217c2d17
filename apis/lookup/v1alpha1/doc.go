// Package v1alpha1 holds the kinds that say which providers each tenant is shown, in which
// kcp installations, and which outside portals may look that up. They count only in
// namespace souk-config of the platform workspace.
//
// +kubebuilder:object:generate=true
// +groupName=lookup.platform-mesh.io
package v1alpha1
