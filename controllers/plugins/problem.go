package plugins

import (
	"errors"
	"fmt"
	"slices"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	"github.com/souk-project/souk/internal/kit/status"
)

// problem is an error with the reason that Ready has for it.
type problem struct {
	reason, message string
}

func (p problem) Error() string { return p.message }

func problemf(reason, format string, args ...any) error {
	return problem{reason, fmt.Sprintf(format, args...)}
}

// report records why an object is not Ready.
func report(s *plugins.Status, generation int64, err error) { declare(s, generation, verdictOf(err)) }

func verdictOf(err error) status.Verdict {
	reason := plugins.ReasonFailed
	if known, ok := errors.AsType[problem](err); ok {
		reason = known.reason
	}
	return status.False(reason, "%v", err)
}

func declare(s *plugins.Status, generation int64, verdict status.Verdict) {
	s.ObservedGeneration = generation
	verdict.Set(&s.Conditions, plugins.ConditionReady, generation)
}

func listed(names []string) string { return status.Some(slices.Sorted(slices.Values(names))) }

func inUse(users []string) error {
	return problemf(plugins.ReasonInUse, "it cannot be deleted while it is in use; first delete %s", listed(users))
}
