package document

import "bytes"

// pastMarks returns the offset at which YAML has more than MaxMarks, or -1. No mark gives the library more than three nodes, and their tokens.
// One within a string counts too, as only a parser could tell.
//
// The count starts anew with each document, but for what the library keeps until the end of the source, which is its comments.
func pastMarks(source []byte) int {
	blankAt := func(i int) bool { return i >= len(source) || source[i] <= ' ' }
	marks, comments := 0, 0
	for i, c := range source {
		switch {
		case c == ',', c == '[', c == '{', (c == '-' || c == ':' || c == '?') && blankAt(i+1):
			marks++
		case c == '#':
			comments++
		case (c == '\n' || c == '\r') && bytes.HasPrefix(source[i+1:], []byte("---")) && blankAt(i+4):
			marks = 0
		}
		if marks+comments > MaxMarks {
			return i
		}
	}
	return -1
}
