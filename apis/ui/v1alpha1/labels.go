package v1alpha1

const (
	// ContentForLabel on a ContentConfiguration names an APIExport in the same
	// workspace. Workspaces that bind the export get the content.
	ContentForLabel = GroupName + "/content-for"

	// ConsumerLabel beside ContentForLabel narrows those workspaces to the one whose
	// logical cluster it names. The content then needs no EntityLabel.
	ConsumerLabel = GroupName + "/consumer"

	// EntityLabel says whether organizations or accounts get the content.
	EntityLabel = GroupName + "/entity"
	// EntityOrganization is its default value for organizations.
	EntityOrganization = "main"
	// EntityAccount is its default value for accounts.
	EntityAccount = "core_platform-mesh_io_account"

	// RefreshLabel has remote content fetched at once, whatever its value. It
	// is removed after a pass without errors.
	RefreshLabel = "platform-mesh.io/refresh-reconcile"

	// CredentialsLabel must be "true" on a Secret for it to be sent to a
	// content's server. Whoever may write a ContentConfiguration in the
	// workspace can then have it sent to any URL.
	CredentialsLabel = GroupName + "/content-credentials"

	// OriginalNameAnnotation holds an object's own name where the virtual
	// workspace serves it under another, because two objects share it.
	OriginalNameAnnotation = GroupName + "/original-name"
)
