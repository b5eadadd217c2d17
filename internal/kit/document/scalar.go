package document

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
)

// These are the core schema of YAML 1.2. The library's own rules also follow 1.1, and round numbers.
var (
	nullForm     = regexp.MustCompile(`^(|~|null|Null|NULL)$`)
	booleanForm  = regexp.MustCompile(`^(true|True|TRUE|false|False|FALSE)$`)
	radixForm    = regexp.MustCompile(`^0(o[0-7]+|x[0-9a-fA-F]+)$`)
	decimalForm  = regexp.MustCompile(`^([-+]?)([0-9]*)(\.[0-9]*)?([eE][-+]?[0-9]+)?$`)
	infiniteForm = regexp.MustCompile(`^([-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$`)

	taggedKinds = map[string]Kind{"!!null": Null, "!!bool": Boolean, "!!int": Number, "!!float": Number}
)

// maxRadixDigits bounds the work of writing an octal or hexadecimal number as a decimal one.
const maxRadixDigits = 4096

func scalar(node *yaml.Node) (*Value, error) {
	v := &Value{Kind: String, Position: positionOf(node), Text: node.Value}
	tagged := node.Style&yaml.TaggedStyle != 0
	switch {
	case tagged && node.Tag == "!!str", !tagged && node.Style != 0:
		return v, nil
	case tagged && taggedKinds[node.Tag] == "":
		return nil, unknownTag(node)
	case len(v.Text) > maxRadixDigits && radixForm.MatchString(v.Text):
		return nil, fmt.Errorf("this number has more than the limit of %d digits; put it in quotes", maxRadixDigits)
	case infiniteForm.MatchString(v.Text):
		return nil, errors.New("JSON has no such number; put it in quotes")
	}
	v.Kind, v.Text = resolve(v.Text)
	if tagged && v.Kind != taggedKinds[node.Tag] {
		return nil, fmt.Errorf("the value does not fit its tag %s", node.Tag)
	}
	return v, nil
}

// resolve returns the kind of a plain scalar, and its text as Value has it.
func resolve(text string) (Kind, string) {
	switch parts := decimalForm.FindStringSubmatch(text); {
	case nullForm.MatchString(text):
		return Null, "null"
	case booleanForm.MatchString(text):
		return Boolean, strings.ToLower(text)
	case radixForm.MatchString(text):
		number, _ := new(big.Int).SetString(text, 0)
		return Number, number.String()
	case parts != nil && (parts[2] != "" || len(parts[3]) > 1):
		sign, whole, fraction, exponent := parts[1], parts[2], parts[3], parts[4]
		return Number, strings.TrimPrefix(sign, "+") + cmp.Or(strings.TrimLeft(whole, "0"), "0") + strings.TrimSuffix(fraction, ".") + exponent
	default:
		return String, text
	}
}

func unknownTag(node *yaml.Node) error {
	return fmt.Errorf("JSON has nothing like the tag %s; remove it", Quote(node.Tag))
}
