package document

import (
	"bytes"
	"strconv"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Embedded returns a function that turns a position in the text of a string
// into the position in the JSON or YAML source that holds the string.
//
// Quoting, folding and indenting change only white space and escapes, so both
// texts have the same other characters in the same order.
func Embedded(source []byte, v *Value) func(Position) Position {
	outer := newCursor(source)
	outer.moveTo(v.Position)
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
	places, last := map[Position]Position{}, v.Position
	var waiting []Position
	for inner := newCursor(Plain([]byte(v.Text))); !inner.done(); {
		waiting = append(waiting, inner.Position)
		if r := inner.next(); !blank(r) {
			got, at := nextCharacter(outer, quote)
			if got != r {
				// An anchor, a tag or a rare escape is in the way.
				break
			}
			for _, position := range waiting {
				places[position] = at
			}
			waiting, last = waiting[:0], at
		}
	}
	return func(inner Position) Position {
		if at, ok := places[inner]; ok {
			return at
		}
		return last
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
