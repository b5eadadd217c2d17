package migrate_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/souk-project/souk/internal/cli/migrate"
	"github.com/souk-project/souk/internal/core/install"
	"github.com/souk-project/souk/internal/kit/manifest"
)

func TestFiles(t *testing.T) {
	const (
		metadata = "# Ours.\nkind:   ProviderMetadata\napiVersion: 'ui.platform-mesh.io/v1alpha1'  # old\n\nspec:\n    description: >\n        See ui.platform-mesh.io/v1alpha1\n"
		export   = "apiVersion: apis.kcp.io/v1alpha2\nkind: APIExport\nmetadata:\n  name: api\n  labels: {ui.platform-mesh.io/content-for: team} # listed\n"
		offering = "apiVersion: marketplace.platform-mesh.io/v1alpha1\nkind: Offering\nmetadata:\n  name: api\nspec:\n  apiExportName: api\n  providerMetadataName: team\n"
		content  = "apiVersion: ui.platform-mesh.io/v1alpha1\nkind: ContentConfiguration\nmetadata: {name: a, labels: {ui.platform-mesh.io/content-for: api}}\n"
		asJSON   = "{\n\t\"kind\": \"ProviderMetadata\", \"ü\": 1, \"apiVersion\": \"ui.platform-mesh.io/v1alpha1\"\n}"
	)
	moved := func(text string) string {
		return strings.Replace(text, "ui.platform-mesh.io/v1", "marketplace.platform-mesh.io/v1", 1)
	}
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	list := "kind: List\nitems:\n- {kind: ProviderMetadata, apiVersion: ui.platform-mesh.io/v1alpha1}\n"
	for name, c := range map[string]struct{ in, other, out, fails string }{
		"only the group changes":          {in: metadata, out: moved(metadata)},
		"JSON keeps its order":            {in: asJSON, out: moved(asJSON)},
		"a List":                          {in: list, out: moved(list)},
		"an Offering follows":             {in: export + "---\n" + content, out: export + "---\n" + offering + "---\n" + content},
		"a BOM and CRLF":                  {in: "\ufeff" + crlf(metadata+"---\n"+export), out: "\ufeff" + crlf(moved(metadata)+"---\n"+export+"---\n"+offering)},
		"no last line end":                {in: strings.TrimSpace(export), out: export + "---\n" + offering},
		"an Offering in any file":         {in: export, other: strings.Replace(offering, "name: api", "name: mine", 1), out: export},
		"an export without a label":       {in: strings.Replace(export, "content-for", "other", 1), out: strings.Replace(export, "content-for", "other", 1)},
		"a label that names nothing":      {in: strings.Replace(export, "team", "'The Team'", 1), fails: "ui.platform-mesh.io/content-for must be a string that names"},
		"an export without a name":        {in: strings.Replace(export, "name:", "generateName:", 1), fails: "metadata.name"},
		"a name that is taken":            {in: export, other: strings.Replace(offering, "Name: api", "Name: other", 1), fails: "under another name"},
		"old Mac line ends":               {in: strings.ReplaceAll(metadata+"---\n"+export, "\n", "\r"), fails: "LF or CRLF"},
		"a document on its marker's line": {in: metadata + "--- {kind: Other}\n", fails: "a line of its own"},
		"an open block of text":           {in: export + "  annotations:\n    a: |\n      text", fails: "has no line end"},
		"a broken other file":             {in: metadata, other: "a: [", fails: "other.yaml"},
	} {
		t.Run(name, func(t *testing.T) {
			files := manifest.Files{{Name: "in.yaml", Content: []byte(c.in)}, {Name: "other.yaml", Content: []byte(c.other)}}
			// The second round must change nothing.
			for round := range 2 {
				var err error
				files, err = migrate.Files(files, func(string) {})
				if c.fails != "" {
					if err == nil || !strings.Contains(err.Error(), c.fails) {
						t.Fatalf("got the error %v", err)
					}
					return
				}
				if err != nil || string(files[0].Content) != c.out {
					t.Fatalf("round %d gave the error %v, and %q", round, err, files)
				}
			}
		})
	}
}

func TestSeveralFilesPrintAsOneStream(t *testing.T) {
	const export = `{"apiVersion": "apis.kcp.io/v1alpha1", "kind": "APIExport", "metadata": {"name": "api", "labels": {"ui.platform-mesh.io/content-for": "team"}}}`
	files, err := migrate.Files(manifest.Files{{Content: []byte("kind: Other")}, {Content: []byte(export)}}, func(string) {})
	var out bytes.Buffer
	if err := errors.Join(err, files.Print(&out)); err != nil {
		t.Fatal(err)
	}
	if objects, err := install.Decode(out.Bytes()); err != nil || len(objects) != 3 || objects[2].GetKind() != "Offering" {
		t.Errorf("got %v from %s", err, &out)
	}
}
