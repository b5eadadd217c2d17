package manifest

import (
	"bytes"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	kubeyaml "sigs.k8s.io/yaml"
)

// update makes a YAML document say next, and changes no node that already does.
func update(text []byte, next map[string]any) ([]byte, error) {
	var doc yaml.Node
	if err := yaml.Unmarshal(text, &doc); err != nil {
		return nil, err
	}
	old, err := read(text)
	if err != nil {
		return nil, err
	}
	var orphans []string
	if err := set(doc.Content[0], old, next, &orphans); err != nil {
		return nil, err
	}
	doc.HeadComment = join(append([]string{doc.HeadComment}, orphans...)...)

	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(&doc), encoder.Close()); err != nil {
		return nil, err
	}
	if got, err := read(out.Bytes()); err != nil || !sameJSON(got, next) {
		return nil, errors.New("an anchor, alias or merge key ties what must change to another place; write those values out")
	}
	return out.Bytes(), nil
}

func read(text []byte) (value any, err error) {
	if text, err = kubeyaml.YAMLToJSON(text); err != nil {
		return nil, err
	}
	return value, utiljson.Unmarshal(text, &value)
}

// hasSecondDocument finds what read would pass over in silence.
func hasSecondDocument(text []byte) bool {
	var node yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	if decoder.Decode(&node) != nil {
		return false
	}
	return decoder.Decode(&node) == nil
}

func sameJSON(a, b any) bool {
	textA, errA := utiljson.Marshal(a)
	textB, errB := utiljson.Marshal(b)
	return errA == nil && errB == nil && bytes.Equal(textA, textB)
}

// set changes a node from old to next. Comments that lose their place are added to orphans, for the key above to take.
func set(node *yaml.Node, old, next any, orphans *[]string) error {
	oldFields, _ := old.(map[string]any)
	nextFields, isObject := next.(map[string]any)
	oldItems, _ := old.([]any)
	nextItems, _ := next.([]any)
	switch {
	case reflect.DeepEqual(old, next):
		return nil
	case isObject && node.Kind == yaml.MappingNode:
		return setFields(node, oldFields, nextFields, orphans)
	case node.Kind == yaml.SequenceNode && len(nextItems) == len(node.Content) && len(nextItems) == len(oldItems) && len(nextItems) > 0:
		var errs []error
		for i, item := range node.Content {
			errs = append(errs, set(item, oldItems[i], nextItems[i], orphans))
		}
		return errors.Join(errs...)
	}
	fresh, err := nodeOf(next)
	if err != nil {
		return err
	}
	if node.Kind == yaml.ScalarNode && fresh.Kind == yaml.ScalarNode {
		fresh.HeadComment, fresh.LineComment, fresh.FootComment = node.HeadComment, node.LineComment, node.FootComment
	} else {
		*orphans = append(*orphans, comments("", node)...)
	}
	*node = *fresh
	return nil
}

func setFields(node *yaml.Node, old, next map[string]any, orphans *[]string) error {
	var kept []*yaml.Node
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		_, had := old[key.Value]
		// What was not read under its own spelling, such as a merge key, stays.
		if _, stays := next[key.Value]; had && !stays {
			*orphans = append(*orphans, comments("", &yaml.Node{Kind: yaml.MappingNode, Content: pair})...)
			continue
		}
		var below []string
		if err := set(value, old[key.Value], next[key.Value], &below); err != nil {
			return err
		}
		key.HeadComment = join(append([]string{key.HeadComment}, below...)...)
		kept = append(kept, key, value)
	}
	for _, name := range slices.Sorted(maps.Keys(next)) {
		if _, had := old[name]; !had {
			added, err := nodeOf(map[string]any{name: next[name]})
			if err != nil {
				return err
			}
			kept = append(kept, added.Content...)
		}
	}
	node.Content = kept
	return nil
}

// nodeOf spells a value as kubectl would, which quotes a string such as "yes".
func nodeOf(value any) (*yaml.Node, error) {
	text, err := kubeyaml.Marshal(value)
	if err != nil {
		return nil, err
	}
	var doc yaml.Node
	if err := yaml.Unmarshal(text, &doc); err != nil {
		return nil, err
	}
	return doc.Content[0], nil
}

// comments returns all in a node. One that stood beside a key gets that key before it.
func comments(key string, node *yaml.Node) []string {
	beside := node.LineComment
	if beside != "" && key != "" {
		beside = "# " + strings.Join(strings.Fields(key), " ") + ": " + strings.TrimSpace(strings.TrimPrefix(beside, "#"))
	}
	all := []string{node.HeadComment, beside}
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode {
			key = node.Content[i-i%2].Value
		}
		all = append(all, comments(key, child)...)
	}
	return append(all, node.FootComment)
}

func join(comments ...string) string {
	return strings.Join(slices.DeleteFunc(comments, func(comment string) bool { return comment == "" }), "\n")
}
