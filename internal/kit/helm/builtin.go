package helm

import (
	"fmt"
	"io/fs"
	"path"
	"strings"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/souk-project/souk/config"
	"github.com/souk-project/souk/internal/kit/version"
)

// builtIn is the scheme of the charts that come with this binary, and so are always of its version.
const builtIn = "builtin://"

// IsBuiltIn reports whether it names one of those.
func (s Source) IsBuiltIn() bool { return strings.HasPrefix(s.URI, builtIn) }

const coreChart, sharedHelpers = "charts/souk-core", "templates/_workload.tpl"

// builtInFiles returns nothing for any other source.
func (s Source) builtInFiles() (files []*archive.BufferedFile) {
	if !s.IsBuiltIn() {
		return nil
	}
	dir := path.Join("charts", strings.TrimPrefix(s.URI, builtIn))
	_ = fs.WalkDir(config.Charts, dir, func(name string, _ fs.DirEntry, _ error) error {
		// A folder cannot be read.
		if data, err := config.Charts.ReadFile(name); err == nil {
			files = append(files, &archive.BufferedFile{Name: strings.TrimPrefix(name, dir+"/"), Data: data})
		}
		return nil
	})
	// The other charts link to the core's helpers, and a link is not embedded.
	if len(files) > 0 && dir != coreChart {
		helpers, _ := config.Charts.ReadFile(path.Join(coreChart, sharedHelpers))
		files = append(files, &archive.BufferedFile{Name: sharedHelpers, Data: helpers})
	}
	return files
}

func (s Source) loadBuiltIn() (*chart.Chart, error) {
	loaded, err := loader.LoadFiles(s.builtInFiles())
	if err != nil {
		return nil, fmt.Errorf("%s is not a chart that comes with Souk: %w", s, err)
	}
	loaded.Metadata.AppVersion = version.String()
	return loaded, nil
}

// identity is what decides which chart a source gives.
func (s Source) identity() any {
	if s.IsBuiltIn() {
		return []any{s.builtInFiles(), version.String()}
	}
	return s
}

// OwnValues takes values that are meant for all built-in charts, and drops the keys that only others have.
// A key that none has stays, for the chart's schema to refuse.
func (s Source) OwnValues(shared map[string]any) map[string]any {
	charts, _ := config.Charts.ReadDir("charts")
	own, values := s.valueKeys(), runtime.DeepCopyJSON(shared)
	for _, other := range charts {
		for key := range (Source{URI: builtIn + other.Name()}).valueKeys().Difference(own) {
			delete(values, key)
		}
	}
	return values
}

func (s Source) valueKeys() sets.Set[string] {
	loaded, err := s.loadBuiltIn()
	if err != nil {
		return nil
	}
	return sets.KeySet(loaded.Values)
}
