package plugins

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// share is a limit on the tasks that run at once under one name.
type share struct {
	name string
	size int
}

// slots hold a queue for each share that is in use.
type slots struct {
	mu     sync.Mutex
	queues map[string]*queue
}

type queue struct {
	*semaphore.Weighted
	users int
}

func newSlots() *slots { return &slots{queues: map[string]*queue{}} }

// do waits for a slot in each share, and then runs work. The narrowest share comes
// first, so that whoever waits for their own kind keeps no slot from anybody else.
func (s *slots) do(ctx context.Context, shares []share, work func()) error {
	if len(shares) == 0 {
		work()
		return nil
	}
	q := s.join(shares[0])
	defer s.leave(shares[0], q)
	if err := q.Acquire(ctx, 1); err != nil {
		return err
	}
	defer q.Release(1)
	return s.do(ctx, shares[1:], work)
}

func (s *slots) join(of share) *queue {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.queues[of.name] == nil {
		s.queues[of.name] = &queue{Weighted: semaphore.NewWeighted(int64(of.size))}
	}
	s.queues[of.name].users++
	return s.queues[of.name]
}

func (s *slots) leave(of share, q *queue) {
	s.mu.Lock()
	defer s.mu.Unlock()
	q.users--
	if q.users == 0 {
		delete(s.queues, of.name)
	}
}
