package plugin

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
)

// maxProblems bounds what one error lists.
const maxProblems = 10

// Definition is a definition of either kind whose options are sound.
type Definition struct {
	plugins.PluginDefinitionSpec
	// Central says that it is an admin's: only its options can be set, and only to plain text.
	Central bool

	options map[plugins.OptionName]*option
}

// Compile checks a definition. Its error names each field that is wrong.
func Compile(spec plugins.PluginDefinitionSpec, central bool) (*Definition, error) {
	d := &Definition{PluginDefinitionSpec: spec, Central: central, options: map[plugins.OptionName]*option{}}
	for _, declared := range spec.Options {
		d.options[declared.Name] = &option{Option: declared, plainOnly: central && !declared.AllowRawText}
	}
	var found problems
	if central && spec.HelmChart.SecretRef != nil {
		found.add("spec.helmChart.secretRef: an approved chart is fetched with the controller's own credentials; remove this field")
	}
	budget := maxRegexSize
	for _, declared := range spec.Options {
		o, field := d.options[declared.Name], fmt.Sprintf("spec.options[%s]", declared.Name)
		if outer := enclosing(o.Name, d.options); outer != "" {
			found.add("%s: it lies within the option %s, whose value could set it; drop one of the two", field, outer)
		}
		var err error
		if o.Regex != "" {
			if o.regex, err = compileRegex(o.Regex, &budget); err != nil {
				found.add("%s.regex: %v", field, err)
			}
		}
		if o.Default != nil && o.Type == plugins.OptionSecret {
			found.add("%s.default: a secret can have none, as everyone can read it here", field)
		} else if o.Default != nil {
			if o.fallback, err = o.decode(o.Default); err != nil {
				found.add("%s.default: %v", field, err)
			}
		}
	}
	if err := found.err(); err != nil {
		return nil, err
	}
	return d, nil
}

// Names returns those of the options.
func (d *Definition) Names() []string {
	names := make([]string, len(d.Options))
	for i, o := range d.Options {
		names[i] = string(o.Name)
	}
	return names
}

// TypeOf returns an option's type, which is empty if it is not declared.
func (d *Definition) TypeOf(name plugins.OptionName) plugins.OptionType {
	if o := d.options[name]; o != nil {
		return o.Type
	}
	return ""
}

// Parse turns text, as a user types it, into a value for an option. That of an undeclared option is read as Helm's --set would.
func (d *Definition) Parse(name plugins.OptionName, text string) (*apiextensionsv1.JSON, error) {
	value, err := parse(d.TypeOf(name), text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return value, nil
}

// enclosing returns the one of names within which a name lies, if any.
func enclosing[T any](name plugins.OptionName, names map[plugins.OptionName]T) plugins.OptionName {
	for i, c := range name {
		if c != '.' {
			continue
		}
		if _, exists := names[name[:i]]; exists {
			return name[:i]
		}
	}
	return ""
}

type problems []string

func (p *problems) add(format string, args ...any) { *p = append(*p, fmt.Sprintf(format, args...)) }

func (p problems) err() error {
	if len(p) > maxProblems {
		p = append(slices.Clip(p[:maxProblems]), fmt.Sprintf("and %d more", len(p)-maxProblems))
	} else if len(p) == 0 {
		return nil
	}
	return errors.New(strings.Join(p, "\n"))
}
