package v1alpha1

// ConditionReady is true for a TenantConfig that is in force as it was written, a ClusterConfig
// whose catalog is current, a ClientConfig that can log in, and a Suspension that is in force.
const ConditionReady = "Ready"

// Reasons of that condition.
const (
	ReasonAccepted = "Accepted"
	// ReasonIgnored is for an object in another namespace or workspace.
	ReasonIgnored = "Ignored"
	// ReasonInvalidSelector is for a TenantConfig that shows nothing, as it cannot be understood.
	ReasonInvalidSelector = "InvalidSelector"
	// ReasonUnknownField is for a TenantConfig that was applied with a field that kcp has dropped.
	ReasonUnknownField = "UnknownField"
	// ReasonNoWorkspaces is for a TenantConfig that applies to nobody: it has no workspaces, and no ClientConfig names it.
	ReasonNoWorkspaces = "NoWorkspaces"
	// ReasonUnmatchedWorkspace is for a TenantConfig with a name that matches no workspace. The rest of it is in force.
	// A Suspension has it while it matches no provider.
	ReasonUnmatchedWorkspace = "UnmatchedWorkspace"
	// ReasonUnmatchedName is for a Ready TenantConfig with a name that matches nothing here, but need not be a mistake.
	ReasonUnmatchedName = "UnmatchedName"
	// ReasonTooMany is for a Suspension that is not in force, as there are too many older ones.
	ReasonTooMany = "TooMany"
	// ReasonDuplicate is for a ClusterConfig that claims the local installation, or its name, after another.
	ReasonDuplicate = "Duplicate"
	// ReasonCredentialsUnusable is for a Secret that is missing, or whose content is refused.
	ReasonCredentialsUnusable = "CredentialsUnusable"
	ReasonConnecting          = "Connecting"
	ReasonReachable           = "Reachable"
	ReasonUnreachable         = "Unreachable"
)
