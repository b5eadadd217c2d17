package luigi

import (
	"maps"
	"slices"
	"strings"

	"github.com/souk-project/souk/internal/kit/document"
	"github.com/souk-project/souk/internal/kit/spelling"
)

const (
	// globalEntity is the type that always exists.
	globalEntity = "global"
	// maxEntityLength keeps nested definitions, each of which repeats its parent's name, small.
	maxEntityLength = 256
	// maxEntities is how many of a document's definitions, and of its uses, are looked at.
	maxEntities = 500
)

// Entities are the entity types of a document.
type Entities struct {
	// Defined is sorted.
	Defined []string
	// uses has the first use of each type that the document does not define.
	uses []use
}

type use struct {
	entityType string
	at         document.Position
	path       *document.Path
}

// Size is about the bytes that they keep in memory.
func (e Entities) Size() (size int) {
	for _, name := range e.Defined {
		size += len(name)
	}
	for _, u := range e.uses {
		size += len(u.entityType) + len(u.path.String())
	}
	return size
}

// MayDefine is false only for a result that defines no entity type. It is cheap.
func MayDefine(result string) bool { return strings.Contains(result, "defineEntity") }

// DefinedBy returns the entity types that a stored result defines.
func DefinedBy(result string) []string {
	if !MayDefine(result) {
		return nil
	}
	documents, _ := document.Parse([]byte(result), document.JSON, document.Limits{Size: maxResultSize, Depth: Limits.Depth})
	if len(documents) == 0 {
		return nil
	}
	return entitiesOf(documents[0]).Defined
}

func entitiesOf(root *document.Value) Entities {
	var uses []use
	used, defined := map[string]bool{globalEntity: true}, map[string]bool{}
	typeOf := func(holder *document.Value, path *document.Path, inherited string) string {
		v := holder.Get("entityType")
		entityType, _, _ := strings.Cut(v.Str(), "::")
		if entityType == "" {
			return inherited
		}
		if !used[entityType] && len(uses) < maxEntities {
			used[entityType] = true
			uses = append(uses, use{strings.Clone(entityType[:min(len(entityType), 2*maxEntityLength)]), v.Position, path.Key("entityType")})
		}
		return entityType
	}

	data := dataOf(root)
	start := typeOf(data.Get("nodeDefaults"), dataPath.Key("nodeDefaults"), globalEntity)
	walkNodes(data.Get("nodes"), dataPath.Key("nodes"), start, func(node *document.Value, path *document.Path, inherited string) string {
		entityType, id := typeOf(node, path, inherited), node.Get("defineEntity").Get("id").Str()
		if id == "" || len(entityType)+len(id) > maxEntityLength {
			return entityType
		}
		if entityType != globalEntity {
			id = entityType + "." + id
		}
		if len(defined) < maxEntities {
			defined[id] = true
		}
		return id
	})
	return Entities{
		Defined: slices.Sorted(maps.Keys(defined)),
		uses:    slices.DeleteFunc(uses, func(u use) bool { return defined[u.entityType] }),
	}
}

// Undefined warns of each type that the document uses, and neither it nor any
// other defines. The others' types are sorted.
func (e Entities) Undefined(others []string) document.Problems {
	var problems document.Problems
	speller := spelling.New()
	for _, u := range e.uses {
		if _, found := slices.BinarySearch(others, u.entityType); found {
			continue
		}
		suggestion := speller.Suggest(u.entityType, e.Defined, others)
		problems.Warn(u.at, u.path, "nothing visible defines the entity type %s, so its nodes are not shown%s", document.Quote(u.entityType), suggestion)
	}
	return problems
}
