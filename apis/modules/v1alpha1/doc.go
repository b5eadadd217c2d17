// Package v1alpha1 holds the kinds that say what a module is, and that switch
// and configure it. They count only in the platform workspace.
//
// +kubebuilder:object:generate=true
// +groupName=modules.platform-mesh.io
package v1alpha1
