package v1alpha1

const (
	// ConditionReady is the first condition of every kind here.
	ConditionReady = "Ready"
	// ConditionApplied says of an AdminPlugin or a Plugin that Helm has applied its spec, whatever becomes of its workloads.
	// While it is not True, Ready has the same reason.
	ConditionApplied = "Applied"
)

// The reasons of Ready on an AdminPlugin or a Plugin.
const (
	// ReasonInstalled says that the release is as the spec wants it, and that its workloads are healthy.
	ReasonInstalled = "Installed"
	// ReasonProgressing says that it is applied, and that its workloads still have time to become healthy.
	ReasonProgressing = "Progressing"
	// ReasonUnhealthy says that it is applied, and that a workload has failed or is past that time.
	ReasonUnhealthy = "Unhealthy"
	// ReasonInstalling says that work on the release is waiting, or under way.
	ReasonInstalling = "Installing"
	// ReasonUninstalling says that the object is being deleted, and that its release is being uninstalled.
	ReasonUninstalling = "Uninstalling"
	// ReasonFailed says that the chart could not be fetched, installed, upgraded or uninstalled.
	ReasonFailed = "Failed"
	// ReasonDefinitionUnusable says that the definition is missing, or invalid.
	ReasonDefinitionUnusable = "DefinitionUnusable"
	// ReasonInvalidOptions says that optionValues do not fit the definition.
	ReasonInvalidOptions = "InvalidOptions"
	// ReasonSecretUnusable says that a Secret is missing, or does not hold what it should. A Cluster has it too.
	ReasonSecretUnusable = "SecretUnusable"
	// ReasonSingletonTaken says that the organization already has an instance.
	ReasonSingletonTaken = "SingletonTaken"
	// ReasonNoOrganization says that the workspace is not known to be in an organization.
	ReasonNoOrganization = "NoOrganization"
	// ReasonNoRuntimeCluster says that the platform has no cluster for AdminPlugins.
	ReasonNoRuntimeCluster = "NoRuntimeCluster"
	// ReasonClusterUnusable says that the Cluster is missing, or not Ready.
	ReasonClusterUnusable = "ClusterUnusable"
)

// The reasons of Ready on the other kinds.
const (
	// ReasonValid is that of a definition that can be used.
	ReasonValid = "Valid"
	// ReasonInvalid is that of a definition or a PluginPreset that cannot be used.
	ReasonInvalid = "Invalid"
	// ReasonInUse says that a deletion waits for other objects to go.
	ReasonInUse = "InUse"
	// ReasonReachable is that of a Cluster that answers, and accepts the credentials.
	ReasonReachable = "Reachable"
	// ReasonUnreachable is that of a Cluster that does not answer, or refuses the credentials.
	ReasonUnreachable = "Unreachable"
	// ReasonCentralCluster says that a Cluster's kubeconfig leads to the platform's runtime cluster.
	ReasonCentralCluster = "CentralCluster"
	// ReasonPluginsReady says that a PluginPreset has a Ready Plugin on each Cluster that it matches.
	ReasonPluginsReady = "PluginsReady"
	// ReasonPluginsNotReady says that some of those are still on their way.
	ReasonPluginsNotReady = "PluginsNotReady"
	// ReasonPluginsBlocked says that one of them cannot proceed until someone acts.
	ReasonPluginsBlocked = "PluginsBlocked"
	// ReasonNoClusters says that its selector matches no Cluster, so that nothing is installed yet.
	ReasonNoClusters = "NoClusters"
)

// IsUnderWay reports whether a reason of Ready is one that passes by itself.
func IsUnderWay(reason string) bool {
	return reason == ReasonInstalling || reason == ReasonProgressing || reason == ReasonUninstalling || reason == ReasonPluginsNotReady
}
