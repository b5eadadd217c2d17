// Package docs_test checks the manual's links and length.
package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const (
	repository = "../.."
	// maxWords is for the README and the pages in docs/, apart from the tutorials and the generated references.
	maxWords = 19_000
)

var (
	code       = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	inlineCode = regexp.MustCompile("`[^`\n]*`")
	link       = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading    = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInSlug  = regexp.MustCompile(`[^\pL\pN _-]`)
)

func pages(t *testing.T, patterns ...string) map[string]string {
	t.Helper()
	texts := map[string]string{}
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(filepath.Join(repository, pattern))
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			texts[path] = string(text)
		}
	}
	return texts
}

// anchors are made from headings as GitHub makes them.
func anchors(text string) (all []string) {
	for _, match := range heading.FindAllStringSubmatch(code.ReplaceAllString(text, ""), -1) {
		all = append(all, strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return all
}

// follow returns the files that a page links to, and the links that lead nowhere. Links to other sites are not tried.
func follow(path string, all map[string]string) (reached, broken []string) {
	for _, match := range link.FindAllStringSubmatch(inlineCode.ReplaceAllString(code.ReplaceAllString(all[path], ""), ""), -1) {
		if strings.HasPrefix(match[1], "https://") {
			continue
		}
		file, anchor, _ := strings.Cut(match[1], "#")
		target := path
		if file != "" {
			target = filepath.Join(filepath.Dir(path), file)
		}
		reached = append(reached, target)
		if _, err := os.Stat(target); err != nil || (anchor != "" && !slices.Contains(anchors(all[target]), anchor)) {
			broken = append(broken, match[1])
		}
	}
	return reached, broken
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	readme := filepath.Join(repository, "README.md")
	sample := map[string]string{readme: "# Why? It's so\n[a](#why-its-so) [b](#other) [c](none.md) [d](go.mod) `[e](code)`"}
	if _, broken := follow(readme, sample); !slices.Equal(broken, []string{"#other", "none.md"}) {
		t.Fatalf("in a sample, the check finds %q", broken)
	}
	all := pages(t, "*.md", "docs/*.md", "docs/*/*.md")
	listed, _ := follow(readme, all)
	for path := range all {
		if _, broken := follow(path, all); len(broken) > 0 {
			t.Errorf("%s has broken links: %q", path, broken)
		}
		if path != readme && !slices.Contains(listed, path) {
			t.Errorf("the README does not link to %s", path)
		}
	}
}

func TestTheManualStaysShort(t *testing.T) {
	words := 0
	for path, text := range pages(t, "README.md", "docs/*.md") {
		if !strings.HasSuffix(path, "-reference.md") {
			words += len(strings.Fields(text))
		}
	}
	if words == 0 || words > maxWords {
		t.Errorf("the manual has %d words, and may have %d", words, maxWords)
	}
}
