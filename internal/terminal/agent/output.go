package agent

import (
	"context"
	"sync"
	"unicode/utf8"
)

const (
	// backlog is how much output waits for a client.
	backlog  = 256 << 10
	maxFrame = 32 << 10
)

// output carries a shell's output to the connection that has it.
//
// A slow or paused reader holds the shell up, and loses nothing. Without a
// reader the shell runs on, and the newest output is kept for the next one.
type output struct {
	mu      sync.Mutex
	changed sync.Cond
	data    []byte
	reader  *reader
	// released lets the last writes through, as nothing is left to hold up.
	released bool
	closed   error
}

type reader struct {
	*output
	ctx    context.Context
	paused bool
}

func newOutput() *output {
	o := &output{}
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
		for o.reader != nil && !o.released && len(o.data) >= backlog {
			o.changed.Wait()
		}
		o.data = append(o.data, data...)
		if o.reader == nil && len(o.data) > backlog {
			cut := len(o.data) - backlog
			for end := cut + utf8.UTFMax - 1; cut < end && !utf8.RuneStart(o.data[cut]); {
				cut++
			}
			o.data = o.data[cut:]
		}
	})
	return len(data), nil
}

func (o *output) release() { o.update(func() { o.released = true }) }

// close gives readers an error once they have taken everything.
func (o *output) close(err error) { o.update(func() { o.closed = err }) }

// attach returns the reader, until ctx ends. The previous one's context must have ended.
func (o *output) attach(ctx context.Context) *reader {
	r := &reader{output: o, ctx: ctx}
	o.update(func() {
		if ctx.Err() == nil {
			o.reader = r
		}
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
			n := wholeCharacters(r.data[:min(len(r.data), maxFrame)])
			if n > 0 && (!r.paused || r.closed != nil) {
				frame = r.data[:n:n]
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
			r.data = r.data[len(frame):]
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
