// Package await waits for a condition.
package await

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// A long wait asks less often, as the server is likely busy with the very thing that is awaited.
var polling = wait.Backoff{Duration: 50 * time.Millisecond, Factor: 1.3, Steps: math.MaxInt, Cap: 500 * time.Millisecond}

type finalError struct{ error }

// GiveUp marks an error that waiting cannot cure. It passes nil through.
func GiveUp(err error) error {
	if err == nil {
		return nil
	}
	return finalError{err}
}

// Until calls check until it returns nil or an error from GiveUp. If ctx ends
// first, the error says what was awaited and what check last said.
func Until(ctx context.Context, what string, check func(context.Context) error) error {
	var last error
	err := polling.DelayFunc().Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		err := check(ctx)
		if err != nil && ctx.Err() != nil {
			return false, ctx.Err()
		}
		if final, ok := errors.AsType[finalError](err); ok {
			return false, fmt.Errorf("%s: %w", what, final.error)
		}
		last = err
		return err == nil, nil
	})
	if err == nil || ctx.Err() == nil {
		return err
	}
	if last == nil {
		return fmt.Errorf("stopped waiting for %s: %w", what, context.Cause(ctx))
	}
	return fmt.Errorf("stopped waiting for %s (%w): %w", what, context.Cause(ctx), last)
}

// Closed reports whether all channels were closed, or had a value, before ctx ended.
func Closed(ctx context.Context, channels ...<-chan struct{}) bool {
	for _, channel := range channels {
		select {
		case <-channel:
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// IsClosed does not wait.
func IsClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}

// Sleep reports whether a time has passed before ctx ended.
func Sleep(ctx context.Context, delay time.Duration) bool {
	select {
	case <-time.After(delay):
		return true
	case <-ctx.Done():
		return false
	}
}

// Probe returns nil if a URL answers a GET with 200.
func Probe(ctx context.Context, client *http.Client, url string, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return err
	}
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if body, _ := io.ReadAll(io.LimitReader(resp.Body, 512)); resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", resp.Status, body)
	}
	return nil
}

// Signal wakes a loop. Any number of signals that come while the loop works count as one.
type Signal chan struct{}

// NewSignal returns one that has not been sent.
func NewSignal() Signal { return make(Signal, 1) }

// Send does not block.
func (s Signal) Send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// FirstSync tells whether a watch has delivered its first objects.
type FirstSync struct {
	// MarkSynced is safe to repeat.
	MarkSynced func()
	done       chan struct{}
	pending    error
}

// NewFirstSync takes what Ready says until then.
func NewFirstSync(pending string) FirstSync {
	done := make(chan struct{})
	return FirstSync{sync.OnceFunc(func() { close(done) }), done, errors.New(pending)}
}

// Synced is closed by MarkSynced.
func (s FirstSync) Synced() <-chan struct{} { return s.done }

// Ready says what Synced is waiting for.
func (s FirstSync) Ready() error {
	if IsClosed(s.done) {
		return nil
	}
	return s.pending
}
