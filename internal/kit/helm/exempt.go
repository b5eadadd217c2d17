package helm

import (
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Exemption names fields whose drift is not undone.
type Exemption struct {
	// An empty name stands for every object of the kind.
	Kind, Name string
	// Paths are JSON pointers.
	Paths []string
}

var unescapePointer = strings.NewReplacer("~1", "/", "~0", "~")

// exempt gives wanted the exempted fields as they are in live.
func exempt(wanted, live *unstructured.Unstructured, exemptions []Exemption) {
	for _, e := range exemptions {
		if e.Kind != wanted.GetKind() || (e.Name != "" && e.Name != wanted.GetName()) {
			continue
		}
		for _, pointer := range e.Paths {
			carry(wanted.Object, live.Object, strings.Split(pointer, "/")[1:])
		}
	}
}

// carry returns wanted, with what live has at a path. A field that wanted does not set is not repaired anyway.
func carry(wanted, live any, path []string) any {
	if len(path) == 0 {
		return live
	}
	switch key := unescapePointer.Replace(path[0]); wanted := wanted.(type) {
	case map[string]any:
		fields, _ := live.(map[string]any)
		own, isSet := wanted[key]
		if !isSet {
			break
		}
		wanted[key] = carry(own, fields[key], path[1:])
		if wanted[key] == nil {
			delete(wanted, key)
		}
	case []any:
		items, _ := live.([]any)
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < min(len(wanted), len(items)) {
			wanted[i] = carry(wanted[i], items[i], path[1:])
		}
	}
	return wanted
}
