// Package spelling suggests what a mistyped word was meant to be, and spells plurals.
package spelling

import (
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/souk-project/souk/internal/kit/document"
)

// Speller finds likely spellings until it has done a bounded amount of work, as authors choose both the words and the candidates.
type Speller struct {
	// budget is in pairs of characters.
	budget int
}

// New returns a speller for one document.
func New() *Speller { return &Speller{budget: 200_000} }

// Suggest returns a question that names the first of the closest candidates, if one is close.
func Suggest(word string, candidates []string) string { return New().Suggest(word, candidates) }

// Suggest is the function of that name, within the budget.
func (s *Speller) Suggest(word string, lists ...[]string) string {
	best, bound := "", min(len(word)/4+1, 3)+1
	for _, candidates := range lists {
		for _, candidate := range candidates {
			similar := max(len(word)-len(candidate), len(candidate)-len(word)) < bound
			s.budget--
			if similar {
				s.budget -= len(word) * len(candidate)
			}
			if s.budget < 0 {
				break
			} else if !similar {
				continue
			}
			if distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate)); distance < bound {
				best, bound = candidate, distance
			}
		}
	}
	if best == "" {
		return ""
	}
	return "; did you mean " + document.Quote(best) + "?"
}

// Plural spells a number of things, whose noun takes an s.
func Plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}
