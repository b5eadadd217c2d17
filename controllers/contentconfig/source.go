package contentconfig

import (
	"cmp"
	"context"
	"sync"

	"github.com/kcp-dev/logicalcluster/v3"

	ui "github.com/souk-project/souk/apis/ui/v1alpha1"
	"github.com/souk-project/souk/internal/kit/document"
)

// outcome is the latest that is known of an object's content.
type outcome struct {
	// reading is of the last document that could be had, if any.
	reading *reading
	// failure is set if the latest fetch failed.
	failure failure
}

// failure has a condition's reason and message.
type failure struct {
	reason, message string
}

// source keeps an object's outcome from one reconcile to the next, and owns its poller.
type source struct {
	mu sync.Mutex
	// generation is that of the spec that the outcome is for.
	generation int64
	// refresh is the refresh label's value that was last acted on, if any.
	refresh *string
	// outcome is nil during the first fetch.
	outcome *outcome
	stop    context.CancelFunc

	// writtenOver is the version that the last write replaced. Only reconciles use it.
	writtenOver string
}

// current returns the outcome for an object's spec, or nil while it is being fetched.
func (s *source) current(cc *ui.ContentConfiguration, f *fetcher) *outcome {
	s.mu.Lock()
	defer s.mu.Unlock()
	value, labelled := cc.Labels[ui.RefreshLabel]
	forced := labelled && (s.refresh == nil || *s.refresh != value)
	s.refresh = nil
	if labelled {
		s.refresh = &value
	}
	if s.generation == cc.Generation && !forced {
		return s.outcome
	}
	s.forget()
	s.generation = cc.Generation

	inline, remote := cc.Spec.InlineConfiguration, cc.Spec.RemoteConfiguration
	if remote == nil || (inline != nil && inline.Content != "") {
		inline, remote = cmp.Or(inline, &ui.InlineConfiguration{}), cmp.Or(remote, &ui.RemoteConfiguration{})
		s.outcome = &outcome{reading: read([]byte(inline.Content), document.Format(inline.ContentType), remote.URL)}
		return s.outcome
	}

	ctx, stop := context.WithCancel(context.Background())
	s.stop = stop
	go f.poll(ctx, logicalcluster.From(cc), remote, func(o outcome) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if ctx.Err() == nil {
			s.outcome = &o
		}
	})
	return nil
}

// latest returns the last outcome, whichever spec it is for.
func (s *source) latest() *outcome {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.outcome
}

// refreshed says that the refresh label was removed, so that the same value counts anew.
func (s *source) refreshed() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refresh = nil
}

// reject replaces an outcome whose result kcp would not store.
func (s *source) reject(o *outcome) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.outcome == o {
		s.outcome = &outcome{reading: unstorable}
	}
}

// close stops the poller.
func (s *source) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.forget()
}

func (s *source) forget() {
	if s.stop != nil {
		s.stop()
	}
	s.generation, s.outcome, s.stop = 0, nil, nil
}
