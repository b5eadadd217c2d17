package main

import (
	"strings"
	"testing"
)

func TestAMissedTargetIsReportedAsMissed(t *testing.T) {
	var (
		r   report
		out strings.Builder
	)
	r.compare("fast", "/s", sample{90, 1200, 1000}, "kcp", sample{100}, atLeast(10))
	r.compare("slow", "ms", sample{1, 16, 17}, "kcp", sample{10, 10, 10}, atMost(1.5))
	r.state("once too large", "MiB", sample{100, 100, 150}, under(150))
	if err := r.print(&out); err != nil {
		t.Fatal(err)
	}
	got := strings.Join(strings.Fields(out.String()), " ")
	for _, want := range []string{"1000 /s (90 to 1200) | kcp: 100 /s | 10 | at least 10 | met", "| 1.6 | at most 1.5 | MISSED", "| under 150 | MISSED"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in\n%s", want, out.String())
		}
	}
}
