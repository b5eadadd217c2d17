package server

import (
	"bufio"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/watch"
)

// shape is the form in which a client wants objects.
type shape int

const (
	shapeWhole shape = iota
	shapeMetadata
	shapeTable
)

// format is the outcome of content negotiation.
type format struct {
	shape shape
	// rows says what a table's rows carry besides their cells.
	rows metav1.IncludeObjectPolicy
	yaml bool
}

const metaVersion = "meta.k8s.io/v1"

// encoder splices encoded objects into responses. It leaves write errors to
// the bufio.Writer, which keeps the first and returns it from Flush.
type encoder struct {
	*bufio.Writer
	resource *resource
	format   format
}

func (e encoder) text(parts ...string) {
	for _, part := range parts {
		_, _ = e.WriteString(part)
	}
}

func (e encoder) bytes(data []byte) { _, _ = e.Write(data) }

// open writes an object up to and including its resourceVersion.
func (e encoder) open(apiVersion, kind string, v version) {
	e.text(`{"kind":"`, kind, `","apiVersion":"`, apiVersion, `","metadata":{"resourceVersion":"`)
	e.bytes(strconv.AppendUint(e.AvailableBuffer(), uint64(v), 10))
	e.text(`"`)
}

// openAs is open for the served kind, or its stand-in for a shape.
func (e encoder) openAs(s shape, v version) {
	switch s {
	case shapeWhole:
		e.open(e.resource.apiVersion, e.resource.kind, v)
	case shapeMetadata:
		e.open(metaVersion, "PartialObjectMetadata", v)
	case shapeTable:
		e.open(metaVersion, "Table", v)
	}
}

// object writes a get's response, or an event's object.
func (e encoder) object(it item) {
	if e.format.shape == shapeTable {
		e.list(page{items: []item{it}, version: it.version})
	} else {
		e.objectAs(e.format.shape, it)
	}
}

func (e encoder) objectAs(s shape, it item) {
	e.openAs(s, it.version)
	e.text(",")
	e.bytes(it.meta)
	if s == shapeWhole {
		e.text(",")
		for _, piece := range it.body() {
			e.bytes(piece)
		}
	}
	e.text("}")
}

func (e encoder) list(p page) {
	e.listStart(p)
	e.items(p.items)
	e.text(listEnd)
}

const listEnd = "]}"

func (e encoder) listStart(p page) {
	switch e.format.shape {
	case shapeWhole:
		e.open(e.resource.apiVersion, e.resource.listKind, p.version)
	case shapeMetadata:
		e.open(metaVersion, "PartialObjectMetadataList", p.version)
	case shapeTable:
		e.open(metaVersion, "Table", p.version)
	}
	if p.next != "" {
		e.text(`,"continue":"`, p.next, `"`)
	}
	if p.remaining > 0 {
		e.text(`,"remainingItemCount":`, strconv.Itoa(p.remaining))
	}
	if e.format.shape == shapeTable {
		e.text(`},"columnDefinitions":`)
		e.bytes(e.resource.columns)
		e.text(`,"rows":[`)
	} else {
		e.text(`},"items":[`)
	}
}

func (e encoder) items(items []item) {
	for i, it := range items {
		if i > 0 {
			e.text(",")
		}
		if e.format.shape == shapeTable {
			e.row(it)
		} else {
			e.objectAs(e.format.shape, it)
		}
	}
}

func (e encoder) row(it item) {
	e.text(`{"cells":`)
	e.bytes(it.cells)
	e.text(`,"`, duration.HumanDuration(time.Since(it.created)), `"],"object":`)
	switch e.format.rows {
	case metav1.IncludeNone:
		e.text("null")
	case metav1.IncludeObject:
		e.objectAs(shapeWhole, it)
	default:
		e.objectAs(shapeMetadata, it)
	}
	e.text("}")
}

// bookmark writes an object that has nothing but a version.
func (e encoder) bookmark(v version, endsInitialEvents bool) {
	e.openAs(e.format.shape, v)
	if endsInitialEvents && e.format.shape != shapeTable {
		e.text(`,"annotations":{"`, metav1.InitialEventsAnnotationKey, `":"true"}`)
	}
	e.text("}}")
}

// event writes one line of a watch.
func (e encoder) event(kind watch.EventType, object func()) {
	e.text(`{"type":"`, string(kind), `","object":`)
	object()
	e.text("}\n")
}
