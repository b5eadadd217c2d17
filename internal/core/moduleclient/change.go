package moduleclient

import (
	"errors"
	"fmt"
	"strings"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/core/module"
)

// Change edits a spec. That is in the latest version, unless it has faults that keep it from being migrated.
type Change func(*module.Definition, *modules.ModuleSettingsSpec) error

// Switch sets spec.enabled; nil leaves it to the definition.
func Switch(enabled *bool) Change {
	return func(_ *module.Definition, spec *modules.ModuleSettingsSpec) error {
		spec.Enabled = enabled
		return nil
	}
}

// Set removes keys, and then sets pairs of the form KEY=VALUE.
func Set(pairs, unset []string) Change {
	return func(d *module.Definition, spec *modules.ModuleSettingsSpec) error {
		var errs []error
		values := module.Decode(spec.Settings)
		for _, key := range unset {
			// A key that is stored can be removed, even if it is unknown.
			if _, err := d.Lookup(key); module.Get(values, key) == nil && !errors.Is(err, module.ErrGroup) {
				errs = append(errs, err)
			}
			values = module.With(values, key, nil)
		}
		if version := module.VersionOf(*spec); len(pairs) > 0 && version != d.Latest() {
			return fmt.Errorf("the stored settings are in version %d, and cannot be migrated to %d; correct them with --unset, or with kubectl edit", version, d.Latest())
		}
		for _, pair := range pairs {
			key, text, found := strings.Cut(pair, "=")
			if setting, err := d.Lookup(key); !found {
				errs = append(errs, fmt.Errorf("%q is not of the form KEY=VALUE", pair))
			} else if err != nil {
				errs = append(errs, err)
			} else {
				values = module.With(values, key, setting.Parse(text))
			}
		}
		spec.Settings = module.Encode(values)
		return errors.Join(errs...)
	}
}
