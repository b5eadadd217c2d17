package document

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
)

var (
	// The library parses the syntax of 1.2, but refuses a directive that says so.
	versionDirective = regexp.MustCompile(`(?m)^%YAML 1\.2((?:[ \t]*(?:#.*)?\r?\n)+---)`)

	// refused are forms that must not reach the library.
	refused = []struct {
		form    *regexp.Regexp
		message string
	}{
		// It would take these for line breaks, as 1.1 did, and change the text around them.
		{regexp.MustCompile(`([\x{85}\x{2028}\x{2029}])`), `YAML parsers disagree about this invisible line separator; remove it, or write it as an escape such as "\u2028"`},
		// It would copy the directive's prefix into each node, without any limit.
		{regexp.MustCompile(`(?:^|[\r\n])\x{feff}*(%TAG)`), "JSON has no tags; remove this directive"},
	}
)

type yamlParser struct {
	limits   Limits
	problems Problems
	stopped  bool
	// values counts those of the current document.
	values int
	// remaining is how many bytes aliases may still add.
	remaining int
	// alias is the outermost one that is being expanded, if any, and aliasPath its place.
	alias     *yaml.Node
	aliasPath *Path
}

func parseYAML(source []byte, limits Limits, visit func(*Value)) (Problems, bool) {
	p := &yamlParser{limits: limits, remaining: limits.Size - len(source)}
	for _, r := range refused {
		if match := r.form.FindSubmatchIndex(source); match != nil {
			p.problems.Fail(newCursor(source).seek(match[2]), nil, "%s", r.message)
			return p.problems, false
		}
	}
	if at := pastMarks(source); at >= 0 {
		p.problems.Fail(newCursor(source).seek(at), nil, "the YAML is too dense: up to here, it has more than the limit of %d commas, brackets, keys, items and comments; split it", MaxMarks)
		return p.problems, false
	}
	if versionDirective.Match(source) {
		source = versionDirective.ReplaceAll(source, []byte("%YAML 1.1$1"))
	}
	decoder := yaml.NewDecoder(bytes.NewReader(source))
	for {
		var node yaml.Node
		err := decoder.Decode(&node)
		if errors.Is(err, io.EOF) {
			return p.problems, true
		} else if err != nil {
			p.syntaxError(source, err)
			return p.problems, false
		}
		for _, root := range node.Content {
			p.values = 0
			v := p.value(root, nil, 1)
			if p.stopped {
				return p.problems, false
			} else if v != nil && v.Kind != Null {
				// The visit may parse a document within this one.
				release(root)
				visit(v)
			}
		}
	}
}

func (p *yamlParser) syntaxError(source []byte, err error) {
	at, message := Start, err.Error()
	if load, ok := errors.AsType[*yaml.LoadError](err); ok {
		message = strings.TrimSpace(load.Message + " " + load.ContextMsg)
		at = (Position{load.Mark.Line, max(load.Mark.Column, 1)})
		if at.Line == 0 {
			at = newCursor(source).seek(load.Mark.Index)
		}
	}
	c := newCursor(source)
	c.moveTo(at)
	if c.peek() == '\t' {
		message = "it does not allow a tab here; indent with spaces"
	}
	if strings.Contains(message, "exceeded max depth") {
		tooDeep(&p.problems, at, nil, p.limits)
	} else {
		p.problems.Fail(at, nil, "not valid YAML: %.200s", message)
	}
}

// release frees a tree's memory, as the library keeps the root and each node with an anchor.
func release(node *yaml.Node) {
	for _, child := range node.Content {
		release(child)
	}
	node.Content = nil
}

func positionOf(node *yaml.Node) Position { return Position{node.Line, node.Column} }

// count ends the reading at the value that is one too many.
func (p *yamlParser) count(node *yaml.Node, path *Path) {
	p.values++
	if p.values > MaxValues && !p.stopped {
		if p.alias != nil {
			node, path = p.alias, p.aliasPath
		}
		tooMany(&p.problems, positionOf(node), path)
		p.stopped = true
	}
}

