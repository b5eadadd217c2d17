// Package validator checks content for its authors: in files, and over HTTP.
// It needs no kcp, and so cannot know which entity types and exports exist.
package validator

import (
	"path/filepath"
	"strings"

	"github.com/souk-project/souk/internal/kit/document"
	"github.com/souk-project/souk/internal/ui/luigi"
)

// MaxFileSize is the limit on a file, which may hold many manifests.
const MaxFileSize = 16 << 20

var formats = map[string]document.Format{".json": document.JSON, ".yaml": document.YAML, ".yml": document.YAML}

// CheckFile checks the documents and ContentConfigurations in a file, and returns
// how many there are. Positions are the file's.
func CheckFile(name string, source []byte) (checked int, problems document.Problems) {
	source = document.Plain(source)
	format := formats[strings.ToLower(filepath.Ext(name))]
	roots, problems := document.Parse(source, format, document.Limits{Size: MaxFileSize, Depth: luigi.Limits.Depth})
	if len(roots) == 0 || (len(roots) == 1 && !isManifest(roots[0])) {
		return 1, luigi.Check(source, format, "").Problems
	}

	f := &file{source: source, problems: problems}
	for _, root := range roots {
		if isManifest(root) {
			f.manifest(root, nil)
		} else {
			f.bare(root)
		}
	}
	if f.checked == 0 && len(f.problems) == 0 {
		f.problems.Warn(document.Start, nil, "there is no ContentConfiguration here, so nothing was checked")
	}
	f.problems.Sort()
	return f.checked, f.problems
}

// file collects the problems in a file of several documents.
type file struct {
	source   []byte
	checked  int
	problems document.Problems
}

func isManifest(root *document.Value) bool {
	return root.Get("luigiConfigFragment") == nil && (root.Get("apiVersion") != nil || root.Get("kind") != nil)
}

// bare checks one of several documents. Its size is known only as JSON.
func (f *file) bare(root *document.Value) {
	f.checked++
	report := luigi.CheckValue(root, nil, "")
	f.problems = append(f.problems, report.Problems...)
	if len(report.Result) > luigi.Limits.Size {
		f.problems.Fail(root.Position, nil, "the document is larger than the limit of %d KiB; split it", luigi.Limits.Size>>10)
	}
}
