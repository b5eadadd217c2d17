package catalog

import (
	"maps"
	"slices"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	"github.com/kcp-dev/sdk/apis/core"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/kit/budget"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// Report holds the facts behind the status of a provider's objects.
type Report struct {
	// Membership is the workspace's binding to the provider export.
	Membership *kcpapi.Binding
	Offerings  []OfferingReport
	Metadata   []MetadataReport
}

// OfferingReport says what became of an Offering.
type OfferingReport struct {
	Offering *marketplace.Offering
	// Rival names the older Offering for the same export, if there is one.
	Rival string
	// Export is nil if it does not exist.
	Export        *marketplace.APIExport
	MetadataFound bool
	// EntryName is empty if there is no entry.
	EntryName string
	// Lean says that the budget has no room for the entry's inline icons and data, and Unlisted that it has none for the entry.
	Lean, Unlisted bool
	Budget         budget.Limit
	// Suspension is the operator's reason for one.
	Suspension string
	// Schemas are those of the export that exist.
	Schemas        []*Schema
	MissingSchemas []string
	// MissingReferences are the fields that name an offering which the provider's workspace is not shown.
	MissingReferences []string
	// FailingClaims are those that kcp cannot apply in some tenant's workspace.
	FailingClaims []marketplace.ClaimReference
	// UnknownClaims are on a resource that no provider exports under their identity.
	UnknownClaims []marketplace.ClaimReference
	// Path is the workspace's confirmed path. Without one, PathAdvice says how to get it.
	Path       logicalcluster.Path
	PathAdvice string
}

// MetadataReport says what became of a ProviderMetadata.
type MetadataReport struct {
	Metadata *marketplace.ProviderMetadata
	// Size is the spec's length as JSON.
	Size int
	// Entries are the names of the entries that carry it, in order.
	Entries []string
	// Lean and Unlisted count those of them that the budget has cut, as in an OfferingReport.
	Lean, Unlisted int
	Suspension     string
	Budget         budget.Limit
}

// Providers returns the workspaces that bind the provider export, in no order.
func (c *Catalog) Providers() []logicalcluster.Name {
	c.mu.RLock()
	defer c.mu.RUnlock()
	var clusters []logicalcluster.Name
	for cluster, p := range c.providers {
		if p.membership != nil {
			clusters = append(clusters, cluster)
		}
	}
	return clusters
}

// Report describes a provider's objects, by name. It is empty for a workspace
// that does not bind the provider export.
func (c *Catalog) Report(cluster logicalcluster.Name) Report {
	c.mu.RLock()
	defer c.mu.RUnlock()
	p := c.providers[cluster]
	if p == nil || p.membership == nil {
		return Report{}
	}

	report := Report{Membership: p.membership}
	offers := p.offers()
	for _, name := range slices.Sorted(maps.Keys(p.offerings)) {
		offering := p.offerings[name]
		report.Offerings = append(report.Offerings, c.reportOffering(p, offering, offers[offering.Spec.APIExportName]))
	}

	used := map[string]*MetadataReport{}
	for name, metadata := range p.metadata {
		used[name] = &MetadataReport{Metadata: metadata.ProviderMetadata, Size: metadata.size, Budget: c.budget, Suspension: c.suspensionOf(cluster)}
	}
	for _, o := range p.offered {
		r := used[o.provider.lean.Name]
		r.Entries = append(r.Entries, o.name)
		switch c.listings[o.key].share {
		case lean:
			r.Lean++
		case unlisted:
			r.Unlisted++
		}
	}
	for _, name := range slices.Sorted(maps.Keys(used)) {
		slices.Sort(used[name].Entries)
		// One of another group is listed, but has no status to keep.
		if version := used[name].Metadata.APIVersion; version == "" || version == marketplace.GroupVersion.String() {
			report.Metadata = append(report.Metadata, *used[name])
		}
	}
	return report
}

func (c *Catalog) reportOffering(p *provider, offering, winner *marketplace.Offering) OfferingReport {
	r := OfferingReport{
		Offering:          offering,
		Export:            p.exports[offering.Spec.APIExportName],
		MetadataFound:     p.metadata[offering.Spec.ProviderMetadataName] != nil,
		Suspension:        c.suspensionOf(p.cluster),
		MissingReferences: c.missingReferences(p.cluster, offering.Spec),
	}
	if winner != offering {
		r.Rival = winner.Name
	} else if listing := c.listings[exportKey{p.cluster, offering.Spec.APIExportName}]; listing != nil {
		r.EntryName, r.Lean, r.Unlisted, r.Budget = listing.Name, listing.share == lean, listing.share == unlisted, c.budget
	}
	if r.Export == nil {
		return r
	}
	for _, resource := range r.Export.Spec.Resources {
		if schema := p.schemas[resource.Schema]; schema == nil {
			r.MissingSchemas = append(r.MissingSchemas, resource.Schema)
		} else {
			r.Schemas = append(r.Schemas, schema)
		}
	}
	for _, claim := range r.Export.Spec.PermissionClaims {
		if c.claims.failing[exportClaim{exportKey{p.cluster, r.Export.Name}, claim.ClaimReference}] > 0 {
			r.FailingClaims = append(r.FailingClaims, claim.ClaimReference)
		}
		if c.claims.isUnknown(claim.ClaimReference) {
			r.UnknownClaims = append(r.UnknownClaims, claim.ClaimReference)
		}
	}
	var confirmed bool
	r.Path, confirmed = c.paths.Path(p.cluster)
	if !confirmed {
		r.PathAdvice = c.paths.Advice(PathHint(r.Export))
	}
	return r
}

// UnconfirmedHint returns the path that a provider's exports claim, while it has
// no confirmed one.
func (c *Catalog) UnconfirmedHint(cluster logicalcluster.Name) (logicalcluster.Path, bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	p := c.providers[cluster]
	if _, confirmed := c.paths.Path(cluster); confirmed || p == nil || p.membership == nil || len(p.exports) == 0 {
		return logicalcluster.None, false
	}
	hint := PathHint(p.exports[slices.Min(slices.Collect(maps.Keys(p.exports)))])
	// kcp also routes a path that starts at any logical cluster's name, which would give a workspace a path of its choice.
	return hint, hint.IsValid() && strings.HasPrefix(hint.String(), core.RootCluster.String()+":")
}

// PathHint returns the path that an export claims to be at.
func PathHint(export *marketplace.APIExport) logicalcluster.Path {
	return logicalcluster.NewPath(export.Annotations[core.LogicalClusterPathAnnotationKey])
}
