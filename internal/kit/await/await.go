// Package await waits for a condition.
package await

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const pollInterval = 100 * time.Millisecond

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
	err := wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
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

// Closed reports whether all channels were closed before ctx ended.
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
