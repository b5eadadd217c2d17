package terminal

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/souk-project/souk/internal/kit/await"
)

const (
	sweepInterval = time.Minute
	settleTime    = time.Minute
	sweepRetry    = 2 * time.Second
)

// sweeper removes workloads, when woken and regularly. It runs only in the leader.
type sweeper struct {
	runtime    Runtime
	admissions *admissions
	synced     <-chan struct{}
	wake       await.Signal
}

// Start sweeps until ctx ends.
func (s *sweeper) Start(ctx context.Context) error {
	await.Closed(ctx, s.synced)
	defer time.AfterFunc(settleTime, func() {
		s.admissions.settle()
		s.wake.Send()
	}).Stop()
	for ctx.Err() == nil {
		delay := sweepInterval
		err := s.runtime.Sweep(ctx, s.admissions.wanted)
		if err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Cannot remove all ended terminals yet")
			delay = sweepRetry
		}
		select {
		case <-s.wake:
		case <-time.After(delay):
		case <-ctx.Done():
		}
	}
	return nil
}
