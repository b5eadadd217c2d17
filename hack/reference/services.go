package main

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/souk-project/souk/internal/core/install"
)

func writeServices(p *page) {
	p.add("# Services' flags, settings and metrics")
	p.add("## Settings\n\nChange a setting with `souk modules set MODULE KEY=VALUE`.")
	for _, name := range install.BuiltIn() {
		p.describeSettings(name)
	}
	p.add("## Metrics\n\nEach service also has controller-runtime's metrics. No metric has a workspace as its label.")
	p.table([]string{"Metric", "Meaning"}, p.metrics())

	apps, _ := filepath.Glob("cmd/*/app")
	var shared [][]string
	for i, app := range apps {
		apps[i] = filepath.Base(filepath.Dir(app))
		if flags := p.ask(apps[i]).flags(); i == 0 {
			shared = flags
		} else {
			shared = common(shared, flags)
		}
	}
	p.add("## Flags of every service\n\nWith the charts, pass a flag in a part's `extraArgs`.")
	p.table(flagHeader, shared)
	for _, name := range apps {
		p.describe("##", shared, name)
	}
}

// setting is a part of a settings' schema.
type setting struct {
	Description string             `json:"description"`
	Default     json.RawMessage    `json:"default"`
	Properties  map[string]setting `json:"properties"`
}

func (s setting) rows(prefix string) (rows [][]string) {
	for _, key := range slices.Sorted(maps.Keys(s.Properties)) {
		if child := s.Properties[key]; len(child.Properties) > 0 {
			rows = append(rows, child.rows(prefix+key+".")...)
		} else {
			rows = append(rows, []string{"`" + prefix + key + "`", "`" + string(child.Default) + "`", asText(child.Description)})
		}
	}
	return rows
}

func (p *page) describeSettings(module string) {
	definition, err := install.BuiltInDefinition(module)
	var schema setting
	if err == nil {
		versions := definition.Spec.Versions
		err = json.Unmarshal(versions[len(versions)-1].Schema.Raw, &schema)
	}
	p.err = cmp.Or(p.err, err)
	p.add("### %s settings", module)
	p.table([]string{"Key", "Default", "Meaning"}, schema.rows(""))
}

var metric = regexp.MustCompile(`Name: "(souk_\w+)", Help: "([^"]+)"`)

// metrics reads the source, as a running service shows only those that have a value.
func (p *page) metrics() (rows [][]string) {
	repository := os.DirFS(".")
	for _, dir := range []string{"controllers", "internal", "virtualworkspaces"} {
		p.err = cmp.Or(p.err, fs.WalkDir(repository, dir, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") {
				return err
			}
			source, err := fs.ReadFile(repository, path)
			for _, match := range metric.FindAllStringSubmatch(string(source), -1) {
				rows = append(rows, []string{"`" + match[1] + "`", asText(match[2])})
			}
			return err
		}))
	}
	slices.SortFunc(rows, slices.Compare)
	return rows
}
