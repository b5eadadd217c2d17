package validator

import (
	"cmp"
	"slices"
	"strings"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/kit/document"
	"github.com/souk-project/souk/internal/ui/luigi"
	"github.com/souk-project/souk/internal/ui/navigation"
)

// manifest checks a ContentConfiguration, or those in a list, and skips other kinds.
func (f *file) manifest(root *document.Value, path *document.Path) {
	kind := root.Get("kind").Str()
	if strings.HasSuffix(kind, "List") {
		for i, item := range root.Get("items").List() {
			f.manifest(item, path.Key("items").Index(i))
		}
	}
	if kind != "ContentConfiguration" {
		return
	}
	f.checked++
	if version := root.Get("apiVersion"); version.Str() != ui.GroupVersion.String() {
		f.problems.Warn(cmp.Or(version, root).Position, path.Key("apiVersion"), "Souk serves this kind as %s", ui.GroupVersion)
	}
	f.labels(root.Get("metadata").Get("labels"), path.Key("metadata").Key("labels"))

	spec, path := root.Get("spec"), path.Key("spec")
	inline, remote := field(spec, "inlineConfiguration"), field(spec, "remoteConfiguration")
	if remote != nil {
		f.remote(remote, path.Key("remoteConfiguration"))
	}
	switch content := inline.Get("content"); {
	case inline == nil && remote == nil:
		f.problems.Fail(cmp.Or(spec, root).Position, path, "set inlineConfiguration or remoteConfiguration")
	case inline != nil && (content == nil || content.Kind != document.String):
		f.problems.Fail(cmp.Or(content, inline).Position, path.Key("inlineConfiguration").Key("content"), "must be the document as a string; start it with |")
	case remote != nil && content.Str() == "":
		f.problems.Warn(remote.Position, path.Key("remoteConfiguration"), "remote content is not fetched; save it to a file, and check that")
	default:
		f.inline(inline, path.Key("inlineConfiguration"), remote.Get("url").Str())
	}
}

// field takes a null for an absent key, as kcp does.
func field(object *document.Value, key string) *document.Value {
	if v := object.Get(key); v != nil && v.Kind != document.Null {
		return v
	}
	return nil
}

func (f *file) format(format document.Format, at *document.Value, path *document.Path) {
	if format != document.JSON && format != document.YAML {
		f.problems.Fail(at.Position, path.Key("contentType"), "must be json or yaml")
	}
}

func (f *file) remote(remote *document.Value, path *document.Path) {
	if remote.Get("url").Str() == "" {
		f.problems.Fail(remote.Position, path.Key("url"), "is required; add it")
	}
	if contentType := field(remote, "contentType"); contentType != nil {
		f.format(document.Format(contentType.Str()), contentType, path)
	}
	if kind := remote.Get("authentication").Get("type"); !slices.Contains([]string{"", "none", "bearer", "basic"}, strings.ToLower(kind.Str())) {
		f.problems.Fail(kind.Position, path.Key("authentication").Key("type"), "must be Bearer, Basic or None")
	}
}

func (f *file) inline(inline *document.Value, path *document.Path, publicURL string) {
	contentType, content := inline.Get("contentType"), inline.Get("content")
	format := document.Format(contentType.Str())
	f.format(format, cmp.Or(contentType, inline), path)
	f.pending = append(f.pending, func() {
		if problems := luigi.Check([]byte(content.Text), format, publicURL).Problems; len(problems) > 0 {
			f.source.Locate(content, problems)
			f.problems.Add(problems...)
		}
	})
}

func (f *file) labels(labels *document.Value, path *document.Path) {
	if labels == nil {
		return
	}
	values := map[string]string{}
	for _, member := range labels.Members {
		values[member.Key.Text] = member.Value.Str()
	}
	for _, reason := range navigation.DefaultEntities.Unserved(values, navigation.Place{}) {
		f.problems.Warn(labels.Position, path, "%s", reason)
	}
}
