package plugin

import (
	"fmt"
	"regexp"
	"regexp/syntax"
)

// A match costs up to a regex's size times the text's length, and tenants choose both. A short regex can be huge, as a{1000} is.
const (
	// maxRegexSize is for all of a definition's together, in characters once each repetition is written out.
	maxRegexSize = 10_000
	// maxMatched is for a value that has a regex, in bytes.
	maxMatched = 8 << 10
)

// compileRegex takes a regex's size from a budget.
func compileRegex(text string, budget *int) (*regexp.Regexp, error) {
	parsed, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return nil, err
	}
	*budget -= sizeOf(parsed)
	if *budget < 0 {
		return nil, fmt.Errorf("with its repetitions written out, it brings the definition's regexes over their limit of %d characters; use * or + in place of large counts", maxRegexSize)
	}
	return regexp.Compile(text)
}

func sizeOf(re *syntax.Regexp) int {
	size := 1 + len(re.Rune)
	if re.Op == syntax.OpCharClass {
		// It is one instruction, but holds its ranges.
		size = 1 + len(re.Rune)/32
	}
	for _, sub := range re.Sub {
		size += sizeOf(sub)
	}
	if re.Op == syntax.OpRepeat {
		size *= max(1, re.Min, re.Max)
	}
	return size
}
