package modules

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	modules "github.com/souk-project/souk/apis/modules/v1alpha1"
	"github.com/souk-project/souk/internal/kit/status"
)

func TestANewTargetEndsTheOldPassAndDisregardsItsReport(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		done := uniformly(status.True(modules.ReasonEnabled, "done"))
		w := newWorkers(func(ctx context.Context, _ string, t target, report func(outcome)) error {
			if t.key == "slow" {
				<-ctx.Done()
			}
			report(done)
			return ctx.Err()
		}, time.Minute, func() {})
		setTargets := func(key string) *outcome { return w.setTargets(map[string]target{"a": {key: key}})["a"] }

		passes := make(chan error)
		go func() {
			_, err := w.reconcile(t.Context(), "a")
			passes <- err
		}()
		if got := setTargets("slow"); got != nil {
			t.Fatalf("before any pass, the outcome is %v", got)
		}
		synctest.Wait()
		setTargets("quick")
		if err := <-passes; err != nil || *setTargets("quick") != applying {
			t.Fatalf("the old pass gave %v, and left %v", err, setTargets("quick"))
		}
		if _, err := w.reconcile(t.Context(), "a"); err != nil || *setTargets("quick") != done {
			t.Errorf("the new pass gave %v, and left %v", err, setTargets("quick"))
		}
	})
}

func TestOnlyAFailureThatLastsIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorkers(func(context.Context, string, target, func(outcome)) error { return errors.New("broken") }, time.Minute, func() {})
		for _, wantReport := range []bool{false, true} {
			w.setTargets(map[string]target{"a": {}})
			_, err := w.reconcile(t.Context(), "a")
			if got := w.setTargets(map[string]target{"a": {}})["a"]; err == nil || (got != nil) != wantReport {
				t.Errorf("got %v and %v", err, got)
			}
			<-time.After(2 * quietRetries)
		}
	})
}
