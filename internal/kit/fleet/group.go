package fleet

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/kcp-dev/logicalcluster/v3"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// ErrNotMember says that a workspace has no Bound binding to the export.
var ErrNotMember = errors.New("it does not bind the export")

// Group is the fleets of exports that stand in for each other. For a workspace in several, the first one counts.
type Group []*Fleet

// AddTo has a manager run the fleets.
func (g Group) AddTo(mgr manager.Manager) error {
	var errs []error
	for _, f := range g {
		errs = append(errs, mgr.Add(f))
	}
	return errors.Join(errs...)
}

// Client reaches a member through its export, and caches nothing. It is made on demand, so an idle workspace costs none.
func (g Group) Client(cluster logicalcluster.Name) (client.Client, error) {
	for _, f := range g {
		f.mu.RLock()
		s := f.members[cluster]
		f.mu.RUnlock()
		if s != nil {
			return client.New(kcpapi.InWorkspace(s.config, cluster.Path()), client.Options{Scheme: kcpapi.Scheme, Mapper: kcpapi.Mapper, HTTPClient: s.http})
		}
	}
	return nil, fmt.Errorf("workspace %s: %w", cluster, ErrNotMember)
}

// Members returns the workspaces that bind one of the exports, in no order.
func (g Group) Members() []logicalcluster.Name {
	all := map[logicalcluster.Name]*shard{}
	for _, f := range g {
		f.mu.RLock()
		maps.Copy(all, f.members)
		f.mu.RUnlock()
	}
	return slices.Collect(maps.Keys(all))
}

// Synced returns that channel of each fleet.
func (g Group) Synced() []<-chan struct{} {
	var all []<-chan struct{}
	for _, f := range g {
		all = append(all, f.Synced())
	}
	return all
}

// Ready says what those are waiting for.
func (g Group) Ready() error {
	for _, f := range g {
		if err := f.Ready(); err != nil {
			return err
		}
	}
	return nil
}
