package validator

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/semaphore"
)

const maxWait = 5 * time.Minute

var errBusy = errors.New("too many requests are waiting; try again in a moment")

// queue lets some requests work at a time, and a bounded number wait.
type queue struct{ places, turns *semaphore.Weighted }

func newQueue(working, waiting int64) queue {
	return queue{semaphore.NewWeighted(working + waiting), semaphore.NewWeighted(working)}
}

// enter waits for a turn, which lasts until leave. It returns errBusy at once if the queue is full, and otherwise once ctx or maxWait ends.
func (q queue) enter(ctx context.Context) error {
	if !q.places.TryAcquire(1) {
		return errBusy
	}
	ctx, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	if q.turns.Acquire(ctx, 1) != nil {
		q.places.Release(1)
		return errBusy
	}
	return nil
}

func (q queue) leave() {
	q.turns.Release(1)
	q.places.Release(1)
}
