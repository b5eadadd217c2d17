package agent

import (
	"context"
	"crypto/rand"
	"sync"
	"unicode/utf8"

	"github.com/souk-project/souk/internal/terminal/protocol"
)

const (
	// backlog is how much output waits for a client.
	backlog = 256 << 10
	// history is how much is kept of what was sent, as a connection that breaks loses what is on its way.
	history  = 1 << 20
	maxFrame = 32 << 10
)

// output carries a shell's output to the connection that has it.
//
// A slow or paused reader holds the shell up, and loses nothing. Without a
// reader the shell runs on, and the newest output is kept for the next one.
type output struct {
	id string

	mu      sync.Mutex
	changed sync.Cond
	// data starts at the offset start. Its part from cursor on waits to be sent.
	data   []byte
	start  int64
	cursor int
	reader *reader
	// released lets the last writes through, as nothing is left to hold up.
	released bool
	closed   error
}

type reader struct {
	*output
	ctx context.Context
	// from is where it has begun.
	from   protocol.Position
	paused bool
}

func newOutput() *output {
	o := &output{id: rand.Text()}
	o.changed.L = &o.mu
	return o
}

func (o *output) update(change func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	change()
	o.changed.Broadcast()
}

func (o *output) Write(data []byte) (int, error) {
	o.update(func() {
		for o.reader != nil && !o.released && len(o.data)-o.cursor >= backlog {
			o.changed.Wait()
		}
		o.data = append(o.data, data...)
		if o.reader == nil && len(o.data)-o.cursor > backlog {
			o.cursor = o.characterAt(len(o.data) - backlog)
		}
		if o.cursor > history {
			cut := min(o.characterAt(o.cursor-history), o.cursor)
			o.data, o.start, o.cursor = o.data[cut:], o.start+int64(cut), o.cursor-cut
		}
	})
	return len(data), nil
}

// characterAt returns the first index from i on at which a character starts.
func (o *output) characterAt(i int) int {
	for end := i + utf8.UTFMax - 1; i < end && !utf8.RuneStart(o.data[i]); {
		i++
	}
	return i
}

func (o *output) release() { o.update(func() { o.released = true }) }

// close gives readers an error once they have taken everything.
func (o *output) close(err error) { o.update(func() { o.closed = err }) }

// attach returns the reader, until ctx ends. The previous one's context must have ended. It goes back to a position in this output, as far as it can.
func (o *output) attach(ctx context.Context, resume protocol.Position) *reader {
	r := &reader{output: o, ctx: ctx}
	o.update(func() {
		if ctx.Err() != nil {
			return
		}
		if resume.Shell == o.id {
			o.cursor = int(min(max(resume.Offset, o.start)-o.start, int64(len(o.data))))
		}
		o.reader, r.from = r, protocol.Position{Shell: o.id, Offset: o.start + int64(o.cursor)}
	})
	context.AfterFunc(ctx, func() {
		o.update(func() {
			if o.reader == r {
				o.reader = nil
			}
		})
	})
	return r
}

func (r *reader) pause(paused bool) { r.update(func() { r.paused = paused }) }

// next waits for output. It never ends inside a character, as clients decode each frame alone.
// The frame stays, for this reader or the next, until it is reported as sent.
func (r *reader) next() (frame []byte, err error) {
	r.update(func() {
		for err = context.Cause(r.ctx); err == nil; err = context.Cause(r.ctx) {
			waiting := r.data[r.cursor:]
			n := wholeCharacters(waiting[:min(len(waiting), maxFrame)])
			if n > 0 && (!r.paused || r.closed != nil) {
				frame = waiting[:n:n]
				return
			}
			if err = r.closed; err != nil {
				return
			}
			r.changed.Wait()
		}
	})
	return frame, err
}

func (r *reader) sent(frame []byte) {
	r.update(func() {
		if r.reader == r {
			r.cursor += len(frame)
		}
	})
}

// wholeCharacters returns the length of data without a last character that is yet to be completed.
func wholeCharacters(data []byte) int {
	for i := len(data) - 1; i >= max(0, len(data)-utf8.UTFMax); i-- {
		if utf8.RuneStart(data[i]) {
			if !utf8.FullRune(data[i:]) {
				return i
			}
			break
		}
	}
	return len(data)
}
