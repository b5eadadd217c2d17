// Package luigi checks the content of a ContentConfiguration: a fragment of a
// Luigi portal's navigation. It does no I/O.
//
// The JSON Schema library compiles the schema, but a walk of our own enforces it. Authors need each problem's line and column, and
// a warning for each unknown key that the schema allows, and the library's validator gives neither.
package luigi

import (
	"slices"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/kit/document"
)

// Limits hold for every document.
var Limits = document.Limits{Size: ui.MaxContentSize, Depth: ui.MaxContentDepth}

// maxResultSize leaves room for what JSON and the rewrite of urlSuffix add to a document.
const maxResultSize = 2 * ui.MaxContentSize

// Report is what is known of a document.
type Report struct {
	// Result is the document as compact JSON. It is empty if there are errors.
	Result string
	// Problems are in the order of their positions.
	Problems document.Problems
	Entities Entities
}

// Check reads and checks a document. If publicURL is not empty, each node's
// urlSuffix is rewritten to a url on its host.
func Check(source []byte, format document.Format, publicURL string) Report {
	var documents []*document.Value
	problems, whole := document.Each(document.Plain(source), format, Limits, func(root *document.Value) {
		if len(documents) < 2 {
			documents = append(documents, root)
		}
	})
	if whole && len(documents) > 1 {
		problems.Fail(documents[1].Position, nil, "a second YAML document starts here; content is one document")
	}
	if whole && len(documents) > 0 {
		return CheckValue(documents[0], problems, publicURL)
	}
	if len(problems.Errors()) == 0 {
		problems.Fail(document.Start, nil, "the document is empty; it needs name and luigiConfigFragment")
	}
	problems.Sort()
	return Report{Problems: problems}
}

// CheckValue is Check for a document that was parsed with the given problems. It may change root.
func CheckValue(root *document.Value, problems document.Problems, publicURL string) Report {
	r := Report{Problems: problems}
	conform(&r.Problems, root, nil, schema())
	checkTexts(&r.Problems, root)
	r.Entities = entitiesOf(root)
	if publicURL != "" {
		rewriteSuffixes(&r.Problems, root, publicURL)
	}
	if len(r.Problems.Errors()) == 0 {
		if root.TextSize() <= maxResultSize {
			r.Result = root.JSON()
		}
		if r.Result == "" || len(r.Result) > maxResultSize {
			r.Problems.Fail(root.Position, nil, "as JSON with its URLs written out, the document is larger than the limit of %d KiB; split it", maxResultSize>>10)
			r.Result = ""
		}
	}
	r.Problems.Sort()
	return r
}

var dataPath = (*document.Path)(nil).Key("luigiConfigFragment").Key("data")

func dataOf(root *document.Value) *document.Value { return root.Get("luigiConfigFragment").Get("data") }

// walkNodes visits each node before its children, which get what the visit returns.
func walkNodes[T any](nodes *document.Value, path *document.Path, inherited T, visit func(node *document.Value, path *document.Path, inherited T) T) {
	for i, node := range nodes.List() {
		at := path.Index(i)
		walkNodes(node.Get("children"), at.Key("children"), visit(node, at, inherited), visit)
	}
}

func checkTexts(problems *document.Problems, root *document.Value) {
	texts := dataOf(root).Get("texts")
	isDefault := func(text *document.Value) bool { return text.Get("locale").Str() == "" }
	if texts != nil && texts.Kind == document.Array && !slices.ContainsFunc(texts.Items, isDefault) {
		problems.Warn(texts.Position, dataPath.Key("texts"), `there is no default locale, without which the portal can fail; add an item with locale ""`)
	}
}
