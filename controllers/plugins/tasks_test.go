package plugins

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
)

// clock remembers when a pass is next asked for.
type clock struct{ next time.Time }

func (*clock) Enqueue(...logicalcluster.Name)                  {}
func (c *clock) EnqueueAt(_ logicalcluster.Name, at time.Time) { c.next = at }

func TestAFailingTaskBacksOffUpToItsInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queue := &clock{}
		ts, firsts := newTasks[int](newSlots(), queue), 0
		w := work[int]{key: "a", interval: 10 * time.Second, run: func(_ context.Context, first bool) (int, error) {
			if first {
				firsts++
			}
			return 0, errors.New("no")
		}}
		for _, want := range []time.Duration{1, 2, 4, 8, 10, 10} {
			ts.poll(t.Context(), "w", w)
			synctest.Wait()
			done := ts.poll(t.Context(), "w", w)
			if wait := time.Until(queue.next); done.err == nil || wait < want*time.Second || wait > want*time.Second*6/5 {
				t.Fatalf("got %v and a wait of %s, want %d s", done, wait, want)
			}
			<-time.After(time.Until(queue.next))
		}
		if firsts != 1 {
			t.Errorf("%d runs were told that they are the first", firsts)
		}
	})
}

func TestANewInputWaitsForWhatRunsAndReplacesWhatWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slots := newSlots()
		ts, started, finish := newTasks[string](slots, &clock{}), make(chan string, 10), make(chan struct{})
		poll := func(key, input string) *result[string] {
			defer synctest.Wait()
			return ts.poll(t.Context(), "w", work[string]{key: key, input: input, interval: time.Hour, shares: []share{{"all", 1}}, run: func(context.Context, bool) (string, error) {
				started <- key + input
				<-finish
				return input, nil
			}})
		}
		poll("a", "1")
		poll("b", "1")
		poll("a", "2")
		poll("b", "2")
		close(finish)
		synctest.Wait()
		if poll("a", "2") != nil || poll("b", "2") != nil {
			t.Error("a result of the old input counts for the new one")
		}
		if a, b := poll("a", "2"), poll("b", "2"); a.value != "2" || b.value != "2" {
			t.Errorf("got %v and %v", a, b)
		}
		if order := fmt.Sprint(len(started), <-started, <-started, <-started); order != "3a1a2b2" {
			t.Errorf("the runs were %s", order)
		}
		ts.prune("w")
		ts.prune("w")
		if len(ts.all)+len(slots.queues) > 0 {
			t.Error("tasks or queues are left")
		}
	})
}

func TestWhoWaitsForTheirOwnShareTakesNoOtherSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slots, ran := newSlots(), false
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		for range 10 {
			go func() { _ = slots.do(ctx, []share{{"slow", 1}, {"all", 2}}, func() { <-ctx.Done() }) }()
		}
		synctest.Wait()
		if err := slots.do(ctx, []share{{"other", 1}, {"all", 2}}, func() { ran = true }); err != nil || !ran {
			t.Error("it did not run:", err)
		}
	})
}

func TestUnhurriedTasksAreSpreadOverTheirInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queue := &clock{}
		ts, bySecond := newTasks[int](newSlots(), queue), map[time.Duration]int{}
		for i := range 1000 {
			queue.next = time.Now()
			ts.poll(t.Context(), "w", work[int]{key: fmt.Sprint(i), interval: time.Minute, unhurried: true, run: func(context.Context, bool) (int, error) { return 0, nil }})
			bySecond[time.Until(queue.next)/time.Second]++
		}
		for second, count := range bySecond {
			// The mean is 17.
			if second >= 60 || count > 60 {
				t.Errorf("%d are due in second %d", count, second)
			}
		}
	})
}
