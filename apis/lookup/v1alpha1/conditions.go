package v1alpha1

// ConditionReady is true for a TenantConfig that is in force, a ClusterConfig
// whose catalog is current, and a ClientConfig that can log in.
const ConditionReady = "Ready"

// Reasons of that condition.
const (
	ReasonAccepted = "Accepted"
	// ReasonIgnored is for an object in another namespace or workspace.
	ReasonIgnored = "Ignored"
	// ReasonInvalidSelector is for a TenantConfig that shows nothing, as it cannot be understood.
	ReasonInvalidSelector = "InvalidSelector"
	// ReasonDuplicate is for a ClusterConfig that claims the local installation, or its name, after another.
	ReasonDuplicate = "Duplicate"
	// ReasonCredentialsUnusable is for a Secret that is missing, or whose content is refused.
	ReasonCredentialsUnusable = "CredentialsUnusable"
	ReasonConnecting          = "Connecting"
	ReasonReachable           = "Reachable"
	ReasonUnreachable         = "Unreachable"
)
