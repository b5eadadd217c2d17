package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
)

type jsonParser struct {
	*cursor
	decoder  *json.Decoder
	limits   Limits
	problems Problems
	stopped  bool
	values   int
}

func parseJSON(source []byte, limits Limits, visit func(*Value)) (Problems, bool) {
	p := &jsonParser{cursor: newCursor(source), decoder: json.NewDecoder(bytes.NewReader(source)), limits: limits}
	p.decoder.UseNumber()
	root := p.value(nil, 1)
	if p.stopped {
		return p.problems, false
	}
	if !json.Valid(source) {
		p.syntaxError(nil)
		return p.problems, false
	}
	visit(root)
	return p.problems, true
}

// syntaxError asks Unmarshal for the cause, as only it gives the exact place.
func (p *jsonParser) syntaxError(path *Path) {
	p.stopped = true
	syntax, _ := errors.AsType[*json.SyntaxError](json.Unmarshal(p.text, &struct{}{}))
	offset, message := int(syntax.Offset)-1, syntax.Error()
	before := bytes.TrimSpace(p.text[:offset])
	switch at := p.text[offset]; {
	case strings.Contains(message, "unexpected end"):
		offset, message = len(bytes.TrimRight(p.text, " \t\r\n")), "it ends before all brackets and quotes are closed"
	case (at == '}' || at == ']') && bytes.HasSuffix(before, []byte(",")):
		offset, message = bytes.LastIndexByte(p.text[:offset], ','), "remove this trailing comma"
	case at == '<' && len(before) == 0:
		message = "it looks like HTML"
	}
	p.problems.Fail(newCursor(p.text).seek(offset), path, "not valid JSON: %s", message)
}

// token reads the next token, and returns it with a value that has its position and source.
func (p *jsonParser) token(path *Path) (json.Token, *Value) {
	from := int(p.decoder.InputOffset())
	token, err := p.decoder.Token()
	if err != nil {
		p.syntaxError(path)
		return nil, nil
	}
	to := int(p.decoder.InputOffset())
	source := bytes.TrimLeft(p.text[from:to], " \t\r\n,:")
	return token, &Value{Position: p.seek(to - len(source)), Text: string(source)}
}

func (p *jsonParser) value(path *Path, depth int) *Value {
	token, v := p.token(path)
	if p.stopped {
		return nil
	}
	p.values++
	if p.values > MaxValues {
		tooMany(&p.problems, v.Position, path)
		p.stopped = true
		return nil
	}
	switch token := token.(type) {
	case nil:
		v.Kind = Null
	case bool:
		v.Kind = Boolean
	case json.Number:
		v.Kind = Number
	case string:
		v.Kind, v.literal, v.Text = String, v.Text, token
	case json.Delim:
		v.Text = ""
		switch {
		case depth > p.limits.Depth:
			tooDeep(&p.problems, v.Position, path, p.limits)
			p.stopped = true
		case token == '[':
			p.array(v, path, depth)
		default:
			p.object(v, path, depth)
		}
		if !p.stopped {
			p.token(path)
		}
	}
	return v
}

func (p *jsonParser) array(v *Value, path *Path, depth int) {
	for v.Kind = Array; !p.stopped && p.decoder.More(); {
		v.Items = append(v.Items, p.value(path.Index(len(v.Items)), depth+1))
	}
}

func (p *jsonParser) object(v *Value, path *Path, depth int) {
	lines := map[string]int{}
	for v.Kind = Object; !p.stopped && p.decoder.More(); {
		key := p.value(path, depth)
		if p.stopped {
			return
		}
		// JSON allows it, so both are kept.
		if line := lines[key.Text]; line > 0 {
			p.problems.Warn(key.Position, path.Key(key.Text), "this key is also on line %d, and only the last one counts; remove one", line)
		}
		lines[key.Text] = key.Line
		v.Members = append(v.Members, Member{key, p.value(path.Key(key.Text), depth+1)})
	}
}
