package server

import (
	"bytes"
	"net/http"
	"slices"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/yaml"
)

// converting lets one object at a time be a tree in memory. Few clients ask for YAML, and kubectl does not.
var converting sync.Mutex

func (s *Server) asYAML(f format, encode func(encoder)) []byte {
	converting.Lock()
	defer converting.Unlock()
	var plain bytes.Buffer
	_ = s.encodeTo(&plain, largeBuffers, f, encode)
	text, err := yaml.JSONToYAML(plain.Bytes())
	if err != nil {
		// The library refuses some JSON, such as a very deep one. The client must not take a part for the whole.
		log.Log.Error(err, "Cannot write an object as YAML")
		panic(http.ErrAbortHandler)
	}
	return text
}

// yamlList converts the list without its items, and puts them in one by one.
func (s *Server) yamlList(e encoder, p page) {
	empty := s.asYAML(e.format, func(e encoder) {
		e.listStart(p)
		e.text(listEnd)
	})
	if len(p.items) == 0 {
		e.bytes(empty)
		return
	}
	before, after, _ := bytes.Cut(empty, []byte(": []\n"))
	e.bytes(before)
	e.text(":\n")
	for one := range slices.Chunk(p.items, 1) {
		e.bytes(s.asYAML(e.format, func(e encoder) {
			e.text("[")
			e.items(one)
			e.text("]")
		}))
	}
	e.bytes(after)
}
