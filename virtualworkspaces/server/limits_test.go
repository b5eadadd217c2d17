package server

import (
	"strings"
	"testing"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
)

func TestLimitsHoldForEachWorkspaceApart(t *testing.T) {
	now := time.Now()
	l := newLimiter(Limits{PerSecond: 4, InFlight: 2, Watches: 1}, func() time.Time { return now })
	enter := func(cluster logicalcluster.Name, isWatch bool, refusal string) func() {
		t.Helper()
		leave, err := l.enter(cluster, isWatch)
		if (err == nil) != (refusal == "") || (err != nil && !strings.Contains(err.Error(), refusal)) {
			t.Fatalf("got %v, want %q", err, refusal)
		}
		return leave
	}

	first, second, watch := enter("a", false, ""), enter("a", false, ""), enter("a", true, "")
	enter("a", false, "2 requests at once")
	enter("a", true, "1 open watches")
	enter("b", false, "")()
	first()
	second()
	enter("a", false, "")()
	l.expire()
	enter("a", false, "4 requests a second")

	now = now.Add(time.Second)
	l.expire()
	if len(l.usage) != 1 {
		t.Fatalf("%d workspaces are remembered, want the one with a watch", len(l.usage))
	}
	enter("a", true, "open watches")
	watch()
	enter("a", true, "")

	l = newLimiter(Limits{}, time.Now)
	for range 100 {
		enter("a", false, "")
	}
}
