package server

import (
	"net/http"
	"slices"
	"sync"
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

	// stall runs during each write. Moving the write deadline instead would cost each event two round trips to the connection's goroutine.
	stall *time.Timer
	// mu keeps the timer away from a response that has ended.
	mu     sync.Mutex
	closed bool
}

func (s *Server) newStream(w http.ResponseWriter, f format) *stream {
	out := &stream{server: s, w: w, format: f}
	out.stall = time.AfterFunc(stallTimeout, func() {
		out.mu.Lock()
		defer out.mu.Unlock()
		if !out.closed {
			_ = http.NewResponseController(w).SetWriteDeadline(time.Unix(1, 0))
		}
	})
	return out
}

func (s *stream) close() {
	s.stall.Stop()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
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
	defer s.stall.Stop()
	s.err = s.server.encodeTo(s, frameBuffers, s.format, encode)
	if s.err == nil {
		s.stall.Reset(stallTimeout)
		s.err = http.NewResponseController(s.w).Flush()
	}
}

// Write waits for a client as long as it keeps taking data.
func (s *stream) Write(data []byte) (int, error) {
	written := 0
	for chunk := range slices.Chunk(data, 64<<10) {
		s.stall.Reset(stallTimeout)
		n, err := s.w.Write(chunk)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}
