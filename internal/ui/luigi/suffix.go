package luigi

import (
	"regexp"
	"slices"
	"strings"

	"github.com/souk-project/souk/internal/kit/document"
)

// originForm finds a URL's scheme and host. net/url would refuse a host with a placeholder.
var originForm = regexp.MustCompile(`^((?i)https?://)(?:[^/?#]*@)?([^/?#@\s]{1,300})(?:[/?#]|$)`)

// rewriteSuffixes replaces each node's urlSuffix with a url on the host of publicURL.
func rewriteSuffixes(problems *document.Problems, root *document.Value, publicURL string) {
	origin := originForm.FindStringSubmatch(publicURL)
	walkNodes(dataOf(root).Get("nodes"), dataPath.Key("nodes"), struct{}{}, func(node *document.Value, path *document.Path, none struct{}) struct{} {
		switch suffix := node.Get("urlSuffix"); {
		case suffix.Str() == "":
		case origin == nil:
			problems.Fail(suffix.Position, path.Key("urlSuffix"), "this needs spec.remoteConfiguration.url to be of the form https://HOST/PATH")
		default:
			node.Members = slices.DeleteFunc(node.Members, func(m document.Member) bool { return m.Key.Text == "url" || m.Key.Text == "urlSuffix" })
			node.Members = append(node.Members, document.Member{
				Key:   &document.Value{Kind: document.String, Text: "url"},
				Value: &document.Value{Kind: document.String, Text: origin[1] + origin[2] + "/" + strings.TrimLeft(suffix.Text, "/")},
			})
		}
		return none
	})
}
