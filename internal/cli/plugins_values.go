package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
	"github.com/souk-project/souk/internal/kit/document"
	"github.com/souk-project/souk/internal/kit/manifest"
	"github.com/souk-project/souk/internal/plugins/plugin"
	"github.com/souk-project/souk/internal/plugins/pluginclient"
)

const maxValueFile = 512 << 10

// valueFlags set a plugin's options. Each takes one option, so that no comma in a value can start another.
type valueFlags struct {
	texts, files, secrets, unset []string
}

func addValueFlags(cmd *cobra.Command) *valueFlags {
	v := &valueFlags{}
	cmd.Flags().StringArrayVar(&v.texts, "set", nil, "OPTION=VALUE, with a list or a map in YAML, or null to remove a default. Repeat it for each option.")
	cmd.Flags().StringArrayVar(&v.files, "set-file", nil, "OPTION=FILE, whose text is the value, of up to 512 KiB. - is standard input.")
	cmd.Flags().StringArrayVar(&v.secrets, "set-secret", nil, "OPTION=SECRET/KEY, for a Secret that has the label "+plugins.CredentialsLabel+"=true.")
	cmd.Flags().StringArrayVar(&v.unset, "unset", nil, "Option to reset to its default.")
	return v
}

// into quotes no value in an error, as it may be a secret.
func (v *valueFlags) into(r *pluginclient.Request, stdin io.Reader) error {
	r.Set, r.FromSecrets = map[plugins.OptionName]string{}, map[plugins.OptionName]plugins.SecretKeyReference{}
	seen := map[string]bool{}
	for _, flag := range []struct {
		name, form string
		pairs      []string
		take       func(plugins.OptionName, string) error
	}{
		{"--set", "OPTION=VALUE", v.texts, func(name plugins.OptionName, text string) error {
			if strings.EqualFold(text, "null") {
				r.Null = append(r.Null, name)
			} else {
				r.Set[name] = text
			}
			return nil
		}},
		{"--set-file", "OPTION=FILE", v.files, func(name plugins.OptionName, path string) (err error) {
			r.Set[name], err = readValue(stdin, path)
			return err
		}},
		{"--set-secret", "OPTION=SECRET/KEY", v.secrets, func(name plugins.OptionName, text string) error {
			secret, key, _ := strings.Cut(text, "/")
			r.FromSecrets[name] = (plugins.SecretKeyReference{Name: secret, Key: key})
			if secret == "" || key == "" {
				return errors.New("write it as OPTION=SECRET/KEY")
			}
			return nil
		}},
	} {
		for _, pair := range flag.pairs {
			name, rest, isPair := strings.Cut(pair, "=")
			if !isPair || name == "" {
				return fmt.Errorf("%s: write it as %s", flag.name, flag.form)
			} else if seen[name] {
				return fmt.Errorf("%s: the option %s is given twice", flag.name, name)
			}
			seen[name] = true
			if err := flag.take(plugins.OptionName(name), rest); err != nil {
				return fmt.Errorf("%s %s: %w", flag.name, name, err)
			}
		}
	}
	for _, name := range v.unset {
		r.Unset = append(r.Unset, plugins.OptionName(name))
		if seen[name] {
			return fmt.Errorf("--unset: the option %s is also set", name)
		}
	}
	return nil
}

func readValue(stdin io.Reader, path string) (string, error) {
	content, err := manifest.ReadFile(stdin, path, maxValueFile)
	if err != nil {
		return "", err
	} else if len(content) > maxValueFile {
		return "", fmt.Errorf("%s is larger than the limit of %d KiB", path, maxValueFile>>10)
	}
	text := document.Plain(content)
	if !utf8.Valid(text) {
		return "", fmt.Errorf("%s is not text; save it as UTF-8, or encode it as base64", path)
	}
	return plugin.Trim(string(text)), nil
}
