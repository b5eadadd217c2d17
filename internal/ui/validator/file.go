// Package validator checks content for its authors: in files, and over HTTP.
// It needs no kcp, and so cannot know which entity types and exports exist.
package validator

import (
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/souk-project/souk/internal/kit/document"
	"github.com/souk-project/souk/internal/ui/luigi"
)

// MaxFileSize is the limit on a file, which may hold many manifests.
const MaxFileSize = 16 << 20

// LimitMemory has the garbage collector keep a process that only validates near the most that it can have in use.
func LimitMemory() { debug.SetMemoryLimit(min(debug.SetMemoryLimit(-1), 96<<20)) }

var formats = map[string]document.Format{".json": document.JSON, ".yaml": document.YAML, ".yml": document.YAML}

// CheckFile checks the documents and ContentConfigurations in a file, and returns
// how many there are. Positions are the file's.
func CheckFile(name string, source []byte) (checked int, problems document.Problems) {
	source = document.Plain(source)
	format := formats[strings.ToLower(filepath.Ext(name))]
	f, roots := &file{source: document.NewSource(source)}, 0
	// A bare document that is alone is checked as its source, whose size is then known.
	var alone *document.Value
	problems, whole := document.Each(source, format, document.Limits{Size: MaxFileSize, Depth: luigi.Limits.Depth}, func(root *document.Value) {
		roots++
		if alone != nil {
			f.bare(alone)
			alone = nil
		}
		switch {
		case isManifest(root):
			f.manifest(root, nil)
			// So only one tree is in memory at a time.
			*root = document.Value{}
			for _, check := range f.pending {
				check()
			}
			f.pending = nil
		case roots == 1:
			alone = root
		default:
			f.bare(root)
		}
	})
	if !whole {
		problems.Sort()
		return 1, problems
	} else if roots == 0 || alone != nil {
		return 1, luigi.Check(source, format, "").Problems
	}
	f.problems.Add(problems...)
	if f.checked == 0 && len(f.problems) == 0 {
		f.problems.Warn(document.Start, nil, "there is no ContentConfiguration here, so nothing was checked")
	}
	f.problems.Sort()
	return f.checked, f.problems
}

// file collects the problems in a file of several documents.
type file struct {
	source *document.Source
	// pending are the checks of the content within the current manifest.
	pending  []func()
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
	f.problems.Add(report.Problems...)
	if len(report.Result) > luigi.Limits.Size {
		f.problems.Fail(root.Position, nil, "the document is larger than the limit of %d KiB; split it", luigi.Limits.Size>>10)
	}
}
