// Package v1alpha1 holds the terminal module's kind, Terminal.
//
// +kubebuilder:object:generate=true
// +groupName=terminal.platform-mesh.io
package v1alpha1
