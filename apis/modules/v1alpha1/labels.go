package v1alpha1

// These two labels mark what belongs to a module. Souk deletes nothing on the runtime cluster that lacks one.
const (
	// ModuleLabel holds the module's name.
	ModuleLabel = GroupName + "/module"
	// PlatformLabel holds the name of the platform workspace's logical cluster, as platforms can share a runtime cluster.
	PlatformLabel = GroupName + "/platform"
)

// NeededByPrefix and a module's name are an annotation on each APIBinding that the module needs while it is enabled.
const NeededByPrefix = "needed-by." + GroupName + "/"

// DefaultNamespace gets the ConfigMap and the chart of a module that names no other.
const DefaultNamespace = "platform-mesh-system"
