package v1alpha1

// Condition types.
const (
	// ConditionReady is true when the result comes from the current source.
	ConditionReady = "Ready"
	// ConditionValid says whether the content that was last read has no errors.
	// A failed fetch leaves it as it was.
	ConditionValid = "Valid"
	// ConditionWarnings is true when its message has something for the author to look at.
	ConditionWarnings = "Warnings"
)

// Reasons of conditions.
const (
	ReasonComplete            = "Complete"
	ReasonValidationSucceeded = "ValidationSucceeded"
	ReasonValidationFailed    = "ValidationFailed"
	ReasonFetchFailed         = "FetchFailed"
	ReasonCredentialsUnusable = "CredentialsUnusable"
	ReasonOverBudget          = "OverBudget"
	ReasonNotRead             = "NotRead"
	ReasonWarningsFound       = "WarningsFound"
	ReasonNoWarnings          = "NoWarnings"
)
