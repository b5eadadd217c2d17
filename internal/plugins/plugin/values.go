package plugin

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	"github.com/souk-project/souk/internal/kit/document"
	"github.com/souk-project/souk/internal/kit/spelling"
)

// Values are an instance's, and fit its definition. Those in Secrets are not read yet.
type Values struct {
	// Secrets have their namespaces set.
	Secrets []SecretValue

	plain map[plugins.OptionName]any
}

// SecretValue is an option whose value is in a Secret.
type SecretValue struct {
	plugins.SecretKeyReference
	option *option
}

// Field is the path of the reference in its object.
func (s SecretValue) Field() string { return fieldOf(s.option.Name) + ".valueFrom.secret" }

func fieldOf(name plugins.OptionName) string { return fmt.Sprintf("spec.optionValues[%s]", name) }

// Resolve checks an instance's values, and adds the defaults. The namespace is the instance's, if it has one.
func (d *Definition) Resolve(given []plugins.OptionValue, namespace string) (*Values, error) {
	var found problems
	v, names := &Values{plain: map[plugins.OptionName]any{}}, map[plugins.OptionName]bool{}
	for _, value := range given {
		names[value.Name] = true
		if err := d.add(v, value, namespace); err != nil {
			found.add("%s: %v", fieldOf(value.Name), err)
		}
	}
	for _, declared := range d.Options {
		switch o := d.options[declared.Name]; {
		case names[o.Name]:
		case o.fallback != nil:
			v.plain[o.Name] = o.fallback
		case o.Required:
			found.add("%s: this option is required; give it a value of type %s", fieldOf(o.Name), o.Type)
		}
		names[declared.Name] = true
	}
	// Among an admin's options none encloses another, and any other name is refused anyway.
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if outer := enclosing(name, names); outer != "" && !d.Central {
			found.add("%s: it lies within %s, and no option's value can set another; use only one of the two names", fieldOf(name), outer)
		}
	}
	if err := found.err(); err != nil {
		return nil, err
	}
	return v, nil
}

func (d *Definition) add(v *Values, given plugins.OptionValue, namespace string) (err error) {
	o := d.options[given.Name]
	if o == nil && d.Central {
		advice := spelling.Suggest(string(given.Name), d.Names())
		return fmt.Errorf("the definition has no such option%s", cmp.Or(advice, "; it has "+cmp.Or(strings.Join(d.Names(), ", "), "none")))
	} else if o == nil {
		o = &option{Option: plugins.Option{Name: given.Name}}
	}
	switch {
	case given.Value != nil && given.ValueFrom != nil:
		return errors.New("give it either value or valueFrom")
	case given.Value == nil && given.ValueFrom == nil:
		// A merge patch, as kubectl sends it, drops the key of a null.
		v.plain[o.Name] = nil
		return o.acceptNull()
	case given.Value != nil && o.Type == plugins.OptionSecret:
		return errors.New("this option is a secret; put it into a Secret, and name that in valueFrom.secret")
	case given.Value != nil:
		v.plain[o.Name], err = o.decode(given.Value)
		return err
	case o.Type != "" && o.Type != plugins.OptionSecret && o.Type != plugins.OptionString:
		return fmt.Errorf("valueFrom gives only text; set value to %s", expected[o.Type])
	}
	reference := given.ValueFrom.Secret
	reference.Namespace = cmp.Or(reference.Namespace, namespace, corev1.NamespaceDefault)
	if namespace != "" && reference.Namespace != namespace {
		return fmt.Errorf("valueFrom.secret.namespace can only be this object's own, %s; copy the Secret there", namespace)
	}
	v.Secrets = append(v.Secrets, SecretValue{reference, o})
	return nil
}

// Text checks what the Secret holds, and returns the option's value.
func (s SecretValue) Text(data []byte) (string, error) {
	if !utf8.Valid(data) {
		return "", fmt.Errorf("%s: it must be text in UTF-8; encode other data as base64", s.Field())
	}
	text := Trim(string(data))
	if err := s.option.accept(text, len(text)); err != nil {
		return "", fmt.Errorf("%s: %w", s.Field(), err)
	}
	return text, nil
}

// Trim takes from a file's text what editors add: a byte order mark, and the blank lines after a single line. Spaces within that line may be meant.
func Trim(text string) string {
	text = string(document.Plain([]byte(text)))
	if line, rest, _ := strings.Cut(text, "\n"); strings.TrimSpace(rest) == "" {
		return strings.TrimSuffix(line, "\r")
	}
	return text
}

// Tree returns the values as Helm takes them, given the text of each of Secrets. A value is
// put under its own name as data, and never parsed, so nothing in it can reach another.
func (v *Values) Tree(secrets []string) map[string]any {
	all := maps.Clone(v.plain)
	for i, secret := range v.Secrets {
		all[secret.option.Name] = secrets[i]
	}
	tree := map[string]any{}
	for name, value := range all {
		keys, parent := strings.Split(string(name), "."), tree
		for _, key := range keys[:len(keys)-1] {
			if parent[key] == nil {
				parent[key] = map[string]any{}
			}
			parent = parent[key].(map[string]any)
		}
		parent[keys[len(keys)-1]] = runtime.DeepCopyJSONValue(value)
	}
	return tree
}