// charge takes the size of a node that an alias repeats from what remains.
func (p *yamlParser) charge(node, alias *yaml.Node, path *Path) {
	p.remaining -= len(node.Value) + 2
	if p.remaining < 0 && !p.stopped {
		p.problems.Fail(positionOf(alias), path, "with its aliases expanded, the document is larger than the limit of %d KiB", p.limits.Size>>10)
		p.stopped = true
	}
}

func (p *yamlParser) value(node *yaml.Node, path *Path, depth int) *Value {
	if p.alias != nil {
		p.charge(node, p.alias, p.aliasPath)
	}
	p.count(node, path)
	switch {
	case p.stopped:
		return nil
	case node.Kind == yaml.AliasNode:
		if p.alias == nil {
			p.alias, p.aliasPath = node, path
			defer func() { p.alias = nil }()
		}
		return p.value(node.Alias, path, depth)
	case node.Kind == yaml.ScalarNode:
		v, err := scalar(node)
		if err != nil {
			p.problems.Fail(positionOf(node), path, "%v", err)
		}
		return v
	case depth > p.limits.Depth:
		tooDeep(&p.problems, positionOf(node), path, p.limits)
		p.stopped = true
		return nil
	case node.Tag != "!!map" && node.Tag != "!!seq":
		p.problems.Fail(positionOf(node), path, "%v", unknownTag(node))
		return nil
	case node.Kind == yaml.SequenceNode:
		v := &Value{Kind: Array, Position: positionOf(node)}
		for i, item := range node.Content {
			v.Items = append(v.Items, p.value(item, path.Index(i), depth+1))
		}
		return v
	default:
		return p.mapping(node, path, depth)
	}
}

func (p *yamlParser) mapping(node *yaml.Node, path *Path, depth int) *Value {
	v := &Value{Kind: Object, Position: positionOf(node)}
	lines := map[string]int{}
	var merged []Member
	for i := 0; i < len(node.Content) && !p.stopped; i += 2 {
		keyNode, valueNode := node.Content[i], node.Content[i+1]
		if keyNode.Tag == "!!merge" {
			merged = append(merged, p.merged(valueNode, path, depth)...)
			continue
		}
		key := p.key(keyNode, path)
		if key == nil {
			return nil
		}
		if line := lines[key.Text]; line > 0 {
			p.problems.Fail(key.Position, path.Key(key.Text), "this key is also on line %d; remove one", line)
		}
		lines[key.Text] = key.Line
		v.Members = append(v.Members, Member{key, p.value(valueNode, path.Key(key.Text), depth+1)})
	}
	for _, member := range merged {
		if lines[member.Key.Text] == 0 {
			lines[member.Key.Text] = member.Key.Line
			v.Members = append(v.Members, member)
		}
	}
	return v
}

// key takes any scalar as the text that it is written with, as JSON has no other keys.
func (p *yamlParser) key(node *yaml.Node, path *Path) *Value {
	p.count(node, path)
	text := node
	if node.Kind == yaml.AliasNode {
		text = node.Alias
	}
	if p.alias != nil {
		p.charge(text, p.alias, p.aliasPath)
	} else if text != node {
		p.charge(text, node, path)
	}
	if text.Kind != yaml.ScalarNode {
		p.problems.Fail(positionOf(node), path, "a key must be text; if this is a {{placeholder}}, put the value in quotes")
		return nil
	}
	return &Value{Kind: String, Position: positionOf(node), Text: text.Value}
}

// merged returns the members that a << key brings. YAML 1.2 dropped it, but documents rely on it.
func (p *yamlParser) merged(node *yaml.Node, path *Path, depth int) []Member {
	v := p.value(node, path, depth+1)
	if v == nil {
		return nil
	}
	sources := []*Value{v}
	if v.Kind == Array {
		sources = v.Items
	}
	var members []Member
	for _, source := range sources {
		if source != nil && source.Kind != Object {
			p.problems.Fail(positionOf(node), path, "<< takes an object, or a list of objects")
		} else if source != nil {
			members = append(members, source.Members...)
		}
	}
	return members
}
