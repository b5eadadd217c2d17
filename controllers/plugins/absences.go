package plugins

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
)

// absenceGrace is how long a workspace must be missing, as its shard may only be, before its releases go.
const absenceGrace = 15 * time.Minute

// absences tells a workspace that is gone from one that is only away.
type absences struct {
	mu    sync.Mutex
	since map[logicalcluster.Name]time.Time
}

// note starts the clock of each owner of a release that is not present, and stops every other.
func (a *absences) note(owners, present []logicalcluster.Name, now time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	before := a.since
	a.since = map[logicalcluster.Name]time.Time{}
	for _, owner := range owners {
		if !slices.Contains(present, owner) {
			a.since[owner] = cmp.Or(before[owner], now)
		}
	}
}

func (a *absences) isFinal(cluster logicalcluster.Name, now time.Time) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	since, missing := a.since[cluster]
	return missing && now.Sub(since) > absenceGrace
}
