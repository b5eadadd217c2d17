// Package manifest edits the objects in a file that people keep by hand.
//
// It does not use kyaml, which writes every document anew. That would change the indentation, blank lines and line ends of
// documents that an edit does not concern, and drop the comments of a key that is removed.
package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/souk-project/souk/internal/kit/document"
)

// MaxSize bounds a file.
const MaxSize = 16 << 20

const byteOrderMark = "\ufeff"

// marker is a line between documents.
var marker = regexp.MustCompile(`(?m)^((---|\.\.\.)[ \t]*([ \t]#.*)?|%(YAML|TAG) .*)\r?$\n?`)

// Edit may change an object.
type Edit func(*unstructured.Unstructured) error

// Expansion may change an object, and returns others that are to follow it.
type Expansion func(*unstructured.Unstructured) ([]*unstructured.Unstructured, error)

// expandFile is Files.Expand for one file.
func expandFile(source []byte, expand Expansion) ([]byte, error) {
	if len(source) > MaxSize {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB; split it", MaxSize>>20)
	}
	plain := document.Plain(source)
	if !utf8.Valid(plain) {
		return nil, errors.New("it is not UTF-8; save it in that encoding")
	}
	var out bytes.Buffer
	start := 0
	markers := marker.FindAllIndex(plain, -1)
	for _, next := range append(markers, []int{len(plain), len(plain)}) {
		rewrite, encode, separator, text := rewriteYAML, yaml.Marshal, "---\n", plain[start:next[0]]
		if isJSON(text) {
			rewrite, encode = rewriteJSON, indentedJSON
			if len(markers) == 0 {
				separator = ""
			}
		}
		var added []*unstructured.Unstructured
		text, err := rewrite(text, bytes.Count(plain[:start], []byte("\n")), func(obj *unstructured.Unstructured) error {
			more, err := expand(obj)
			added = append(added, more...)
			return err
		})
		if err != nil {
			return nil, err
		}
		for _, obj := range added {
			encoded, err := encode(obj.Object)
			if err != nil {
				return nil, err
			}
			if text, err = withLastLineEnd(text, plain); err != nil {
				return nil, err
			}
			text = slices.Concat(text, withLineEndsOf(plain, append([]byte(separator), encoded...)))
		}
		out.Write(text)
		out.Write(plain[next[0]:next[1]])
		start = next[1]
	}
	switch {
	case bytes.Equal(out.Bytes(), plain):
		return source, nil
	case bytes.HasPrefix(source, []byte(byteOrderMark)):
		return append([]byte(byteOrderMark), out.Bytes()...), nil
	}
	return out.Bytes(), nil
}

// withLastLineEnd ends a document's last line, so that another can follow. A block scalar there must not gain the line end.
func withLastLineEnd(text, file []byte) ([]byte, error) {
	if bytes.HasSuffix(text, []byte("\n")) {
		return text, nil
	}
	ended := slices.Concat(text, withLineEndsOf(file, []byte("\n")))
	before, _ := read(text)
	if after, _ := read(ended); !sameJSON(before, after) {
		return nil, errors.New("its last line is part of a block of text, and has no line end; add one, or write |- before that block")
	}
	return ended, nil
}

func indentedJSON(value any) ([]byte, error) {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(value)
	return encoded.Bytes(), err
}

func isJSON(text []byte) bool {
	for decoder := json.NewDecoder(bytes.NewReader(text)); ; {
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return errors.Is(err, io.EOF)
		}
	}
}

// edited returns a document's new content, or nil if it has not changed.
func edited(asJSON []byte, edit Edit) (map[string]any, error) {
	var old map[string]any
	if utiljson.Unmarshal(asJSON, &old) != nil || old == nil {
		return nil, nil //nolint:nilerr // What is no object is passed through.
	}
	next := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(old)}
	err := edit(next)
	if err == nil && next.IsList() {
		items, _ := next.Object["items"].([]any)
		for _, item := range items {
			if fields, ok := item.(map[string]any); ok && err == nil {
				err = edit(&unstructured.Unstructured{Object: fields})
			}
		}
	}
	if err != nil || reflect.DeepEqual(old, next.Object) {
		return nil, err
	}
	return next.Object, nil
}

func rewriteJSON(text []byte, _ int, edit Edit) ([]byte, error) {
	var out bytes.Buffer
	end := 0
	for decoder := json.NewDecoder(bytes.NewReader(text)); decoder.More(); end = int(decoder.InputOffset()) {
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return nil, err
		}
		out.Write(text[end : int(decoder.InputOffset())-len(value)])
		next, err := edited(value, edit)
		if err != nil {
			return nil, err
		}
		if spliced := splice(value, next); spliced != nil {
			value = spliced
		} else if next != nil {
			encoded, err := indentedJSON(next)
			if err != nil {
				return nil, err
			}
			value = withLineEndsOf(text, bytes.TrimSpace(encoded))
		}
		out.Write(value)
	}
	return append(out.Bytes(), text[end:]...), nil
}

func rewriteYAML(text []byte, linesBefore int, edit Edit) ([]byte, error) {
	asJSON, err := yaml.YAMLToJSONStrict(text)
	if err != nil {
		return nil, cmp.Or(explain(append(bytes.Repeat([]byte("\n"), linesBefore), text...)), err)
	}
	if hasSecondDocument(text) {
		return nil, fmt.Errorf("from line %d, a --- does not stand on a line of its own; give it one, and save the file with LF or CRLF line ends", linesBefore+1)
	}
	next, err := edited(asJSON, edit)
	if next == nil {
		return text, err
	}
	if spliced := splice(text, next); spliced != nil {
		return spliced, nil
	}
	out, err := update(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), next)
	if err != nil {
		return nil, fmt.Errorf("the document from line %d: %w", linesBefore+1, err)
	}
	return withLineEndsOf(text, out), nil
}

// explain says what is wrong with a document, by the line that it has in the given text.
func explain(text []byte) error {
	_, problems := document.Parse(text, document.YAML, document.Limits{Size: MaxSize, Depth: 100})
	if errs := problems.Errors(); len(errs) > 0 {
		return errors.New(errs[0].String())
	}
	_, err := yaml.YAMLToJSONStrict(text)
	return err
}

func withLineEndsOf(original, text []byte) []byte {
	if bytes.Contains(original, []byte("\r\n")) {
		return bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))
	}
	return text
}
