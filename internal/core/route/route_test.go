package route_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/souk-project/souk/internal/core/route"
)

func TestOnlyALastingVerdictChangesTheWay(t *testing.T) {
	results := map[rune]error{'w': nil, 'm': route.ErrMissing, 'u': route.ErrUntrusted, '?': errors.New("502")}
	// Each probe comes a second after the last, and the way is R for routed c for copies, and . for undecided.
	for _, tc := range []struct{ probes, want string }{
		{"mmmwwwww", "ccccccRR"},
		{"mwwwmwwwm", "ccccccccc"},
		{"muuuuuwww", "ccccccccc"},
		{"w????????", "RRRRRRRRR"},
		{"wuuuuuuuu", "RRRRRRRRR"},
		{"wmmm?mmmw", "RRRRRRRRR"},
		{"wmmmmwwww", "RRRRccccR"},
		{"??u??w", ".....R"},
		{"??u??m", ".....c"},
		{strings.Repeat("?", 31), strings.Repeat(".", 30) + "c"},
	} {
		tracker, got := route.Tracker{Settle: 3 * time.Second}, ""
		for i, probe := range tc.probes {
			tracker.Observe(results[probe], time.Unix(int64(1e9+i), 0))
			got += map[[2]bool]string{{true, true}: "R", {true, false}: "c", {}: "."}[[2]bool{tracker.Decided, tracker.Routed}]
		}
		if got != tc.want {
			t.Errorf("%s: got %s, want %s", tc.probes, got, tc.want)
		}
	}
}
