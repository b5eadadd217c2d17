package server

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"strconv"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"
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

// respond writes a response. One that has a key is compressed for clients that accept it.
// A failed write is no error here, as nobody is left to tell.
func (s *Server) respond(w http.ResponseWriter, req *http.Request, f format, key *gzipKey, encode func(encoder)) error {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(responseTimeout))
	buffers := largeBuffers
	if req.ProtoMajor == 2 {
		buffers = frameBuffers
	}
	write := func(w io.Writer) error { return s.encodeTo(w, buffers, f, encode) }
	w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	w.Header().Set("Vary", "Accept, Accept-Encoding")

	var body []byte
	var err error
	switch {
	case f.yaml:
		if body, err = asYAML(write); err != nil {
			return err
		}
		w.Header().Set("Content-Type", runtime.ContentTypeYAML)
	case key != nil && acceptsGzip(req):
		if body, err = s.gzipped.get(*key, write); err != nil {
			return err
		}
		w.Header().Set("Content-Encoding", "gzip")
	default:
		_ = write(w)
		return nil
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	_, _ = w.Write(body) //nolint:gosec // It is JSON or YAML, and sent with nosniff.
	return nil
}

// converting lets one response at a time be a tree in memory. Few clients ask for YAML, and kubectl does not.
var converting sync.Mutex

func asYAML(write func(io.Writer) error) ([]byte, error) {
	converting.Lock()
	defer converting.Unlock()
	var plain bytes.Buffer
	if err := write(&plain); err != nil {
		return nil, err
	}
	return yaml.JSONToYAML(plain.Bytes())
}
