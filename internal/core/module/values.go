package module

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// MaxSettingsSize bounds settings as JSON, also after each migration.
const MaxSettingsSize = 64 << 10

var errTooLarge = fmt.Errorf("the settings are larger than the limit of %d KiB", MaxSettingsSize>>10)

// Values are settings as decoded JSON, with whole numbers as int64.
type Values = map[string]any

// Decode reads a spec's settings, and drops null members.
func Decode(settings map[string]apiextensionsv1.JSON) Values {
	values := Values{}
	for key, member := range settings {
		var value any
		// It was cut out of valid JSON. Of that, only a number too large for a float fails, and is left for the schema to refuse.
		if len(member.Raw) > 0 && utiljson.Unmarshal(member.Raw, &value) != nil {
			value = string(member.Raw)
		}
		values[key] = value
	}
	return withoutNulls(values)
}

// Encode is the reverse of Decode. It returns nil for no values.
func Encode(values Values) map[string]apiextensionsv1.JSON {
	if len(values) == 0 {
		return nil
	}
	settings := map[string]apiextensionsv1.JSON{}
	for key, value := range values {
		settings[key] = apiextensionsv1.JSON{Raw: []byte(toJSON(value))}
	}
	return settings
}

func withoutNulls(values Values) Values {
	kept := Values{}
	for key, value := range values {
		if nested, ok := value.(Values); ok {
			kept[key] = withoutNulls(nested)
		} else if value != nil {
			kept[key] = value
		}
	}
	return kept
}

// Text is a value as the ConfigMap has it: a string as it is, and anything else as JSON.
func Text(value any) string {
	if text, ok := value.(string); ok {
		return text
	}
	return toJSON(value)
}

func toJSON(value any) string {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	// All values here came from JSON, or were checked to fit it.
	_ = encoder.Encode(value)
	return strings.TrimSuffix(out.String(), "\n")
}

// Get returns the value at a dotted key, or nil.
func Get(values Values, key string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(values, strings.Split(key, ".")...)
	return value
}

// With returns a copy that has a value at a dotted key. For nil, it
// lacks that key, and the objects around it that would be left empty.
func With(values Values, key string, value any) Values {
	first, rest, nested := strings.Cut(key, ".")
	if nested {
		child, isObject := values[first].(Values)
		if !isObject && value == nil {
			return values
		}
		child = With(child, rest, value)
		if len(child) > 0 {
			value = child
		}
	}
	next := Values{}
	maps.Copy(next, values)
	next[first] = value
	if value == nil {
		delete(next, first)
	}
	return next
}
