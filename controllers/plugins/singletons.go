package plugins

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/kcp-dev/logicalcluster/v3"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
)

// slot is a definition in an organization. A singleton may have one instance there.
type slot struct {
	definition   string
	organization logicalcluster.Name
}

// slotOf has no organization until the status records one.
func slotOf(p *plugins.AdminPlugin) slot {
	return slot{p.Spec.Definition, logicalcluster.Name(p.Status.Organization)}
}

func (s slot) String() string { return s.definition + "/" + s.organization.String() }

// singletons lets one instance of a singleton into each organization.
type singletons struct {
	// find reads the cache by an index.
	find func(field, value string) []*plugins.AdminPlugin

	mu sync.Mutex
	// reserved is ahead of the status, or two reconciles could both find a slot free.
	reserved map[slot]*plugins.AdminPlugin
}

// claim gives an instance its slot, or returns the one that has it. Of several from before a definition became a singleton, the oldest keeps it.
func (s *singletons) claim(p *plugins.AdminPlugin, organization logicalcluster.Name) (holder *plugins.AdminPlugin) {
	s.mu.Lock()
	defer s.mu.Unlock()
	wanted := slot{p.Spec.Definition, organization}
	holders := s.find(bySlot, wanted.String())
	if reserved := s.reserved[wanted]; reserved != nil {
		holders = append(holders, reserved)
	}
	if len(holders) > 0 {
		oldest := slices.MinFunc(holders, func(a, b *plugins.AdminPlugin) int {
			return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.UID, b.UID))
		})
		if oldest.UID != p.UID {
			return oldest
		}
	}
	// No event would end the reservation of an instance that has already gone.
	if slices.ContainsFunc(s.find(byAddress, addressOf(p).String()), func(cached *plugins.AdminPlugin) bool { return cached.UID == p.UID }) {
		s.reserved[wanted] = p
	}
	return nil
}

// release takes an instance that is gone, and returns the workspaces of those that may have waited for its slot.
func (s *singletons) release(p *plugins.AdminPlugin) (waiting []logicalcluster.Name) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := len(s.reserved)
	maps.DeleteFunc(s.reserved, func(_ slot, holder *plugins.AdminPlugin) bool { return holder.UID == p.UID })
	if len(s.reserved) == before && p.Status.Organization == "" {
		return nil
	}
	for _, other := range slices.Concat(s.find(bySlot, slot{definition: p.Spec.Definition}.String()), s.find(bySlot, slotOf(p).String())) {
		waiting = append(waiting, logicalcluster.From(other))
	}
	return waiting
}
