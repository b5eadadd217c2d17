package document_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/souk-project/souk/internal/kit/document"
)

var limits = document.Limits{Size: 4 << 10, Depth: 8}

// outcome is the documents as JSON, or else the errors.
func outcome(source string, format document.Format) string {
	documents, problems := document.Parse([]byte(source), format, limits)
	var lines []string
	for _, problem := range problems.Errors() {
		lines = append(lines, problem.String())
	}
	if lines == nil {
		for _, v := range documents {
			lines = append(lines, v.JSON())
		}
	}
	return strings.Join(lines, "\n")
}

func TestJSONComesOutAsWritten(t *testing.T) {
	for _, source := range []string{
		`{"z":false,"a":0,"e":"","n":null,"l":[],"o":{}}`,
		`[9007199254740993,-9223372036854775808,1.10,1e400,-0,0.1234567890123456789012]`,
		`"https://{context.org}.example.com/?a=<b>&c=\u00e9\/\ud800"`,
		`{"twice":1,"twice":2}`,
	} {
		if got := outcome(source, document.JSON); got != source {
			t.Errorf("got %s, want %s", got, source)
		}
	}
}

func TestYAMLIsReadAsVersion12(t *testing.T) {
	for source, want := range map[string]string{
		"[no, yes, on, off, y, N]":                              `["no","yes","on","off","y","N"]`,
		"[true, False, ~, Null, 'true', \"1\"]":                 `[true,false,null,null,"true","1"]`,
		"[012, +7, 0o17, 0xFF, 1., .5, -.5e3, 1.10, 00.0]":      `[12,7,15,255,1,0.5,-0.5e3,1.10,0.0]`,
		"[1_000, 0b11, 12:30, 2026-01-01, 1e, ., +, 0x, 1.2.3]": `["1_000","0b11","12:30","2026-01-01","1e",".","+","0x","1.2.3"]`,
		"[123456789012345678901234567890, 0xFFFFFFFFFFFFFFFFF]": `[123456789012345678901234567890,295147905179352825855]`,
		"[!!str 1, !!int '2', !!float 3, !!null '']":            `["1",2,3,null]`,
		"'a\n%YAML 1.2'":                                  `"a %YAML 1.2"`,
		"z: 1\n1: a\ntrue: b\nempty:\n":                   `{"z":1,"1":"a","true":"b","empty":null}`,
		"a: |\n  <b> & \"c\"\n":                           `{"a":"<b> & \"c\"\n"}`,
		"a: &x {k: 1, l: 2}\nb: *x\nc: {<<: *x, k: 3}":    `{"a":{"k":1,"l":2},"b":{"k":1,"l":2},"c":{"k":3,"l":2}}`,
		"a: {<<: [{k: 1}, {k: 2, l: 2}], '<<': text}":     `{"a":{"<<":"text","k":1,"l":2}}`,
		"%YAML 1.2\n---\na: 1\n---\n# nothing\n---\nb: 2": "{\"a\":1}\n{\"b\":2}",
	} {
		if got := outcome(source, document.YAML); got != want {
			t.Errorf("%s: got %s, want %s", source, got, want)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for _, plain := range []string{"{\n\t\"é\": [1]\n}\n", "é:\n- 1\n"} {
		crlf := strings.ReplaceAll(plain, "\n", "\r\n")
		sources := []string{plain, crlf, "\ufeff" + crlf}
		for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
			wide, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf)
			sources = append(sources, wide)
		}
		for _, source := range sources {
			if got := outcome(source, ""); got != `{"é":[1]}` {
				t.Errorf("%q: got %s", source, got)
			}
		}
	}
}

func TestErrorsSayWhere(t *testing.T) {
	bomb := "a: &a [x, x, x, x, x, x, x, x, x, x, x, x]\nb: &b [*a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a, *a]\nc: [*b, *b, *b, *b, *b, *b, *b, *b, *b, *b]"
	for _, tc := range []struct {
		format       document.Format
		source, want string
	}{
		{document.JSON, "{\r\n \"é\": [1,\r\n ]}", `line 2, column 9: ["é"][1]: not valid JSON: remove this trailing comma`},
		{document.JSON, `{"a": tru}`, "line 1, column 10: a: not valid JSON: invalid character '}' in literal true (expecting 'e')"},
		{document.JSON, "{\"a\": [1\n", "line 1, column 9: a: not valid JSON: it ends before all brackets and quotes are closed"},
		{document.JSON, `{} {}`, "line 1, column 4: not valid JSON: invalid character '{' after top-level value"},
		{document.JSON, "\n<!doctype html>", "line 2, column 1: not valid JSON: it looks like HTML"},
		{document.JSON, "{\"a\": \"caf\xe9\"}", "line 1, column 11: this is not UTF-8; save the document in that encoding"},
		{document.JSON, strings.Repeat("[", 4000), "line 1, column 9: [0][0][0][0][0][0][0][0]: this is nested deeper than the limit of 8 levels"},
		{document.JSON, `"` + strings.Repeat("x", 4095) + `"`, "line 1, column 1: the document is larger than the limit of 4 KiB; split it"},
		{document.YAML, "a: 1\nb: c: d", "line 2, column 5: not valid YAML: mapping values are not allowed in this context"},
		{document.YAML, "a: {{b}}", "line 1, column 5: a: a key must be text; if this is a {{placeholder}}, put the value in quotes"},
		{document.YAML, "a: 1\na: .inf", "line 2, column 1: a: this key is also on line 1; remove one\nline 2, column 4: a: JSON has no such number; put it in quotes"},
		{document.YAML, "a: !!binary aGk=", `line 1, column 4: a: JSON has nothing like the tag "!!binary"; remove it`},
		{document.YAML, "a: !!int x", "line 1, column 4: a: the value does not fit its tag !!int"},
		{document.YAML, "# a\r%TAG !a! long\n---\n[!a!b c]", "line 2, column 1: JSON has no tags; remove this directive"},
		{document.YAML, "a: 'b \u2028 c'", `line 1, column 7: YAML parsers disagree about this invisible line separator; remove it, or write it as an escape such as "\u2028"`},
		{document.YAML, "a:\n\tb: 1", "line 2, column 1: not valid YAML: it does not allow a tab here; indent with spaces"},
		{document.YAML, "<<: 1", "line 1, column 5: << takes an object, or a list of objects"},
		{document.YAML, "&a [*a]", "line 1, column 1: [0][0][0][0][0][0][0][0]: this is nested deeper than the limit of 8 levels"},
		{document.YAML, "&a {<<: *a}", "line 1, column 1: this is nested deeper than the limit of 8 levels"},
		{document.YAML, bomb, "line 3, column 33: c[7]: with its aliases expanded, the document is larger than the limit of 4 KiB"},
	} {
		if got := outcome(tc.source, tc.format); got != tc.want {
			t.Errorf("%.40q:\n got %s\nwant %s", tc.source, got, tc.want)
		}
	}
}

