package plugins

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/types"

	plugins "github.com/souk-project/souk/apis/plugins/v1alpha1"
)

// address is an AdminPlugin's.
type address struct {
	cluster logicalcluster.Name
	name    string
}

func addressOf(p *plugins.AdminPlugin) address { return address{logicalcluster.From(p), p.Name} }

// seat is a definition's place in an organization. A singleton's has room for one.
type seat struct {
	definition   string
	organization logicalcluster.Name
}

// roll knows the AdminPlugins of all workspaces by their definitions, and which of them have been given a seat.
type roll struct {
	instances map[string]map[types.UID]*plugins.AdminPlugin
	seated    map[seat]map[types.UID]bool
	seatOf    map[types.UID]seat
}

func newRoll() roll {
	return roll{instances: map[string]map[types.UID]*plugins.AdminPlugin{}, seated: map[seat]map[types.UID]bool{}, seatOf: map[types.UID]seat{}}
}

func (r roll) add(p *plugins.AdminPlugin) {
	if r.instances[p.Spec.Definition] == nil {
		r.instances[p.Spec.Definition] = map[types.UID]*plugins.AdminPlugin{}
	}
	r.instances[p.Spec.Definition][p.UID] = p
	if p.Status.Organization != "" {
		r.sit(p.UID, seat{p.Spec.Definition, logicalcluster.Name(p.Status.Organization)})
	}
}

func (r roll) sit(uid types.UID, s seat) {
	if r.seated[s] == nil {
		r.seated[s] = map[types.UID]bool{}
	}
	r.seated[s][uid], r.seatOf[uid] = true, s
}

// remove returns the workspaces of those who may have waited for its seat.
func (r roll) remove(p *plugins.AdminPlugin) (waiting []logicalcluster.Name) {
	others := r.instances[p.Spec.Definition]
	if delete(others, p.UID); len(others) == 0 {
		delete(r.instances, p.Spec.Definition)
	}
	s, hadSeat := r.seatOf[p.UID]
	if !hadSeat {
		return nil
	}
	delete(r.seatOf, p.UID)
	if delete(r.seated[s], p.UID); len(r.seated[s]) == 0 {
		delete(r.seated, s)
	}
	for uid, other := range others {
		if theirs, seated := r.seatOf[uid]; !seated || theirs == s {
			waiting = append(waiting, logicalcluster.From(other))
		}
	}
	return waiting
}

// claim gives an instance its seat, or returns the one that has it. The seat is taken here, before
// the status says so, or two passes could both find it free. Of several from before a definition became a singleton, the oldest keeps it.
func (r roll) claim(p *plugins.AdminPlugin, organization logicalcluster.Name, singleton bool) (holder *plugins.AdminPlugin) {
	s, all := seat{p.Spec.Definition, organization}, r.instances[p.Spec.Definition]
	if singleton && len(r.seated[s]) > 0 {
		oldest := slices.MinFunc(slices.Collect(maps.Keys(r.seated[s])), func(a, b types.UID) int {
			return cmp.Or(all[a].CreationTimestamp.Compare(all[b].CreationTimestamp.Time), cmp.Compare(a, b))
		})
		if oldest != p.UID {
			return all[oldest]
		}
	}
	if all[p.UID] != nil {
		r.sit(p.UID, s)
	}
	return nil
}

func (s *store) claim(p *plugins.AdminPlugin, organization logicalcluster.Name, singleton bool) (holder *plugins.AdminPlugin) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.roll.claim(p, organization, singleton)
}

// instances returns a definition's AdminPlugins in all workspaces, in no order.
func (s *store) instances(definition string) []*plugins.AdminPlugin {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Collect(maps.Values(s.roll.instances[definition]))
}
