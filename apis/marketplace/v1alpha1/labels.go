package v1alpha1

const (
	// ContentForLabel on an APIExport offers it without an Offering. Its value
	// names a ProviderMetadata in the same workspace.
	ContentForLabel = "ui.platform-mesh.io/content-for"

	// ProviderLabel on an entry holds the name of its ProviderMetadata. A name
	// of more than 63 characters is cut and given a hash.
	ProviderLabel = GroupName + "/provider"

	// InstalledLabel on an entry is "true" where the workspace has an
	// APIBinding for the export, and "false" where it has none.
	InstalledLabel = GroupName + "/installed"

	// TruncatedAnnotation on a stored entry lists, separated by commas, the
	// parts that were left out to keep it within MaxStoredEntrySize.
	TruncatedAnnotation = GroupName + "/truncated"

	// EntryAnnotation on an APIBinding names the entry it was installed from.
	EntryAnnotation = GroupName + "/entry"

	// NarrowedAnnotation on an APIBinding lists, separated by commas, the resources whose claims the workspace
	// has chosen to grant for fewer objects than the provider asks for. Such a claim does not count as open.
	NarrowedAnnotation = GroupName + "/narrowed-claims"
)
