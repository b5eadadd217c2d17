package boundary_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/spf13/pflag"

	"github.com/souk-project/souk/controllers/contentconfig"
	"github.com/souk-project/souk/controllers/plugins"
	"github.com/souk-project/souk/controllers/terminal"
	"github.com/souk-project/souk/internal/core/install"
	rules "github.com/souk-project/souk/internal/core/module"
	"github.com/souk-project/souk/internal/lookup"
	"github.com/souk-project/souk/internal/portal"
)

// A default is stated twice: by the definition, for people, and by the binary, which runs without the ConfigMap.
func TestDefinitionsAgreeWithTheirBinaries(t *testing.T) {
	binaries := map[string]func(*pflag.FlagSet) map[string]string{
		"lookup": new(lookup.Settings).AddFlags, "plugins": new(plugins.Settings).AddFlags, "portal": new(portal.Settings).AddFlags, "terminal": new(terminal.Settings).AddFlags, "ui": new(contentconfig.Settings).AddFlags,
	}
	if names := slices.Sorted(maps.Keys(binaries)); !slices.Equal(names, install.BuiltIn()) {
		t.Fatalf("the modules are %v, and this test knows %v", install.BuiltIn(), names)
	}
	for name, addFlags := range binaries {
		source, err := install.BuiltInDefinition(name)
		if err != nil {
			t.Fatal(err)
		}
		d, errs := rules.Compile(t.Context(), source)
		if len(errs) > 0 {
			t.Fatal(errs)
		}
		flags := pflag.NewFlagSet(name, pflag.ContinueOnError)
		keys := addFlags(flags)
		if len(keys) != len(d.Settings()) || source.Spec.EnabledByDefault {
			t.Errorf("%s is on by default, or has %d settings for %v", name, len(d.Settings()), keys)
		}
		for _, setting := range d.Settings() {
			flag := flags.Lookup(keys[setting.Key])
			items, isList := setting.Default.([]any)
			switch {
			case flag == nil:
				t.Errorf("%s: no binary reads %s", name, setting.Key)
			case setting.Default == true || len(items) > 0:
				t.Errorf("%s: %s allows something by default", name, setting.Key)
			case isList && flag.DefValue == "":
			case flag.Value.Set(rules.Text(setting.Default)) != nil || flag.Value.String() != flag.DefValue:
				t.Errorf("%s: %s defaults to %v, and --%s to %s", name, setting.Key, setting.Default, flag.Name, flag.DefValue)
			}
		}
	}
}
