package tenant

import (
	"context"
	"fmt"
	"slices"
	"strings"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/catalog"
)

// lacks reports whether a stored entry had no room for a part.
func lacks(entry *marketplace.MarketplaceEntry, part string) bool {
	return slices.Contains(strings.Split(entry.Annotations[marketplace.TruncatedAnnotation], ","), part)
}

// requireClaims refuses an entry without its export's claims, which would seem to ask for nothing.
func requireClaims(entry *marketplace.MarketplaceEntry) error {
	if lacks(entry, catalog.TruncatedClaims) {
		return fmt.Errorf("the stored copy of %s is too small for its permission claims; pass --marketplace-url to read the whole entry", entry.Name)
	}
	return nil
}

// CompleteAccess fills in the status of an entry that lacks its account of access, such as a stored one that had no room for it.
func (c *Client) CompleteAccess(ctx context.Context, entry *marketplace.MarketplaceEntry) (err error) {
	missing := len(entry.Status.Claims) == 0 && len(entry.Spec.APIExport.Spec.PermissionClaims) > 0
	err = requireClaims(entry)
	if err == nil && entry.Spec.APIBindingName != "" && (missing || lacks(entry, catalog.TruncatedStatus)) {
		stored := entry.Status
		_, entry.Status, err = c.Status(ctx, &entry.Spec)
		entry.Status.Dependencies, entry.Status.Successor, entry.Status.AccessRequests = stored.Dependencies, stored.Successor, stored.AccessRequests
	}
	return err
}
