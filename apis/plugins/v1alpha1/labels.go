package v1alpha1

const (
	// CredentialsLabel must be "true" on a Secret for the controller to read it. Whoever may write
	// a Plugin in the Secret's namespace, or an AdminPlugin, can then have it put into a release.
	CredentialsLabel = GroupName + "/credentials"

	// OrphanAnnotation lets a Plugin be deleted without an uninstall, if it is "true" on that, on
	// its Cluster or on its PluginPreset. It is the way out when a cluster is gone.
	OrphanAnnotation = GroupName + "/orphan"

	// RefreshAnnotation has a release or a Cluster checked at once, whenever its value changes.
	RefreshAnnotation = GroupName + "/refresh"

	// Finalizer keeps an object until its release is uninstalled, or until nothing uses it.
	Finalizer = GroupName + "/cleanup"

	// OrganizationLabel on a namespace of the runtime cluster holds its organization's logical cluster.
	OrganizationLabel = GroupName + "/organization"
	// ConfinedLabel must be "true" on such a namespace for it to get a ResourceQuota, a LimitRange and a NetworkPolicy. A new one has it.
	ConfinedLabel = GroupName + "/confined"
	// OrganizationAnnotation on it holds the organization's path.
	OrganizationAnnotation = OrganizationLabel
)
