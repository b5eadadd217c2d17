// Package document reads JSON and YAML 1.2 into a tree that loses nothing: it
// keeps the order of keys and every digit, and knows where each value stood.
package document

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
)

// Kind is one of JSON's types, by the name that JSON Schema gives it.
type Kind string

// The kinds of values.
const (
	Null    Kind = "null"
	Boolean Kind = "boolean"
	Number  Kind = "number"
	String  Kind = "string"
	Array   Kind = "array"
	Object  Kind = "object"
)

// Position counts lines and characters from 1.
type Position struct {
	Line, Column int
}

func (p Position) compare(other Position) int {
	return cmp.Or(cmp.Compare(p.Line, other.Line), cmp.Compare(p.Column, other.Column))
}

// Value is a node of a document. Its read methods are safe on nil.
type Value struct {
	Kind Kind
	Position
	// Text is a string's content, or the JSON of another scalar.
	Text    string
	Items   []*Value
	Members []Member

	// literal is a string as its JSON source spells it, which Text cannot always reproduce.
	literal string
}

// Member is a key of an object, and its value.
type Member struct {
	Key, Value *Value
}

// Get returns the value of a key, or nil. Of a repeated key, the last counts.
func (v *Value) Get(key string) *Value {
	if v != nil {
		for _, member := range slices.Backward(v.Members) {
			if member.Key.Text == key {
				return member.Value
			}
		}
	}
	return nil
}

// Str returns a string's content, and nothing for any other value.
func (v *Value) Str() string {
	if v == nil || v.Kind != String {
		return ""
	}
	return v.Text
}

// List returns an array's items, and none for any other value.
func (v *Value) List() []*Value {
	if v == nil {
		return nil
	}
	return v.Items
}

// TextSize returns the bytes of all its keys and scalars, which its JSON has at least.
func (v *Value) TextSize() int {
	if v == nil {
		return 0
	}
	size := len(v.Text)
	for _, item := range v.Items {
		size += item.TextSize()
	}
	for _, member := range v.Members {
		size += member.Key.TextSize() + member.Value.TextSize()
	}
	return size
}

// JSON returns the value as compact JSON, with no character escaped for HTML.
func (v *Value) JSON() string {
	var out bytes.Buffer
	strings := json.NewEncoder(&out)
	strings.SetEscapeHTML(false)
	v.write(&out, strings)
	return out.String()
}

func (v *Value) write(out *bytes.Buffer, strings *json.Encoder) {
	switch {
	case v == nil:
		out.WriteString("null")
	case v.Kind == Array:
		out.WriteByte('[')
		for i, item := range v.Items {
			if i > 0 {
				out.WriteByte(',')
			}
			item.write(out, strings)
		}
		out.WriteByte(']')
	case v.Kind == Object:
		out.WriteByte('{')
		for i, member := range v.Members {
			if i > 0 {
				out.WriteByte(',')
			}
			member.Key.write(out, strings)
			out.WriteByte(':')
			member.Value.write(out, strings)
		}
		out.WriteByte('}')
	case v.literal != "":
		out.WriteString(v.literal)
	case v.Kind == String:
		// A string always encodes, and is followed by a newline.
		_ = strings.Encode(v.Text)
		out.Truncate(out.Len() - 1)
	default:
		out.WriteString(v.Text)
	}
}
