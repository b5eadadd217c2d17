package server

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"maps"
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

// Fragment is a piece of JSON that many objects can share.
type Fragment struct {
	data []byte
	sum  [sha256.Size]byte
}

// NewFragment takes ownership of data.
func NewFragment(data []byte) Fragment {
	return Fragment{data: data, sum: sha256.Sum256(data)}
}

// Content is what an object is made of.
type Content struct {
	// Meta needs a name. Its resourceVersion is replaced by the server's.
	Meta metav1.ObjectMeta
	// Body, joined, is the object's members after metadata: "spec":{…},"status":{…}
	Body []Fragment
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
	body []Fragment
	// cells lacks its closing bracket, so that the age can go last.
	cells  []byte
	size   int
	digest uint64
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
		fields:  fields.Set{nameField: c.Meta.Name},
		meta:    meta[1:],
		body:    c.Body,
		cells:   cells[:len(cells)-1],
		size:    len(meta),
	}
	maps.Copy(o.fields, c.Fields)

	hash := sha256.New()
	hash.Write(meta)
	for _, fragment := range c.Body {
		hash.Write(fragment.sum[:])
		o.size += len(fragment.data)
	}
	o.digest = binary.BigEndian.Uint64(hash.Sum(nil))
	return o, nil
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
	return o != nil && f.labels.Matches(o.labels) && f.fields.Matches(o.fields)
}
