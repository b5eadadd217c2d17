package manifest

import (
	"bytes"
	"reflect"
	"slices"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// replacement is a string that changes, and where it starts.
type replacement struct {
	node     *yaml.Node
	from, to string
}

// splice makes a document say next by replacing strings where they stand, which keeps every other byte. It
// returns nil if that does not do: if anything but strings differs, or one of them is written with escapes.
func splice(text []byte, next map[string]any) []byte {
	if next == nil {
		return nil
	}
	var doc yaml.Node
	old, err := read(text)
	if err != nil || yaml.Unmarshal(text, &doc) != nil {
		return nil
	}
	lines := bytes.SplitAfter(text, []byte("\n"))
	for _, r := range slices.Backward(replacements(doc.Content[0], old, next)) {
		if r.node.Line > len(lines) {
			return nil
		}
		line, start := lines[r.node.Line-1], 0
		for range r.node.Column - 1 {
			_, size := utf8.DecodeRune(line[start:])
			start += size
		}
		lines[r.node.Line-1] = slices.Concat(line[:start], bytes.Replace(line[start:], []byte(r.from), []byte(r.to), 1))
	}
	out := bytes.Join(lines, nil)
	if got, err := read(out); err != nil || !sameJSON(got, next) {
		return nil
	}
	return out
}

// replacements returns the strings that differ, in the order of the text.
func replacements(node *yaml.Node, old, next any) (all []replacement) {
	if reflect.DeepEqual(old, next) {
		return nil
	}
	switch old := old.(type) {
	case string:
		if to, ok := next.(string); ok {
			all = append(all, replacement{node, old, to})
		}
	case []any:
		if items, _ := next.([]any); len(items) == len(old) && len(node.Content) == len(old) {
			for i, item := range node.Content {
				all = append(all, replacements(item, old[i], items[i])...)
			}
		}
	case map[string]any:
		fields, _ := next.(map[string]any)
		for pair := range slices.Chunk(node.Content, 2) {
			all = append(all, replacements(pair[1], old[pair[0].Value], fields[pair[0].Value])...)
		}
	}
	return all
}
