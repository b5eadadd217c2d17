package server

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
)

// A reader that misses an invalidation waits for ever, which ends the test as a deadlock.
func TestNoReaderMissesTheLastChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const changes = 500
		var current atomic.Pointer[Object]
		current.Store(testObject("o", "red", 0))
		last := testObject("o", "red", changes)
		s := newStore(func(logicalcluster.Name) ([]*Object, error) { return []*Object{current.Load()}, nil }, func() time.Time { return testEpoch })

		var all sync.WaitGroup
		for _, cluster := range []logicalcluster.Name{"a", "a", "a", "b", "b", "c"} {
			all.Go(func() {
				for {
					h, changed, err := s.read(cluster)
					if err != nil {
						t.Error(err)
					}
					if err != nil || h.items[0].digest == last.digest {
						return
					}
					<-changed
				}
			})
		}
		for i := 1; i <= changes; i++ {
			current.Store(testObject("o", "red", i))
			s.invalidateAll()
			s.expire()
		}
		all.Wait()
	})
}

func TestAWatchRenewsItsDecisionBeforeItExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			asked   atomic.Int64
			verdict error
		)
		d := newDecisions()
		get := func(ctx context.Context) error {
			return d.get(ctx, question{caller: "me"}, func(context.Context) answer {
				asked.Add(1)
				<-time.After(time.Millisecond)
				return answer{err: verdict}
			}).err
		}
		var together sync.WaitGroup
		for range 20 {
			together.Go(func() { _ = get(t.Context()) })
		}
		together.Wait()
		if asked.Load() != 1 {
			t.Fatalf("callers who came together asked %d times", asked.Load())
		}

		// The clock here is not real.
		for range 20 {
			<-time.After(heartbeat)
			before := asked.Load()
			if err := get(t.Context()); err != nil || asked.Load() != before {
				t.Fatalf("an event had to wait for kcp, and got %v", err)
			}
			_ = get(renewing(t.Context()))
		}
		if asked.Load() > 8 {
			t.Errorf("kcp was asked %d times in a minute", asked.Load())
		}

		verdict = errNoEntry
		<-time.After(accessTTL)
		if err := get(t.Context()); !errors.Is(err, errNoEntry) {
			t.Errorf("a revoked right gives %v", err)
		}
	})
}
