package paths_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/kcp-dev/logicalcluster/v3"

	"github.com/souk-project/souk/internal/core/paths"
)

// sample has root:orgs:acme:web, whose clusters are named after their last part.
func sample() *paths.Tree {
	tree := paths.NewTree()
	tree.SetRoots(map[logicalcluster.Name]logicalcluster.Path{"orgs": logicalcluster.NewPath("root:orgs")})
	tree.SetTrusted("orgs", true)
	tree.SetChild("orgs", "acme", "acme")
	tree.SetTrusted("acme", true)
	tree.SetChild("acme", "web", "web")
	return tree
}

func TestAPathCountsOnlyWhileEveryLinkHolds(t *testing.T) {
	for name, tc := range map[string]struct {
		change func(*paths.Tree) []logicalcluster.Name
		want   string
	}{
		"the root is dropped":     {func(t *paths.Tree) []logicalcluster.Name { return t.SetRoots(nil) }, ""},
		"the root unbinds":        {func(t *paths.Tree) []logicalcluster.Name { return t.SetTrusted("orgs", false) }, ""},
		"the parent unbinds":      {func(t *paths.Tree) []logicalcluster.Name { return t.SetTrusted("acme", false) }, ""},
		"the parent is deleted":   {func(t *paths.Tree) []logicalcluster.Name { return t.SetChild("orgs", "acme", "") }, ""},
		"the parent is made anew": {func(t *paths.Tree) []logicalcluster.Name { return t.SetChild("orgs", "acme", "acme2") }, ""},
		"kcp routes to the parent": {func(t *paths.Tree) []logicalcluster.Name {
			return t.SetRouted("acme", logicalcluster.NewPath("root:x"))
		}, "root:x:web"},
	} {
		t.Run(name, func(t *testing.T) {
			tree := sample()
			if path, _ := tree.Path("web"); path.String() != "root:orgs:acme:web" {
				t.Fatalf("before: got %q", path)
			}
			if touched := tc.change(tree); !slices.Contains(touched, "web") {
				t.Errorf("the change reports only %v", touched)
			}
			if path, ok := tree.Path("web"); path.String() != tc.want || ok != (tc.want != "") {
				t.Errorf("after: got %q, %v; want %q", path, ok, tc.want)
			}
		})
	}
}

func TestResolve(t *testing.T) {
	for path, want := range map[string]logicalcluster.Name{
		"root:orgs": "orgs", "root:orgs:acme:web": "web", "web": "web", "acme:web": "web",
		"root:orgs:globex": "", "root:other:acme": "", "root:orgs:acme:web:deep": "", "": "",
	} {
		if got, ok := sample().Resolve(logicalcluster.NewPath(path)); got != want || ok != (want != "") {
			t.Errorf("%q: got %q, %v; want %q", path, got, ok, want)
		}
	}
}

func TestACycleConfirmsNothing(t *testing.T) {
	tree := paths.NewTree()
	for parent, child := range map[logicalcluster.Name]logicalcluster.Name{"a": "b", "b": "a"} {
		tree.SetTrusted(parent, true)
		tree.SetChild(parent, "next", child)
	}
	if path, ok := tree.Path("a"); ok {
		t.Errorf("got %q", path)
	}
}

func TestAdviceNamesTheParentThatMustBind(t *testing.T) {
	for path, want := range map[string]string{
		"root:orgs:acme:web:deep":        "workspace root:orgs:acme:web must bind",
		"root:orgs:acme:web:deep:deeper": "workspace root:orgs:acme:web must bind",
		"root:teams:red":                 "souk install --root root:teams`",
	} {
		if got := sample().Advice(logicalcluster.NewPath(path)); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want it to say %q", path, got, want)
		}
	}
}

func TestIsChildOf(t *testing.T) {
	for _, tc := range []struct {
		cluster   logicalcluster.Name
		parent    string
		is, known bool
	}{
		{"acme", "root:orgs", true, true},
		{"web", "root:orgs", false, true},
		{"orgs", "root:orgs", false, true},
		{"acme", "orgs", false, true},
		{"unconfirmed", "root:orgs", false, true},
		{"unconfirmed", "root:teams", false, false},
		{"unconfirmed", "root:orgs:acme:web", false, false},
	} {
		if is, known := sample().IsChildOf(tc.cluster, logicalcluster.NewPath(tc.parent)); is != tc.is || known != tc.known {
			t.Errorf("%s of %s: got %v, %v", tc.cluster, tc.parent, is, known)
		}
	}
}
