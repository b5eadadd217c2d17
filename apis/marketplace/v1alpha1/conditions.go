package v1alpha1

// Condition types.
const (
	// ConditionReady is true for an Offering that is listed, a
	// ProviderMetadata that is served whole, and an AccessRequest that is approved.
	ConditionReady = "Ready"
	// ConditionSchemasFound is true when every APIResourceSchema that an
	// Offering's export names exists. Until then no binding to it completes.
	ConditionSchemasFound = "SchemasFound"
	// ConditionPathConfirmed is true when an Offering's entry gives its
	// workspace's path. Otherwise it gives the logical cluster's name.
	ConditionPathConfirmed = "PathConfirmed"
	// ConditionClaimsValid is true when every permission claim of an Offering's
	// export does what it seems to.
	ConditionClaimsValid = "ClaimsValid"
	// ConditionCompatible is false when an Offering's export has moved to schemas
	// that lose tenants' data or break their manifests, until the provider accepts that.
	ConditionCompatible = "Compatible"
	// ConditionExamplesValid is true when all of an Offering's examples fit the
	// export's schemas. Tenants are shown none of them otherwise.
	ConditionExamplesValid = "ExamplesValid"
	// ConditionReferencesFound is true when the provider's own workspace is shown
	// the successor and the dependencies that an Offering names.
	ConditionReferencesFound = "ReferencesFound"
)

// Reasons of conditions on Offerings and ProviderMetadata.
const (
	ReasonListed                   = "Listed"
	ReasonWithdrawn                = "Withdrawn"
	ReasonAccepted                 = "Accepted"
	ReasonFound                    = "Found"
	ReasonConfirmed                = "Confirmed"
	ReasonAPIExportNotFound        = "APIExportNotFound"
	ReasonIdentityPending          = "IdentityPending"
	ReasonProviderMetadataNotFound = "ProviderMetadataNotFound"
	ReasonDuplicate                = "Duplicate"
	ReasonTooLarge                 = "TooLarge"
	ReasonOverBudget               = "OverBudget"
	ReasonSchemaNotFound           = "SchemaNotFound"
	ReasonParentNotBound           = "ParentNotBound"
	ReasonPathMismatch             = "PathMismatch"
	ReasonValid                    = "Valid"
	ReasonSelectorIgnored          = "SelectorIgnored"
	ReasonSelectorInvalid          = "SelectorInvalid"
	ReasonReadImplied              = "ReadImplied"
	ReasonUnknownVerb              = "UnknownVerb"
	ReasonUnknownIdentity          = "UnknownIdentity"
	ReasonUnknownClaim             = "UnknownClaim"
	ReasonCompatible               = "Compatible"
	ReasonBreakingChange           = "BreakingChange"
	ReasonNotCompared              = "NotCompared"
	ReasonInvalidExample           = "InvalidExample"
	ReasonEntryNotFound            = "EntryNotFound"
)

// Reasons for which an AccessRequest is Blocked. It can also have EntryNotFound. In any other phase, the reason is the phase.
const (
	ReasonPathNotConfirmed = "PathNotConfirmed"
	ReasonTooManyRequests  = "TooManyRequests"
	ReasonNotAccepting     = "NotAccepting"
)

// Reasons that Souk gives on an entry. Any other reason is kcp's, taken from
// the APIBinding.
const (
	// ReasonClaimNotAccepted says that the workspace's binding to the
	// marketplace lacks a permission claim. Offerings use it too.
	ReasonClaimNotAccepted = "ClaimNotAccepted"
	// ReasonUninstalling says that the entry's APIBinding is being deleted.
	ReasonUninstalling = "Uninstalling"
	// ReasonSuspended says that the operator has suspended the provider. Offerings use it too.
	ReasonSuspended = "Suspended"
	// ReasonClaimNotApplied says that kcp cannot apply a claim that the
	// APIBinding accepts. Offerings use it too.
	ReasonClaimNotApplied = "ClaimNotApplied"
	// ReasonClaimInvalid says that the APIBinding accepts a claim in another
	// form than the export has it.
	ReasonClaimInvalid = "ClaimInvalid"
	// ReasonExportMoved says that the APIBinding refers to a logical cluster that
	// is gone, and that the entry's export has taken over its identity.
	ReasonExportMoved = "ExportMoved"
)
