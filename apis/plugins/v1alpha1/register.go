package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	// GroupName is the API group of the kinds in this package.
	GroupName = "plugins.platform-mesh.io"
	// ExportName is the APIExport that serves them. Anyone signed in may bind it.
	ExportName = GroupName
)

// GroupVersion is the API version of the kinds in this package.
var GroupVersion = schema.GroupVersion{Group: GroupName, Version: "v1alpha1"}

// AddToScheme registers the kinds in this package.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&AdminPluginDefinition{}, &AdminPluginDefinitionList{}, &AdminPlugin{}, &AdminPluginList{},
		&PluginDefinition{}, &PluginDefinitionList{}, &Plugin{}, &PluginList{},
		&Cluster{}, &ClusterList{}, &PluginPreset{}, &PluginPresetList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
