package server

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
)

const (
	nameField      = "metadata.name"
	namespaceField = "metadata.namespace"
)

// Body is an object's members after metadata: "spec":{…},"status":{…}
type Body struct {
	// Pieces returns its JSON in parts, which many objects can share. It is not called for a table, or for metadata.
	Pieces func() [][]byte
	Size   int
	// Sum differs for different bodies.
	Sum [sha256.Size]byte
}

// NewBody takes ownership of data.
func NewBody(data []byte) Body {
	pieces := [][]byte{data}
	return Body{func() [][]byte { return pieces }, len(data), sha256.Sum256(data)}
}

// Content is what an object is made of.
type Content struct {
	// Meta needs a name. Its resourceVersion is replaced by the server's.
	Meta metav1.ObjectMeta
	Body Body
	// Cells are the values of the schema's printer columns. The last column
	// must be the age, and has no cell here.
	Cells []any
	// Fields hold a value for each of Config.Fields.
	Fields fields.Set
}

// Cell is null for an absent field, as in kcp's own tables.
func Cell(text string) any {
	if text == "" {
		return nil
	}
	return text
}

// Object is one version of an object, ready to be written. Many workspaces may
// share it.
type Object struct {
	name    string
	created time.Time
	labels  labels.Set
	fields  fields.Set
	// meta lacks its opening brace, so that resourceVersion can go first.
	meta []byte
	body func() [][]byte
	// cells lacks its closing bracket, so that the age can go last.
	cells []byte
	// size is that of meta and the body.
	size   int
	digest uint64
	// born is its version in each workspace that had it from the start. So lists in many workspaces have the same bytes for it.
	born version
}

// NewObject encodes an object.
func NewObject(c Content) (*Object, error) {
	c.Meta.ResourceVersion = ""
	meta, err := json.Marshal(c.Meta)
	if err != nil {
		return nil, err
	}
	cells, err := json.Marshal(append([]any{c.Meta.Name}, c.Cells...))
	if err != nil {
		return nil, err
	}
	o := &Object{
		name:    c.Meta.Name,
		created: c.Meta.CreationTimestamp.Time,
		labels:  c.Meta.Labels,
		fields:  c.Fields,
		meta:    meta[1:],
		body:    c.Body.Pieces,
		cells:   cells[:len(cells)-1],
		size:    len(meta) - 1 + c.Body.Size,
	}
	sum := sha256.Sum256(append(c.Body.Sum[:], meta...))
	o.digest = binary.BigEndian.Uint64(sum[:])
	o.born = nextVersion(0, o.digest, time.Now())
	return o, nil
}

// Has reports whether a field selector can read a field.
func (o *Object) Has(field string) bool { return field == nameField || o.fields.Has(field) }

// Get returns a field's value.
func (o *Object) Get(field string) string {
	if field == nameField {
		return o.name
	}
	return o.fields.Get(field)
}

// ByName is the order in which Config.Objects returns objects.
func ByName(a, b *Object) int { return strings.Compare(a.name, b.name) }

// filter is a request's label and field selectors.
type filter struct {
	labels labels.Selector
	fields fields.Selector
}

func (f filter) empty() bool {
	return f.labels.Empty() && f.fields.Empty()
}

func (f filter) matches(o *Object) bool {
	return o != nil && f.labels.Matches(o.labels) && f.fields.Matches(o)
}
