// Package boundary_test holds the rule that optional modules depend on the core, and never the reverse.
package boundary_test

import (
	"io/fs"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/souk-project/souk/config"
)

const module = "github.com/souk-project/souk/"

var (
	// mayImport says what the packages below a prefix may import, besides each other, config and the core's APIs. The longest prefix counts.
	mayImport = map[string][]string{
		"internal/kit/":          nil,
		"internal/core/":         {"internal/kit/"},
		"internal/platformmesh/": core,
		"internal/ui/":           append(core, "apis/ui/"),
		"internal/terminal/":     append(core, "apis/terminal/"),
		"internal/plugins/":      append(core, "apis/plugins/"),
		"internal/lookup/":       core,
		"internal/portal/":       append(core, "apis/terminal/", "internal/terminal/protocol/"),

		"controllers/marketplace/":   core,
		"controllers/modules/":       core,
		"controllers/lookup/":        append(core, "internal/lookup/"),
		"controllers/contentconfig/": append(core, "apis/ui/", "internal/ui/", "internal/platformmesh/"),
		"controllers/terminal/":      append(core, "apis/terminal/", "internal/terminal/protocol/", "internal/platformmesh/"),
		"controllers/plugins/":       append(core, "apis/plugins/", "apis/ui/", "internal/plugins/"),

		"virtualworkspaces/server/":        {"internal/kit/"},
		"virtualworkspaces/marketplace/":   append(core, "virtualworkspaces/server/"),
		"virtualworkspaces/contentconfig/": append(core, "apis/ui/", "internal/ui/", "virtualworkspaces/"),

		"cmd/marketplace-controller-manager/": append(core, "controllers/marketplace/", "internal/platformmesh/"),
		"cmd/marketplace-virtual-workspace/":  append(core, "virtualworkspaces/marketplace/", "virtualworkspaces/server/", "internal/platformmesh/"),
		"cmd/module-controller-manager/":      append(core, "controllers/modules/"),

		"cmd/": anything, "hack/": anything, "internal/cli/": anything, "internal/localstack/": anything, "test/": anything,
		"apis/": nil, "config/": nil, "tools/": nil, "web/": nil,
	}
	core     = []string{"internal/kit/", "internal/core/"}
	anything = []string{""}
	always   = []string{"config/", "apis/lookup/", "apis/marketplace/", "apis/modules/"}

	// The label ui.platform-mesh.io/content-for belongs to the core, and names no kind.
	optionalNames = regexp.MustCompile(`(?i)\b(ui|terminal|plugins)\.platform-mesh\.io([^/]|/v\d|$)|contentconfiguration|\bterminals?\b|plugindefinition`)
)

// imports returns, for each package of this module, the others that it is built from. Each name ends in a slash.
func imports(t *testing.T) map[string][]string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "go", "list", "-f={{.ImportPath}} {{join .Deps ` `}}", module+"...").Output()
	if err != nil {
		t.Fatalf("go list: %v", err)
	}
	all := map[string][]string{}
	for line := range strings.Lines(string(out)) {
		var own []string
		for path := range strings.FieldsSeq(line) {
			if name, ok := strings.CutPrefix(path, module); ok {
				own = append(own, name+"/")
			}
		}
		all[own[0]] = own[1:]
	}
	return all
}

// violations returns the imports that a package may not have.
func violations(pkg string, imported []string) []string {
	owner := ""
	for prefix := range mayImport {
		if strings.HasPrefix(pkg, prefix) && len(prefix) > len(owner) {
			owner = prefix
		}
	}
	switch owner {
	case "":
		return []string{"anything, as its folder has no rule"}
	case "apis/":
		return imported
	}
	return slices.DeleteFunc(slices.Clone(imported), func(name string) bool {
		return slices.ContainsFunc(slices.Concat(mayImport[owner], always, []string{owner}), func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	})
}

func TestImportsFollowTheModules(t *testing.T) {
	for pkg, imported := range map[string]string{
		"cmd/module-controller-manager/": "apis/ui/v1alpha1/", "internal/kit/fleet/": "internal/core/catalog/", "apis/ui/v1alpha1/": "config/", "internal/new/": "config/",
	} {
		if len(violations(pkg, []string{imported})) == 0 {
			t.Fatalf("the check would let %s import %s", pkg, imported)
		}
	}
	all := imports(t)
	if !slices.Contains(all["cmd/marketplace-virtual-workspace/"], "internal/core/catalog/") {
		t.Fatalf("go list gave %v", all)
	}
	for pkg, imported := range all {
		if bad := violations(pkg, imported); len(bad) > 0 {
			t.Errorf("%s must not import %v", pkg, bad)
		}
	}
}

func TestCoreManifestsNameNoOptionalKind(t *testing.T) {
	for _, sample := range []string{"group: ui.platform-mesh.io", "apiVersion: plugins.platform-mesh.io/v1alpha1", "resources: [terminals]"} {
		if !optionalNames.MatchString(sample) {
			t.Fatalf("the check would miss %q", sample)
		}
	}
	err := fs.WalkDir(config.Files, "kcp/core", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := config.Files.ReadFile(path)
		if name := optionalNames.Find(data); name != nil {
			t.Errorf("%s names %s", path, name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
