package terminal

import (
	"fmt"
	"sync"

	"github.com/kcp-dev/logicalcluster/v3"

	terminal "github.com/souk-project/souk/apis/terminal/v1alpha1"
	"github.com/souk-project/souk/internal/terminal/protocol"
)

// Limits bound the number of Terminals. Zero means no limit.
type Limits struct {
	PerUser, PerWorkspace uint
}

// admissions knows which Terminals have been given a workload, and holds the limits. It does no I/O.
type admissions struct {
	limits func() Limits

	mu      sync.RWMutex
	members map[logicalcluster.Name]bool
	// admitted is by workload name. It is ahead of the status, so that no race gets round a limit.
	admitted map[string]*terminal.Terminal
	// seen holds the cluster parts of all workspaces that have been members, until settle.
	seen map[string]bool
}

func newAdmissions(limits func() Limits) *admissions {
	return &admissions{limits: limits, members: map[logicalcluster.Name]bool{}, admitted: map[string]*terminal.Terminal{}, seen: map[string]bool{}}
}

func nameOf(t *terminal.Terminal) string { return workloadName(logicalcluster.From(t), t.UID) }

// endsWith reports whether a Terminal's workload must go, given what now has its name.
func endsWith(t, current *terminal.Terminal) bool {
	return current == nil || current.UID != t.UID || current.DeletionTimestamp != nil
}

// observe takes an event, and reports whether a workload must go.
func (a *admissions) observe(old, current *terminal.Terminal) (gone bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	gone = old != nil && endsWith(old, current)
	if gone {
		delete(a.admitted, nameOf(old))
	}
	if current != nil && current.Status.SessionID != "" && current.DeletionTimestamp == nil {
		a.admitted[nameOf(current)] = current
	}
	return gone
}

func (a *admissions) setMember(cluster logicalcluster.Name, member bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.members[cluster] = member
	if !member {
		delete(a.members, cluster)
	} else if a.seen != nil {
		a.seen[clusterPart(cluster)] = true
	}
}

// clusterOf returns the workspace of a workload, if it is wanted.
func (a *admissions) clusterOf(name string) (logicalcluster.Name, bool) {
	a.mu.RLock()
	defer a.mu.RUnlock()
	if t := a.admitted[name]; t != nil {
		return logicalcluster.From(t), a.members[logicalcluster.From(t)]
	}
	return "", false
}

// wanted is also true, until settle, for the workloads of workspaces that are not
// known: an endpoint slice that was just made lists none of its shards.
func (a *admissions) wanted(name string) bool {
	_, wanted := a.clusterOf(name)
	a.mu.RLock()
	defer a.mu.RUnlock()
	return wanted || (a.seen != nil && !a.seen[clusterPartOf(name)])
}

// settle says that a workspace which is still unknown does not exist.
func (a *admissions) settle() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.seen = nil
}

// admit gives a Terminal its place within the limits, or says why there is none. It calls
// reread for the cached object, as the event that would free the place may have passed already.
func (a *admissions) admit(t *terminal.Terminal, reread func() *terminal.Terminal) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.admitted[nameOf(t)] != nil {
		return nil
	}
	current := reread()
	if endsWith(t, current) {
		return nil
	}
	err := a.checkLimits(logicalcluster.From(t), t.Name, t.Spec.Creator)
	if err == nil {
		a.admitted[nameOf(t)] = current
	}
	return err
}

// check is admit for a Terminal that is yet to be created.
func (a *admissions) check(cluster logicalcluster.Name, name string, creator terminal.Identity) error {
	a.mu.RLock()
	defer a.mu.RUnlock()
	return a.checkLimits(cluster, name, creator)
}

func (a *admissions) checkLimits(cluster logicalcluster.Name, name string, creator terminal.Identity) error {
	var ofUser, inWorkspace uint
	for _, other := range a.admitted {
		where := logicalcluster.From(other)
		// One of the same name is either gone by now, or makes kcp answer that it exists.
		if !a.members[where] || (where == cluster && other.Name == name) {
			continue
		}
		if where == cluster {
			inWorkspace++
		}
		if protocol.SameUser(other.Spec.Creator, creator) {
			ofUser++
		}
	}
	switch limits := a.limits(); {
	case limits.PerUser > 0 && ofUser >= limits.PerUser:
		return fmt.Errorf("the limit of %d terminals per user, in all workspaces together, is reached; delete one of yours first", limits.PerUser)
	case limits.PerWorkspace > 0 && inWorkspace >= limits.PerWorkspace:
		return fmt.Errorf("the limit of %d terminals per workspace is reached; delete one here first", limits.PerWorkspace)
	}
	return nil
}
