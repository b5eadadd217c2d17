package v1alpha1

// Conditions of both kinds.
const (
	// ConditionAccepted is true if the object's spec passes every check.
	ConditionAccepted = "Accepted"
	// ConditionReady is true if the spec is accepted, and the module is on or off as it should be.
	ConditionReady = "Ready"
)

// ConditionInstalled of a ModuleDefinition is true while the module is on, and its
// kcp objects, ConfigMap and chart are in place. Its workload may still be starting.
const ConditionInstalled = "Installed"

// Reasons of those conditions.
const (
	ReasonAccepted          = "Accepted"
	ReasonInvalid           = "Invalid"
	ReasonRequirement       = "Requirement"
	ReasonUnknownModule     = "UnknownModule"
	ReasonInvalidDefinition = "InvalidDefinition"
	ReasonWrongWorkspace    = "WrongWorkspace"

	ReasonEnabled  = "Enabled"
	ReasonDisabled = "Disabled"
	ReasonApplying = "Applying"
	ReasonStarting = "Starting"
	// ReasonUnavailable says that a workload of the module does not run, and has had its time to start.
	ReasonUnavailable = "Unavailable"
	ReasonFailed      = "Failed"
)

// ReasonModuleOff is that of Ready on an object of a module's holdResources, while its deletion waits for the module.
const ReasonModuleOff = "ModuleOff"
