package plugin

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
)

// option checks values. One that is not declared has no type, and takes anything. No error quotes a value, which may be a secret.
type option struct {
	plugins.Option
	regex     *regexp.Regexp
	plainOnly bool
	fallback  any
}

var expected = map[plugins.OptionType]string{
	plugins.OptionString: `a string, such as "text"`,
	plugins.OptionBool:   "a bool: true or false",
	plugins.OptionInt:    "an int, such as 3",
	plugins.OptionList:   "a list, such as [a, b]",
	plugins.OptionMap:    "a map, such as {key: value}",
}

func typeOf(value any) plugins.OptionType {
	switch value.(type) {
	case string:
		return plugins.OptionString
	case bool:
		return plugins.OptionBool
	case int64:
		return plugins.OptionInt
	case []any:
		return plugins.OptionList
	case map[string]any:
		return plugins.OptionMap
	default:
		return ""
	}
}

func (o *option) decode(text *apiextensionsv1.JSON) (value any, err error) {
	if utiljson.Unmarshal(text.Raw, &value) != nil {
		return nil, errors.New("it has a number that is out of range")
	}
	if o.Type != "" && typeOf(value) != o.Type {
		return nil, fmt.Errorf("it must be %s", expected[o.Type])
	}
	return value, o.accept(value, len(text.Raw))
}

func (o *option) acceptNull() error {
	if o.Required {
		return errors.New("this option is required, so it cannot be null; give it either value or valueFrom")
	} else if o.regex != nil {
		return fmt.Errorf("it must match %s, so it cannot be null; give it either value or valueFrom", o.Regex)
	}
	return nil
}

func (o *option) accept(value any, size int) error {
	if o.regex != nil && size > maxMatched {
		return fmt.Errorf("it is longer than the limit of %d KiB for an option that has a regex", maxMatched>>10)
	}
	return o.check(value)
}

// check looks at every key and value within a value.
func (o *option) check(value any) error {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if err := o.checkText(key); err != nil {
				return err
			}
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if err := o.check(value[key]); err != nil {
				return err
			}
		}
		return nil
	case []any:
		for _, item := range value {
			if err := o.check(item); err != nil {
				return err
			}
		}
		return nil
	}
	text := fmt.Sprint(value)
	if o.regex != nil && (value == nil || !o.regex.MatchString(text)) {
		return fmt.Errorf("it must match %s", o.Regex)
	}
	return o.checkText(text)
}

// checkText refuses what would let text out of its place, in a template that does not quote it or that passes it to tpl.
func (o *option) checkText(text string) error {
	breaks := func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp) }
	if o.plainOnly && (strings.Contains(text, "{{") || strings.ContainsFunc(text, breaks)) {
		return errors.New("it must have no line break, other control character or {{, as the definition does not set allowRawText")
	}
	return nil
}

var wholeNumber = regexp.MustCompile(`^(0|-?[1-9]\d*)$`)

func parse(kind plugins.OptionType, text string) (*apiextensionsv1.JSON, error) {
	trimmed := strings.TrimSpace(text)
	if kind == "" {
		kind = guess(text)
	}
	var (
		value any
		err   error
	)
	switch kind {
	case plugins.OptionBool:
		value, err = strconv.ParseBool(trimmed)
	case plugins.OptionInt:
		value, err = strconv.ParseInt(trimmed, 10, 64)
	case plugins.OptionList, plugins.OptionMap:
		var data []byte
		if data, err = yaml.YAMLToJSONStrict([]byte(text)); err == nil {
			err = utiljson.Unmarshal(data, &value)
		}
	default:
		value, kind = text, plugins.OptionString
	}
	if err != nil || typeOf(value) != kind {
		return nil, fmt.Errorf("it must be %s", expected[kind])
	}
	raw, err := json.Marshal(value)
	return &apiextensionsv1.JSON{Raw: raw}, err
}

func guess(text string) plugins.OptionType {
	switch _, tooLarge := strconv.ParseInt(text, 10, 64); {
	case text == "true", text == "false":
		return plugins.OptionBool
	case wholeNumber.MatchString(text) && tooLarge == nil:
		return plugins.OptionInt
	case strings.HasPrefix(text, "["):
		return plugins.OptionList
	case strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "{{"):
		return plugins.OptionMap
	default:
		return plugins.OptionString
	}
}
