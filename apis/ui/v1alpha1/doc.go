// Package v1alpha1 holds the UI module's kind, ContentConfiguration.
//
// +kubebuilder:object:generate=true
// +groupName=ui.platform-mesh.io
package v1alpha1
