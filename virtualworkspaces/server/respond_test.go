package server

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

func testServer() *Server {
	return &Server{resource: &resource{apiVersion: "g/v1", kind: "Thing", listKind: "ThingList", columns: []byte(`[{"name":"Name"}]`)}, runs: newRunCache()}
}

func (s *Server) answer(t *testing.T, f format, p page, encoding string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	s.respondList(w, &http.Request{Header: http.Header{"Accept-Encoding": {encoding}}}, f, p)
	if length := w.Header().Get("Content-Length"); length != "" && length != strconv.Itoa(w.Body.Len()) {
		t.Errorf("%d bytes are announced as %s", w.Body.Len(), length)
	}
	return w
}

func itemWith(t *testing.T, name string, body Body) item {
	t.Helper()
	o, err := NewObject(Content{Meta: metav1.ObjectMeta{Name: name}, Body: body})
	if err != nil {
		t.Fatal(err)
	}
	return item{o, o.born}
}

func TestACompressedListIsOneMemberWithTheSameBytes(t *testing.T) {
	s, rng := testServer(), rand.New(rand.NewPCG(1, 2))
	random := func(i int) item {
		size := []int{1, 3000, 3000, 3000, 300_000}[rng.IntN(5)*(i%4/3)]
		return itemWith(t, fmt.Sprint("o", i), NewBody(fmt.Appendf(nil, `"spec":"%s"`, strings.Repeat(fmt.Sprint(rng.IntN(10)), size))))
	}
	p := page{next: "token"}
	for i := range 200 {
		p.items = append(p.items, random(i))
	}
	for step := range 10 {
		known, answer := s.runs.runs.Len(), s.answer(t, format{}, p, "gzip")
		if answer.Header().Get("Content-Length") == "" {
			t.Errorf("step %d: the list has no length", step)
		}
		packed := answer.Body
		reader, err := gzip.NewReader(packed)
		if err != nil {
			t.Fatal(err)
		}
		reader.Multistream(false)
		got, err := io.ReadAll(reader)
		if err != nil || packed.Len() > 0 || !bytes.Equal(got, s.answer(t, format{}, p, "").Body.Bytes()) {
			t.Fatalf("step %d: %d bytes, %d left over, and %v", step, len(got), packed.Len(), err)
		}
		if fresh := s.runs.runs.Len() - known; step > 0 && fresh > 2 {
			t.Errorf("step %d: one change had %d runs compressed", step, fresh)
		}
		i := rng.IntN(len(p.items))
		p.items[i].version++
	}
}

func TestYAMLListsEqualTheirJSON(t *testing.T) {
	s, body := testServer(), NewBody([]byte(`"spec":{"items":[],"text":"a: []\n- b\n\n"}`))
	for _, p := range []page{{}, {items: []item{itemWith(t, "a", body), itemWith(t, "b", body)}, next: "token", remaining: 3}} {
		for _, shape := range []shape{shapeWhole, shapeMetadata, shapeTable} {
			want, err := yaml.JSONToYAML(s.answer(t, format{shape: shape}, p, "").Body.Bytes())
			if got := s.answer(t, format{shape: shape, yaml: true}, p, "").Body.String(); err != nil || got != string(want) {
				t.Errorf("got %s, want %s, %v", got, want, err)
			}
		}
	}
}

func TestTablesAndMetadataBuildNoBody(t *testing.T) {
	built := false
	p := page{items: []item{itemWith(t, "a", Body{Size: 1 << 20, Pieces: func() [][]byte {
		built = true
		return [][]byte{make([]byte, 1<<20)}
	}})}}
	for _, shape := range []shape{shapeMetadata, shapeTable, shapeWhole} {
		testServer().answer(t, format{shape: shape}, p, "gzip")
		if built != (shape == shapeWhole) {
			t.Errorf("shape %d: built = %v", shape, built)
		}
	}
}
