package server

import (
	"bufio"
	"io"
	"net/http"
	"strconv"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
)

// responseTimeout is how long a client may take to read a get's or list's response.
const responseTimeout = time.Minute

func newBuffers(size int) *sync.Pool {
	return &sync.Pool{New: func() any { return bufio.NewWriterSize(nil, size) }}
}

var (
	largeBuffers = newBuffers(64 << 10)
	// One of these, with the 9 bytes of an HTTP/2 frame's header, fills one TLS record. A full frame would take two, and two system calls.
	frameBuffers = newBuffers(16<<10 - 9)
)

// encodeTo runs encode with a pooled buffer in front of w.
func (s *Server) encodeTo(w io.Writer, buffers *sync.Pool, f format, encode func(encoder)) error {
	buffer := buffers.Get().(*bufio.Writer)
	defer buffers.Put(buffer)
	defer buffer.Reset(nil)
	buffer.Reset(w)
	encode(encoder{buffer, s.resource, f})
	return buffer.Flush()
}

// respond writes a response as it is encoded. A failed write is no error here, as nobody is left to tell.
func (s *Server) respond(w http.ResponseWriter, req *http.Request, f format, encode func(encoder)) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(responseTimeout))
	buffers := largeBuffers
	if req.ProtoMajor == 2 {
		buffers = frameBuffers
	}
	w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	w.Header().Set("Vary", "Accept, Accept-Encoding")
	if f.yaml {
		w.Header().Set("Content-Type", runtime.ContentTypeYAML)
	}
	_ = s.encodeTo(w, buffers, f, encode)
}

func (s *Server) respondObject(w http.ResponseWriter, req *http.Request, f format, it item) {
	s.respond(w, req, f, func(e encoder) {
		if f.yaml {
			e.bytes(s.asYAML(f, func(e encoder) { e.object(it) }))
		} else {
			e.object(it)
		}
	})
}

func (s *Server) respondList(w http.ResponseWriter, req *http.Request, f format, p page) {
	size := 0
	for _, it := range p.items {
		size += it.size
	}
	encode := func(e encoder) { e.list(p) }
	// Without a length, HTTP/1.1 takes more writes, and kcp's front-proxy flushes each.
	switch {
	case f.yaml:
		encode = func(e encoder) { s.yamlList(e, p) }
	case f.shape != shapeWhole:
	case size < gzipThreshold || !acceptsGzip(req):
		w.Header().Set("Content-Length", strconv.Itoa(s.lengthOf(p, size)))
	default:
		encode = func(e encoder) { s.gzipList(e, p) }
		w.Header().Set("Content-Encoding", "gzip")
		if size <= maxMeasured {
			w.Header().Set("Content-Length", strconv.Itoa(s.gzipLength(p)))
		}
	}
	s.respond(w, req, f, encode)
}

// maxMeasured is the size up to which a list is compressed before it is sent, as its runs then stay in the cache.
const maxMeasured = gzipBudget / 2

type counter int

func (c *counter) Write(data []byte) (int, error) {
	*c += counter(len(data))
	return len(data), nil
}

func (s *Server) measure(encode func(encoder)) int {
	var length counter
	_ = s.encodeTo(&length, frameBuffers, format{}, encode)
	return int(length)
}

// blank has neither metadata nor a body, so encoding it gives only what goes around an object's own bytes.
var blank = &Object{body: func() [][]byte { return nil }}

// lengthOf returns that of a whole list whose objects have a size together, without copying them.
func (s *Server) lengthOf(p page, size int) int {
	commas := max(0, len(p.items)-1)
	return size + commas + s.measure(func(e encoder) {
		e.listStart(p)
		for _, it := range p.items {
			e.objectAs(shapeWhole, item{blank, it.version})
		}
		e.text(listEnd)
	})
}