func TestTheLimitsThemselvesAreAllowed(t *testing.T) {
	for _, source := range []string{strings.Repeat("[", 8) + strings.Repeat("]", 8), `"` + strings.Repeat("x", 4094) + `"`} {
		for _, format := range []document.Format{document.JSON, document.YAML} {
			if got := outcome(source, format); got != source {
				t.Errorf("%s: got %.100s", format, got)
			}
		}
	}
}

func TestALongPathLosesItsMiddle(t *testing.T) {
	path := (*document.Path)(nil).Key("first")
	for range 60 {
		path = path.Key(strings.Repeat("é", 1000))
	}
	if got := path.Key("last").String(); len(got) > 520 || !strings.HasPrefix(got, "first[") || !strings.HasSuffix(got, "].last") {
		t.Errorf("got %d bytes: %.100s", len(got), got)
	}
}

func TestEmbeddedPositions(t *testing.T) {
	// Each string holds a ^, whose place in the source is wanted.
	for _, source := range []string{
		"a:\n  s: |  # comment\n    one: 1\n\n    two:  ^\n",
		"s: >-\r\n  folded é\r\n  text ^\r\n",
		"s: plain\n  text ^",
		"s: 'it''s\n\n  ^'",
		"s: \"\\\"a\\\":\\n\\t\\x41\\\n  \\ ^\"",
		`{"s": "\ufeff{\"\u00e9\ud83d\ude00\/\\\": \r\n ^"}`,
	} {
		documents, problems := document.Parse([]byte(source), "", limits)
		if len(problems) > 0 {
			t.Fatal(problems)
		}
		s := documents[0].Get("s")
		if s == nil {
			s = documents[0].Get("a").Get("s")
		}
		problems = document.Problems{{Position: caret(strings.TrimPrefix(s.Text, "\ufeff"))}}
		document.NewSource([]byte(source)).Locate(s, problems)
		if got, want := problems[0].Position, caret(source); got != want {
			t.Errorf("%q: got %v, want %v", source, got, want)
		}
	}
}

func caret(text string) document.Position {
	before, _, _ := strings.Cut(text, "^")
	lines := strings.Split(before, "\n")
	return document.Position{Line: len(lines), Column: len([]rune(lines[len(lines)-1])) + 1}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{`{"a":[1.0,null,"\u00e9"],"a":{}}`, "a: &x [0x1F, ~, 'b']\nc: {<<: {d: *x}}\n---\n- |\n  text\n", "\xff\xfe[\x00]\x00", `[1,]`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, source []byte) {
		for _, format := range []document.Format{document.JSON, document.YAML} {
			documents, problems := document.Parse(source, format, limits)
			for _, p := range problems {
				if p.Line < 1 || p.Column < 1 {
					t.Fatalf("%s: no position in %v", format, p)
				}
			}
			if len(problems.Errors()) > 0 {
				continue
			}
			for _, v := range documents {
				result := v.JSON()
				again, problems := document.Parse([]byte(result), document.JSON, document.Limits{Size: 8 * limits.Size, Depth: limits.Depth})
				if len(problems.Errors()) > 0 || again[0].JSON() != result {
					t.Fatalf("%s: the result %s does not read back: %v", format, result, problems)
				}
				var compact bytes.Buffer
				if format == document.JSON && (json.Compact(&compact, document.Plain(source)) != nil || compact.String() != result) {
					t.Fatalf("got %s, want %s", result, compact.String())
				}
			}
		}
	})
}

func TestManyWarningsHideNoError(t *testing.T) {
	var problems document.Problems
	for range 2 * document.MaxProblems {
		problems.Warn(document.Start, nil, "a warning")
	}
	problems.Fail(document.Start, nil, "an error")
	if len(problems) > document.MaxProblems || len(problems.Errors()) != 1 || !strings.Contains(problems[len(problems)-2].Message, "too many problems") {
		t.Errorf("got %d problems, which end in %v", len(problems), problems[len(problems)-2:])
	}
}
