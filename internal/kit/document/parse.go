package document

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Format is a document's syntax.
type Format string

// The formats. Any other value asks Parse to tell them apart.
const (
	JSON Format = "json"
	YAML Format = "yaml"
)

// Limits bound the work that a source can cause.
type Limits struct {
	// Size is in bytes, and also holds once YAML's aliases are expanded.
	Size int
	// Depth is how many objects and arrays may hold one another.
	Depth int
}

// A value takes a hundred times its size in the source, so these two limits hold for each document, whatever its size.
const (
	// MaxValues counts keys too, and what aliases repeat. JSON of 512 KiB cannot reach it.
	MaxValues = 270_000
	// MaxMarks is for the punctuation in YAML that can start a value. It is checked before the library builds its own tree.
	MaxMarks = 50_000
)

// Start is the position of a problem with a source as a whole.
var Start = Position{1, 1}

// Parse returns a source's documents, without the empty ones. After an error
// there may be none. A value that could not be read is nil.
func Parse(source []byte, format Format, limits Limits) (documents []*Value, problems Problems) {
	problems, whole := Each(Plain(source), format, limits, func(root *Value) { documents = append(documents, root) })
	if !whole {
		return nil, problems
	}
	return documents, problems
}

// Each is Parse with one document in memory at a time, for a source that is Plain. It reports whether all of that could be read.
func Each(source []byte, format Format, limits Limits, visit func(*Value)) (problems Problems, whole bool) {
	if len(source) > limits.Size {
		problems.Fail(Start, nil, "the document is larger than the limit of %d KiB; split it", limits.Size>>10)
		return problems, false
	}
	if !utf8.Valid(source) {
		c := newCursor(source)
		for c.peek() != utf8.RuneError || bytes.HasPrefix(c.rest(), []byte("\ufffd")) {
			c.next()
		}
		problems.Fail(c.Position, nil, "this is not UTF-8; save the document in that encoding")
		return problems, false
	}
	switch trimmed := bytes.TrimSpace(source); {
	case len(trimmed) == 0:
		return nil, true
	case format == JSON, format != YAML && trimmed[0] == '{':
		return parseJSON(source, limits, visit)
	default:
		return parseYAML(source, limits, visit)
	}
}

// Plain removes a byte order mark, and turns the UTF-16 that one announces into UTF-8.
func Plain(source []byte) []byte {
	// The decoder replaces what it cannot read, and so never fails.
	plain, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), source)
	return plain
}

func tooMany(problems *Problems, at Position, path *Path) {
	problems.Fail(at, path, "the document has more than the limit of %d values; split it", MaxValues)
}

func tooDeep(problems *Problems, at Position, path *Path, limits Limits) {
	problems.Fail(at, path, "this is nested deeper than the limit of %d levels", limits.Depth)
}

// cursor walks forward through a text, and keeps its position.
type cursor struct {
	Position
	text   []byte
	offset int
}

func newCursor(text []byte) *cursor { return &cursor{Position: Start, text: text} }

func (c *cursor) rest() []byte { return c.text[c.offset:] }

func (c *cursor) done() bool { return c.offset >= len(c.text) }

func (c *cursor) peek() rune {
	r, _ := utf8.DecodeRune(c.rest())
	return r
}

func (c *cursor) next() rune {
	r, size := utf8.DecodeRune(c.rest())
	c.offset += size
	c.Column++
	if r == '\n' || (r == '\r' && c.peek() != '\n') {
		c.Position = Position{c.Line + 1, 1}
	}
	return r
}

func (c *cursor) seek(offset int) Position {
	for c.offset < offset && !c.done() {
		c.next()
	}
	return c.Position
}

func (c *cursor) moveTo(at Position) {
	for c.Position != at && !c.done() {
		c.next()
	}
}
