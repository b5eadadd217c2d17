package server

import (
	"io"
	"net/http"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/watch"
)

// stallTimeout is how long a watcher may refuse data before it is dropped.
const stallTimeout = 10 * time.Second

// stream writes a watch's events. After a failed write it does nothing.
type stream struct {
	server *Server
	w      http.ResponseWriter
	format format
	err    error
}

func (s *stream) send(notices []notice) {
	s.flush(func(e encoder) {
		for _, n := range notices {
			e.event(n.kind, func() { e.object(n.item) })
		}
	})
}

func (s *stream) bookmark(v version, endsInitialEvents bool) {
	s.flush(func(e encoder) { e.event(watch.Bookmark, func() { e.bookmark(v, endsInitialEvents) }) })
}

func (s *stream) fail(err error) {
	s.flush(func(e encoder) { e.event(watch.Error, func() { e.bytes(mustJSON(statusOf(err))) }) })
}

func (s *stream) flush(encode func(encoder)) {
	if s.err != nil {
		return
	}
	control := http.NewResponseController(s.w)
	if s.err = s.server.encodeTo(patientWriter{s.w, control}, s.format, encode); s.err == nil {
		s.err = control.Flush()
	}
	if s.err == nil {
		s.err = control.SetWriteDeadline(time.Time{})
	}
}

// patientWriter waits for a client as long as it keeps taking data.
type patientWriter struct {
	w       io.Writer
	control *http.ResponseController
}

func (p patientWriter) Write(data []byte) (int, error) {
	written := 0
	for chunk := range slices.Chunk(data, 64<<10) {
		if err := p.control.SetWriteDeadline(time.Now().Add(stallTimeout)); err != nil {
			return written, err
		}
		n, err := p.w.Write(chunk)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}
