package plugins

import (
	"testing"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
)

func TestAWorkspaceIsGoneOnlyAfterAnUnbrokenAbsence(t *testing.T) {
	// A letter is a sweep, which finds the workspace (m)issing, (p)resent with a stray release, or with (n)one.
	for sweeps, want := range map[string]bool{
		"m":           false,
		"mmmm":        false,
		"mmmmm":       true,
		"ppppp":       false,
		"pppppm":      false,
		"pppppmmmmm":  true,
		"mmmmpmmmm":   false,
		"mmmmnmmmm":   false,
		"mmmmmp":      false,
		"mmmmmnmmmmm": true,
	} {
		var a absences
		now, one := time.Unix(0, 0), []logicalcluster.Name{"tenant"}
		for _, found := range sweeps {
			now = now.Add(sweepInterval)
			switch found {
			case 'm':
				a.note(one, nil, now)
			case 'p':
				a.note(one, one, now)
			case 'n':
				a.note(nil, one, now)
			}
		}
		if got := a.isFinal("tenant", now); got != want {
			t.Errorf("after %s: gone is %t, want %t", sweeps, got, want)
		}
		if a.isFinal("another", now) {
			t.Errorf("after %s: a workspace that was never missed is gone", sweeps)
		}
	}
}
