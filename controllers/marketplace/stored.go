package marketplace

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/util/wait"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/kit/fleet"
)

// fingerprintKey holds a trimmed entry's fingerprint. It is no valid annotation key, so it cannot come from kcp.
const fingerprintKey = "(fingerprint)"

// storedEntries knows the entries in kcp by their fingerprints alone, since there are as many as entries times tenants.
type storedEntries struct {
	mu      sync.RWMutex
	entries map[logicalcluster.Name]map[string]storedEntry
}

type storedEntry struct {
	resourceVersion, fingerprint string
}

// watch returns the kind that keeps them up to date.
func (s *storedEntries) watch(changed func(...logicalcluster.Name)) fleet.Kind {
	s.entries = map[logicalcluster.Name]map[string]storedEntry{}
	return fleet.Watch(&marketplace.MarketplaceEntry{}, trimEntry, func(cluster logicalcluster.Name, name string, entry *marketplace.MarketplaceEntry) {
		s.set(cluster, name, entry)
		changed(cluster)
	})
}

func trimEntry(entry *marketplace.MarketplaceEntry) {
	if entry.Annotations[fingerprintKey] != "" {
		return
	}
	fingerprint := catalog.Fingerprint(entry)
	fleet.KeepAnnotations(entry)
	entry.Annotations[fingerprintKey] = fingerprint
	entry.Spec, entry.Status = marketplace.MarketplaceEntrySpec{}, marketplace.MarketplaceEntryStatus{}
}

func (s *storedEntries) set(cluster logicalcluster.Name, name string, entry *marketplace.MarketplaceEntry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if entry == nil {
		if delete(s.entries[cluster], name); len(s.entries[cluster]) == 0 {
			delete(s.entries, cluster)
		}
		return
	}
	if s.entries[cluster] == nil {
		s.entries[cluster] = map[string]storedEntry{}
	}
	s.entries[cluster][name] = storedEntry{entry.ResourceVersion, entry.Annotations[fingerprintKey]}
}

// in returns a workspace's entries, by name.
func (s *storedEntries) in(cluster logicalcluster.Name) map[string]storedEntry {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return maps.Clone(s.entries[cluster])
}

// await keeps the next pass, which the first write's event has already asked for, from repeating the last writes.
// Giving up costs only those repeats, which kcp refuses.
func (s *storedEntries) await(ctx context.Context, cluster logicalcluster.Name, written *marketplace.MarketplaceEntry) {
	_ = wait.PollUntilContextTimeout(ctx, 2*time.Millisecond, time.Second, true, func(context.Context) (bool, error) {
		s.mu.RLock()
		defer s.mu.RUnlock()
		return s.entries[cluster][written.Name].resourceVersion == written.ResourceVersion, nil
	})
}
