package terminal

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/kcp-dev/logicalcluster/v3"

	terminal "github.com/souk-project/souk/apis/terminal/v1alpha1"
	"github.com/souk-project/souk/internal/terminal/protocol"
)

// Limits bound the number of Terminals. Zero means no limit.
type Limits struct {
	PerUser, PerWorkspace uint
}

// registry knows every Terminal, and which of them have been given a workload. It does no I/O.
type registry struct {
	limits func() Limits

	mu        sync.RWMutex
	members   map[logicalcluster.Name]bool
	terminals map[logicalcluster.Name]map[string]*terminal.Terminal
	// admitted is by workload name. It is ahead of the status, so that no race gets round a limit.
	admitted map[string]*terminal.Terminal
	// seen holds the cluster parts of all workspaces that have been members, until settle.
	seen map[string]bool
}

func newRegistry(limits func() Limits) *registry {
	return &registry{
		limits:    limits,
		members:   map[logicalcluster.Name]bool{},
		terminals: map[logicalcluster.Name]map[string]*terminal.Terminal{},
		admitted:  map[string]*terminal.Terminal{},
		seen:      map[string]bool{},
	}
}

func nameOf(t *terminal.Terminal) string { return workloadName(logicalcluster.From(t), t.UID) }

// set records a Terminal; nil once it is gone. It reports whether a workload must go.
func (r *registry) set(cluster logicalcluster.Name, name string, t *terminal.Terminal) (gone bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if old := r.terminals[cluster][name]; old != nil && (t == nil || t.UID != old.UID || t.DeletionTimestamp != nil) {
		delete(r.admitted, nameOf(old))
		gone = true
	}
	if t == nil {
		if delete(r.terminals[cluster], name); len(r.terminals[cluster]) == 0 {
			delete(r.terminals, cluster)
		}
		return gone
	}
	if r.terminals[cluster] == nil {
		r.terminals[cluster] = map[string]*terminal.Terminal{}
	}
	if r.terminals[cluster][name] = t; t.Status.SessionID != "" && t.DeletionTimestamp == nil {
		r.admitted[nameOf(t)] = t
	}
	return gone
}

func (r *registry) setMember(cluster logicalcluster.Name, member bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.members[cluster] = member; !member {
		delete(r.members, cluster)
	} else if r.seen != nil {
		r.seen[clusterPart(cluster)] = true
	}
}

// in returns a workspace's Terminals, the oldest first.
func (r *registry) in(cluster logicalcluster.Name) []*terminal.Terminal {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.SortedFunc(maps.Values(r.terminals[cluster]), func(a, b *terminal.Terminal) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
}

// inUse returns the workspaces that have Terminals.
func (r *registry) inUse() []logicalcluster.Name {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.Collect(maps.Keys(r.terminals))
}

// clusterOf returns the workspace of a workload, if it is wanted.
func (r *registry) clusterOf(name string) (logicalcluster.Name, bool) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if t := r.admitted[name]; t != nil {
		return logicalcluster.From(t), r.members[logicalcluster.From(t)]
	}
	return "", false
}

// wanted is also true, until settle, for the workloads of workspaces that are not
// known: an endpoint slice that was just made lists none of its shards.
func (r *registry) wanted(name string) bool {
	_, wanted := r.clusterOf(name)
	r.mu.RLock()
	defer r.mu.RUnlock()
	return wanted || (r.seen != nil && !r.seen[clusterPartOf(name)])
}

// settle says that a workspace which is still unknown does not exist.
func (r *registry) settle() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.seen = nil
}

// admit gives a Terminal its place within the limits, or says why there is none.
func (r *registry) admit(t *terminal.Terminal) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	cluster := logicalcluster.From(t)
	current := r.terminals[cluster][t.Name]
	if r.admitted[nameOf(t)] != nil || current == nil || current.UID != t.UID || current.DeletionTimestamp != nil {
		return nil
	}
	err := r.room(cluster, t.Name, t.Spec.Creator)
	if err == nil {
		// The caller goes on changing its own copy.
		r.admitted[nameOf(t)] = current
	}
	return err
}

// check is admit for a Terminal that is yet to be created.
func (r *registry) check(cluster logicalcluster.Name, name string, creator terminal.Identity) error {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.room(cluster, name, creator)
}

func (r *registry) room(cluster logicalcluster.Name, name string, creator terminal.Identity) error {
	var ofUser, inWorkspace uint
	for _, other := range r.admitted {
		where := logicalcluster.From(other)
		// One of the same name is either gone by now, or makes kcp answer that it exists.
		if !r.members[where] || (where == cluster && other.Name == name) {
			continue
		}
		if where == cluster {
			inWorkspace++
		}
		if protocol.SameUser(other.Spec.Creator, creator) {
			ofUser++
		}
	}
	switch limits := r.limits(); {
	case limits.PerUser > 0 && ofUser >= limits.PerUser:
		return fmt.Errorf("the limit of %d terminals per user, in all workspaces together, is reached; delete one of yours first", limits.PerUser)
	case limits.PerWorkspace > 0 && inWorkspace >= limits.PerWorkspace:
		return fmt.Errorf("the limit of %d terminals per workspace is reached; delete one here first", limits.PerWorkspace)
	}
	return nil
}
