package document

import (
	"bytes"
	"strconv"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Source is JSON or YAML whose strings hold further documents.
type Source struct {
	// at is where the last such string began, as the next one mostly follows it.
	at *cursor
}

// NewSource takes a text that is Plain.
func NewSource(text []byte) *Source { return &Source{newCursor(text)} }

// Locate turns the positions of sorted problems in the text of a string into those in the source.
//
// Quoting, folding and indenting change only white space and escapes, so both
// texts have the same other characters in the same order.
func (s *Source) Locate(v *Value, problems Problems) {
	if v.compare(s.at.Position) < 0 {
		s.at = newCursor(s.at.text)
	}
	s.at.moveTo(v.Position)
	outer := new(*s.at)
	quote := outer.peek()
	switch quote {
	case '"', '\'':
		outer.next()
	case '|', '>':
		for outer.Line == v.Line && !outer.done() {
			outer.next()
		}
	}

	// White space has the position of what follows it, and the end that of the last character.
	last := v.Position
	for inner := newCursor(Plain([]byte(v.Text))); !inner.done() && len(problems) > 0; {
		here := inner.Position
		if r := inner.next(); !blank(r) {
			got, at := nextCharacter(outer, quote)
			if got != r {
				// An anchor, a tag or a rare escape is in the way.
				break
			}
			for last = at; len(problems) > 0 && problems[0].compare(here) <= 0; problems = problems[1:] {
				problems[0].Position = at
			}
		}
	}
	for i := range problems {
		problems[i].Position = last
	}
}

func blank(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' }

// nextCharacter reads the next character of a string's source that is not white space.
func nextCharacter(c *cursor, quote rune) (rune, Position) {
	for !c.done() {
		at := c.Position
		r := c.next()
		if quote == '"' && r == '\\' {
			r = unescape(c)
		} else if quote == '\'' && r == '\'' {
			c.next()
		}
		if !blank(r) {
			return r, at
		}
	}
	return utf8.RuneError, c.Position
}

// unescape reads what follows a backslash.
func unescape(c *cursor) rune {
	r := c.next()
	digits := map[rune]int{'x': 2, 'u': 4, 'U': 8}[r]
	switch {
	case r == 'n', r == 'r', r == 't':
		return ' '
	case digits == 0 || len(c.rest()) < digits:
		return r
	}
	code, _ := strconv.ParseInt(string(c.rest()[:digits]), 16, 32)
	c.seek(c.offset + digits)
	r = rune(code)
	if r >= 0xd800 && r < 0xdc00 && bytes.HasPrefix(c.rest(), []byte(`\u`)) {
		c.next()
		return utf16.DecodeRune(r, unescape(c))
	}
	return r
}
