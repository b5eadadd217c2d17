package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	// GroupName is the API group of TenantConfig, ClusterConfig, ClientConfig, LoginConfig and Suspension.
	GroupName = "lookup.platform-mesh.io"
	// ExportName is the APIExport that serves them. Only the operator may bind it.
	ExportName = GroupName
	// Namespace is the one, in the platform workspace, in which they count. It also holds their Secrets.
	Namespace = "souk-config"
	// LocalCluster is the name of this installation, until a ClusterConfig describes it.
	LocalCluster = "local"
)

// The annotations of an APIBinding that was made through the lookup service.
const (
	// ClientAnnotation names the ClientConfig.
	ClientAnnotation = GroupName + "/client"
	// UserAnnotation is that object's spec.user, if it has one.
	UserAnnotation = GroupName + "/user"
)

// GroupVersion is the API version of the kinds in this package.
var GroupVersion = schema.GroupVersion{Group: GroupName, Version: "v1alpha1"}

// AddToScheme registers the kinds in this package.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&TenantConfig{}, &TenantConfigList{},
		&ClusterConfig{}, &ClusterConfigList{},
		&ClientConfig{}, &ClientConfigList{},
		&LoginConfig{}, &LoginConfigList{},
		&Suspension{}, &SuspensionList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
