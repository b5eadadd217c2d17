package document

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Path leads from a document's root, which is nil, to a value.
type Path struct {
	parent *Path
	key    string
	// index is negative for a key.
	index int
}

// Key returns the path of a member.
func (p *Path) Key(key string) *Path { return &Path{p, key, -1} }

// Index returns the path of an item.
func (p *Path) Index(index int) *Path { return &Path{parent: p, index: index} }

var plainKey = regexp.MustCompile(`^[\w-]{1,64}$`)

// String spells the path as in nodes[0].label. A very long one loses its middle.
func (p *Path) String() string {
	const half = 256
	text := p.whole()
	if len(text) > 2*half {
		return strings.ToValidUTF8(text[:half]+"…"+text[len(text)-half:], "")
	}
	return text
}

func (p *Path) whole() string {
	switch {
	case p == nil:
		return ""
	case p.index >= 0:
		return p.parent.String() + "[" + strconv.Itoa(p.index) + "]"
	case !plainKey.MatchString(p.key):
		return p.parent.String() + "[" + Quote(p.key) + "]"
	case p.parent == nil:
		return p.key
	default:
		return p.parent.String() + "." + p.key
	}
}

// Quote makes an author's text short, and safe to print.
func Quote(text string) string {
	if start := fmt.Sprintf("%.100s", text); start != text {
		text = start + "…"
	}
	return strconv.Quote(text)
}

// Problem is an error or a warning about one place in a document.
type Problem struct {
	Position
	Path    *Path
	Message string
	Warning bool
}

// Detail is the path and the message.
func (p Problem) Detail() string {
	if p.Path == nil {
		return p.Message
	}
	return p.Path.String() + ": " + p.Message
}

func (p Problem) String() string {
	return fmt.Sprintf("line %d, column %d: %s", p.Line, p.Column, p.Detail())
}

// Problems collects what is found in a document.
type Problems []Problem

// MaxProblems is how many are kept. Warnings may take half of that room, so that they hide no error.
const MaxProblems = 10_000

// Add adds problems as far as there is room, and says so where there is none.
func (ps *Problems) Add(problems ...Problem) {
	for _, p := range problems {
		limit := MaxProblems
		if p.Warning {
			limit /= 2
		}
		if len(*ps) == limit {
			p.Path, p.Message = nil, "there are too many problems to list more like this; correct the others first"
		}
		if len(*ps) <= limit {
			*ps = append(*ps, p)
		}
	}
}

// Fail adds an error.
func (ps *Problems) Fail(at Position, path *Path, format string, args ...any) {
	ps.Add(Problem{Position: at, Path: path, Message: fmt.Sprintf(format, args...)})
}

// Warn adds a warning.
func (ps *Problems) Warn(at Position, path *Path, format string, args ...any) {
	ps.Add(Problem{Position: at, Path: path, Message: fmt.Sprintf(format, args...), Warning: true})
}

// Errors returns the errors.
func (ps Problems) Errors() Problems {
	return slices.DeleteFunc(slices.Clone(ps), func(p Problem) bool { return p.Warning })
}

// Warnings returns the warnings.
func (ps Problems) Warnings() Problems {
	return slices.DeleteFunc(slices.Clone(ps), func(p Problem) bool { return !p.Warning })
}

// Sort puts problems in the order of their positions.
func (ps Problems) Sort() {
	slices.SortStableFunc(ps, func(a, b Problem) int { return a.compare(b.Position) })
}
