package helm

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"strings"

	"sigs.k8s.io/yaml"
)

type indexEntry struct {
	Version, Digest string
	URLs            []string
}

// findInIndex returns the entry of a chart's exact version. Helm reads an index only from a file, and whole.
func findInIndex(text []byte, name, version string) (indexEntry, error) {
	var index struct{ Entries map[string][]indexEntry }
	version = strings.TrimPrefix(version, "v")
	err := json.Unmarshal(text, &index)
	if _, notJSON := errors.AsType[*json.SyntaxError](err); notJSON {
		err = yaml.Unmarshal(narrowIndex(text, name, version), &index)
	}
	if err != nil {
		return indexEntry{}, err
	}
	for _, entry := range index.Entries[name] {
		if strings.TrimPrefix(entry.Version, "v") == version && len(entry.URLs) > 0 {
			return entry, nil
		}
	}
	return indexEntry{}, errors.New("the repository has no chart of that name and exact version")
}

var anchor = regexp.MustCompile(`[:-] +&\w`)

// narrowIndex drops the items of an index's lists that cannot be the wanted one, as parsing YAML takes some fifty times its size in memory.
// An item that defines an anchor stays, as another may refer to it.
func narrowIndex(text []byte, name, version string) (narrow []byte) {
	var start, end, itemIndent int
	inItem, wanted := false, false
	closeItem := func() {
		if item := text[start:end]; inItem && ((wanted && bytes.Contains(item, []byte(version))) || (bytes.IndexByte(item, '&') >= 0 && anchor.Match(item))) {
			narrow = append(narrow, item...)
		}
		inItem = false
	}
	for line := range bytes.Lines(text) {
		content := bytes.TrimLeft(line, " ")
		indent := len(line) - len(content)
		content = bytes.TrimSpace(content)
		switch {
		case len(content) == 0, content[0] == '#', inItem && indent > itemIndent:
		case bytes.HasPrefix(content, []byte("- ")), string(content) == "-":
			closeItem()
			start, itemIndent, inItem = end, indent, true
		default:
			closeItem()
			narrow, wanted = append(narrow, line...), bytes.Contains(content, []byte(name))
		}
		end += len(line)
	}
	closeItem()
	return narrow
}
