package tenant

import (
	"slices"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/access"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// Need is an API that an entry needs, and that the workspace lacks.
type Need struct {
	marketplace.Dependency
	// By is the entry that needs it. Entry is the one that has it, or nil if the workspace is shown none.
	By, Entry *marketplace.MarketplaceEntry
}

// Needs returns what a workspace lacks for an entry, apart from the APIs behind claims that it declines or has rejected. It has each entry once.
func Needs(entry *marketplace.MarketplaceEntry, entries []marketplace.MarketplaceEntry, bindings []*kcpapi.Binding, declined []string) (needs []Need) {
	for _, dependency := range entry.Status.Dependencies {
		if claim := dependency.Claim; claim != nil && (access.IsServed(*claim, bindings) || isRejected(entry, *claim) || slices.Contains(declined, claim.GroupResource().String())) {
			continue
		}
		need := Need{Dependency: dependency, By: entry}
		if i := slices.IndexFunc(entries, func(e marketplace.MarketplaceEntry) bool { return e.Name == dependency.EntryName }); i >= 0 {
			need.Entry = &entries[i]
		}
		switch known := slices.IndexFunc(needs, func(other Need) bool { return need.Entry != nil && other.Entry == need.Entry }); {
		case need.Entry != nil && kcpapi.BindingFor(&need.Entry.Spec.APIExport, bindings) != nil:
		case known < 0:
			needs = append(needs, need)
		case !need.Optional:
			needs[known] = need
		}
	}
	return needs
}

func isRejected(entry *marketplace.MarketplaceEntry, ref marketplace.ClaimReference) bool {
	return slices.ContainsFunc(entry.Status.Claims, func(claim marketplace.ClaimStatus) bool {
		return claim.ClaimReference == ref && claim.Withheld && claim.Granted == nil
	})
}

// Dependents returns the installed entries that need an installation.
func Dependents(in Installation, entries []marketplace.MarketplaceEntry) (dependents []*marketplace.MarketplaceEntry) {
	for i := range entries {
		entry := &entries[i]
		needs := func(d marketplace.Dependency) bool {
			if d.Claim != nil {
				return access.IsServed(*d.Claim, []*kcpapi.Binding{in.Binding}) && !isRejected(entry, *d.Claim)
			}
			return in.Listed != nil && d.EntryName == in.Listed.Name
		}
		if entry.Spec.APIBindingName != "" && entry.Spec.APIBindingName != in.Name && slices.ContainsFunc(entry.Status.Dependencies, needs) {
			dependents = append(dependents, entry)
		}
	}
	return dependents
}
