package marketplace

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/kit/fleet"
	"github.com/souk-project/souk/internal/kit/status"
)

// fingerprintKey holds a cached entry's fingerprint. It is no valid annotation key, so it cannot come from kcp.
const fingerprintKey = "(fingerprint)"

// trimEntry leaves only a fingerprint in the cache, since there are as many stored entries as entries times tenants.
func trimEntry(entry *marketplace.MarketplaceEntry) {
	if entry.Annotations[fingerprintKey] != "" {
		return
	}
	fingerprint := catalog.Fingerprint(entry)
	fleet.KeepAnnotations(entry)
	entry.Annotations[fingerprintKey] = fingerprint
	entry.Spec, entry.Status = marketplace.MarketplaceEntrySpec{}, marketplace.MarketplaceEntryStatus{}
}

// readStored returns the metadata of a workspace's copies, with their fingerprints, by name.
func readStored(ctx context.Context, c client.Reader, opts client.ListOptions) (map[string]metav1.ObjectMeta, error) {
	stored := map[string]metav1.ObjectMeta{}
	for {
		var list marketplace.MarketplaceEntryList
		if err := c.List(ctx, &list, &opts); err != nil {
			return nil, err
		}
		for i := range list.Items {
			trimEntry(&list.Items[i])
			stored[list.Items[i].Name] = list.Items[i].ObjectMeta
		}
		// The cache's lists have a token that leads nowhere.
		if opts.Limit == 0 || list.Continue == "" {
			return stored, nil
		}
		opts.Continue = list.Continue
	}
}

// store returns the last copy that it has written, if any.
func store(ctx context.Context, c client.Client, stored map[string]metav1.ObjectMeta, wanted []catalog.Entry) (last *marketplace.MarketplaceEntry, err error) {
	var outdated []catalog.Entry
	unwanted := sets.KeySet(stored)
	for _, entry := range wanted {
		unwanted.Delete(entry.Name)
		if stored[entry.Name].Annotations[fingerprintKey] != entry.StoredFingerprint() {
			outdated = append(outdated, entry)
		}
	}

	for name := range unwanted {
		status.Count("MarketplaceEntry", "delete")
		if err := c.Delete(ctx, &marketplace.MarketplaceEntry{ObjectMeta: metav1.ObjectMeta{Name: name}}); client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("delete entry %s: %w", name, err)
		}
	}
	var errs []error
	for _, entry := range outdated {
		obj := entry.Stored().DeepCopy()
		err := write(ctx, c, obj, stored[entry.Name].ResourceVersion)
		if err == nil {
			last = obj
		} else if status.UnlessStale(err) != nil {
			errs = append(errs, fmt.Errorf("store entry %s: %w", entry.Name, err))
			// Any other failure is the workspace's or kcp's, and would repeat for each entry.
			if !apierrors.IsInvalid(err) {
				break
			}
		}
	}
	return last, errors.Join(errs...)
}

func write(ctx context.Context, c client.Client, obj *marketplace.MarketplaceEntry, resourceVersion string) error {
	if resourceVersion == "" {
		status.Count("MarketplaceEntry", "create")
		return c.Create(ctx, obj)
	}
	obj.ResourceVersion = resourceVersion
	status.Count("MarketplaceEntry", "update")
	return c.Update(ctx, obj)
}

// awaitCached keeps the next reconcile, which the first write's event has already asked for, from repeating the last writes.
// Giving up costs only those repeats, which kcp refuses.
func awaitCached(ctx context.Context, c client.Reader, written *marketplace.MarketplaceEntry) {
	_ = wait.PollUntilContextTimeout(ctx, 2*time.Millisecond, time.Second, true, func(ctx context.Context) (bool, error) {
		var cached marketplace.MarketplaceEntry
		err := c.Get(ctx, client.ObjectKeyFromObject(written), &cached)
		return cached.ResourceVersion == written.ResourceVersion, client.IgnoreNotFound(err)
	})
}
