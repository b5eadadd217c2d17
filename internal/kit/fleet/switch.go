package fleet

import (
	"context"
	"io"
	"net/http"
	"path"
	"sync"
	"sync/atomic"

	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// Switch turns the watch of a kind on and off. It must be set before its fleet starts.
type Switch struct {
	mu      sync.Mutex
	current *position
}

// position is a switch's state from one change to the next.
type position struct {
	on    bool
	lasts context.Context
	end   context.CancelFunc
}

// Set has the cache filled or emptied, some time after it returns.
func (s *Switch) Set(on bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current != nil && s.current.on == on {
		return
	} else if s.current != nil {
		s.current.end()
	}
	lasts, end := context.WithCancel(context.Background())
	s.current = &position{on, lasts, end}
}

func (s *Switch) position() *position {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current
}

// switched has kcp match no object of a resource while a switch is off. An informer cannot change its selector, nor be made to list anew,
// so this ends its watch when the switch moves, and calls the resourceVersion expired.
type switched struct {
	next     http.RoundTripper
	resource string
	toggle   *Switch
	// listed is the position at the last list.
	listed atomic.Pointer[position]
}

func (f *Fleet) withSwitches(transport http.RoundTripper) (http.RoundTripper, error) {
	for _, kind := range f.opts.Kinds {
		if kind.toggle == nil {
			continue
		}
		gvk, err := apiutil.GVKForObject(kind.object, f.opts.Scheme.Scheme)
		if err != nil {
			return nil, err
		}
		mapping, err := f.opts.Scheme.Mapper.RESTMapping(gvk.GroupKind(), gvk.Version)
		if err != nil {
			return nil, err
		}
		transport = &switched{next: transport, resource: mapping.Resource.Resource, toggle: kind.toggle}
	}
	return transport, nil
}

func (s *switched) RoundTrip(req *http.Request) (*http.Response, error) {
	if path.Base(req.URL.Path) != s.resource {
		return s.next.RoundTrip(req)
	}
	at, query := s.toggle.position(), req.URL.Query()
	if query.Has("sendInitialEvents") || (!query.Has("watch") && !query.Has("continue")) {
		s.listed.Store(at)
	} else if s.listed.Load() != at {
		return &http.Response{StatusCode: http.StatusGone, Header: http.Header{}, Body: http.NoBody}, nil
	}
	if !at.on {
		query.Set("labelSelector", "off,!off")
	}
	ctx, cancel := context.WithCancel(req.Context())
	stop := context.AfterFunc(at.lasts, cancel)
	release := func() {
		stop()
		cancel()
	}
	resp, err := s.next.RoundTrip(withQuery(req.WithContext(ctx), query))
	if err != nil {
		release()
		return nil, err
	}
	resp.Body = releasing{resp.Body, release}
	return resp, nil
}

// releasing is a body that also frees its request's context.
type releasing struct {
	io.ReadCloser
	release func()
}

func (r releasing) Close() error {
	defer r.release()
	return r.ReadCloser.Close()
}
