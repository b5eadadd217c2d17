package doctor

import "fmt"

// Level is how bad a finding is.
type Level string

// The levels. A warning is about one tenant, or about what cannot be told from here.
const (
	OK      Level = "ok"
	Warning Level = "warning"
	Failure Level = "FAILED"
)

// Finding is the result of one check.
type Finding struct {
	Level Level
	// Subject is the core, or a module.
	Subject, Text string
	// Fix is empty for what is OK.
	Fix string
	// Example, if set, is lines to copy.
	Example string
}

// Reporter passes on the findings about the subject in hand.
type Reporter struct {
	Subject string
	Report  func(Finding)
	// Failures counts those that Found has reported.
	Failures int
}

// OK reports a check that has passed.
func (r *Reporter) OK(format string, args ...any) { r.Found(OK, "", format, args...) }

// Found reports one with its fix.
func (r *Reporter) Found(level Level, fix, format string, args ...any) {
	if level == Failure {
		r.Failures++
	}
	r.Report(Finding{Level: level, Subject: r.Subject, Text: fmt.Sprintf(format, args...), Fix: fix})
}
