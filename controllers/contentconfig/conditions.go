package contentconfig

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/kit/document"
	"github.com/souk-project/souk/internal/kit/status"
	"github.com/souk-project/souk/internal/platformmesh/unsplit"
	"github.com/souk-project/souk/internal/ui/luigi"
	"github.com/souk-project/souk/internal/ui/navigation"
)

// reading is what a status needs of a document.
type reading struct {
	// result is empty if there are errors.
	result string
	// errors is the Valid condition's message, and headline the first of them.
	errors, headline string
	warnings         document.Problems
	entities         luigi.Entities
	// warningsSize is the length of the warnings as text.
	warningsSize int
}

// parsing bounds the documents that are in memory as trees, which are many times their size.
var parsing = make(chan struct{}, 2)

func read(content []byte, format document.Format, publicURL string) *reading {
	parsing <- struct{}{}
	defer func() { <-parsing }()
	report := luigi.Check(content, format, publicURL)
	r := &reading{result: report.Result, entities: report.Entities}
	for _, warning := range report.Problems.Warnings() {
		// Its path would keep the document's keys in memory, however long.
		warning.Message, warning.Path = warning.Detail(), nil
		r.warnings = append(r.warnings, warning)
		r.warningsSize += len(warning.String())
		if r.warningsSize > status.MaxMessage {
			break
		}
	}
	if errs := report.Problems.Errors(); len(errs) > 0 {
		r.errors, r.headline = summary(nil, errs), fmt.Sprintf("The content is not valid: %s.", errs[0])
		if len(errs) > 1 {
			r.headline += fmt.Sprintf(" The Valid condition has all %d errors.", len(errs))
		}
	}
	return r
}

// size is about the bytes that it keeps in memory.
func (r *reading) size() int {
	return len(r.result) + len(r.errors) + r.warningsSize + r.entities.Size()
}

// unstorable stands for a document whose result kcp refuses.
var unstorable = &reading{
	errors:   "the object, with its content and the result, is larger than kcp stores; split the content, or make it remote",
	headline: "The content and its result together are larger than kcp stores. Split the content, or make it remote.",
}

// summary gives one line for each problem, as far as a condition has room.
func summary(lines []string, problems document.Problems) string {
	const more = "and more, which `souk validate` lists"
	size := len(strings.Join(lines, "\n"))
	for _, problem := range problems {
		line := problem.String()
		size += len(line) + 1
		if size > status.MaxMessage-len(more)-1 {
			lines = append(lines, more)
			break
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

func (o outcome) ready() bool {
	return o.failure == failure{} && o.reading != nil && o.reading.errors == ""
}

// surroundings are the facts about a workspace that warnings depend on.
type surroundings struct {
	entities navigation.Entities
	place    navigation.Place
	// defined are the entity types that are visible there, sorted.
	defined []string
}

// statusOf returns the status that an object should have.
func statusOf(cc *ui.ContentConfiguration, o outcome, around surroundings) ui.ContentConfigurationStatus {
	next := ui.ContentConfigurationStatus{
		ConfigurationResult: cc.Status.ConfigurationResult,
		ObservedGeneration:  cc.Generation,
		Conditions:          unsplit.WithoutSteps(cc.Status.Conditions),
	}
	if o.reading != nil && o.reading.result != "" {
		next.ConfigurationResult = o.reading.result
	}
	ready(o, next.ConfigurationResult != "").Set(&next.Conditions, ui.ConditionReady, cc.Generation)

	// Without a document, what was said of an earlier one stands.
	if valid := meta.FindStatusCondition(next.Conditions, ui.ConditionValid); o.reading != nil || valid == nil || valid.Reason == ui.ReasonNotRead {
		validity(o.reading).Set(&next.Conditions, ui.ConditionValid, cc.Generation)
	}
	warnings(o.reading, cc, around).Set(&next.Conditions, ui.ConditionWarnings, cc.Generation)
	return next
}

func ready(o outcome, hasResult bool) status.Verdict {
	kept := ""
	if hasResult {
		kept = " The last good result is still served."
	}
	switch {
	case o.ready():
		return status.True(ui.ReasonComplete, "The result is up to date.")
	case o.failure != failure{}:
		return status.False(o.failure.reason, "%s The controller will retry.%s", o.failure.message, kept)
	default:
		return status.False(ui.ReasonValidationFailed, "%s%s", o.reading.headline, kept)
	}
}

func validity(r *reading) status.Verdict {
	switch {
	case r == nil:
		return status.Unknown(ui.ReasonNotRead, "This is not known until the content has been fetched.")
	case r.errors != "":
		return status.False(ui.ReasonValidationFailed, "%s", r.errors)
	default:
		return status.True(ui.ReasonValidationSucceeded, "OK")
	}
}

func warnings(r *reading, cc *ui.ContentConfiguration, around surroundings) status.Verdict {
	lines := around.entities.Unserved(cc.Labels, around.place)
	var problems document.Problems
	if r != nil {
		problems = slices.Concat(r.warnings, r.entities.Undefined(around.defined))
		problems.Sort()
	} else if earlier := meta.FindStatusCondition(cc.Status.Conditions, ui.ConditionWarnings); earlier != nil {
		// The lines about the document come last, and each starts with its position.
		if at := strings.Index("\n"+earlier.Message, "\nline "); at >= 0 {
			lines = append(lines, earlier.Message[at:])
		}
	}
	if text := summary(lines, problems); text != "" {
		return status.True(ui.ReasonWarningsFound, "%s", text)
	}
	return status.False(ui.ReasonNoWarnings, "There is nothing to do.")
}
