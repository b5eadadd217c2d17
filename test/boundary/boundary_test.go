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
	// coreBinaries have one package each that they cannot do without.
	coreBinaries = map[string]string{
		"cmd/marketplace-controller-manager": "internal/core/catalog", "cmd/marketplace-virtual-workspace": "internal/core/catalog", "cmd/module-controller-manager": "internal/core/module",
	}

	// corePackages is a list of what is allowed, so that a new package is outside the core until it is named here.
	corePackages = []string{
		"apis/marketplace/v1alpha1", "config", "controllers/marketplace",
		"internal/core/access", "internal/core/catalog", "internal/core/feed", "internal/kit/fleet", "internal/kit/kcpapi", "internal/core/paths", "internal/kit/service", "internal/kit/status", "internal/kit/version",
		"apis/modules/v1alpha1", "controllers/modules",
		"internal/kit/document", "internal/kit/helm", "internal/core/install", "internal/core/module", "internal/kit/spelling", "internal/core/moduleclient", "internal/core/viewer", "internal/kit/webhook",
		"apis/lookup/v1alpha1", "internal/core/audience",
		"internal/platformmesh/legacy", "internal/platformmesh/unsplit",
		"virtualworkspaces/marketplace", "virtualworkspaces/server",
	}

	// The label ui.platform-mesh.io/content-for belongs to the core, and names no kind.
	optionalNames = regexp.MustCompile(`(?i)\b(ui|terminal|plugins)\.platform-mesh\.io([^/]|/v\d|$)|contentconfiguration|\bterminals?\b|plugindefinition`)
)

// imports returns the packages of this module that a package is built from, without itself.
func imports(t *testing.T, pkg string) []string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", module+pkg).Output()
	if err != nil {
		t.Fatalf("go list %s: %v", pkg, err)
	}
	var own []string
	for line := range strings.FieldsSeq(string(out)) {
		if name, ok := strings.CutPrefix(line, module); ok && name != pkg {
			own = append(own, name)
		}
	}
	return own
}

func TestCoreBinariesImportOnlyTheCore(t *testing.T) {
	for binary, essential := range coreBinaries {
		packages := imports(t, binary)
		if !slices.Contains(packages, essential) {
			t.Errorf("%s does not use %s: %v", binary, essential, packages)
		}
		for _, pkg := range packages {
			if !slices.Contains(corePackages, pkg) {
				t.Errorf("%s imports %s, which is not part of the core", binary, pkg)
			}
		}
	}
}

func TestAPIsImportNothingElseOfOurs(t *testing.T) {
	for _, pkg := range []string{"apis/lookup/v1alpha1", "apis/marketplace/v1alpha1", "apis/modules/v1alpha1", "apis/plugins/v1alpha1", "apis/terminal/v1alpha1", "apis/ui/v1alpha1"} {
		if own := imports(t, pkg); len(own) > 0 {
			t.Errorf("%s imports %v", pkg, own)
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
