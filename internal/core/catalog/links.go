package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/access"
)

// links are what an offer says of others. An entry names only those that its workspace is shown, and says the same of a hidden one as of one that does not exist.
type links struct {
	// claimed are the dependencies that its claims imply, without their entries.
	claimed   []marketplace.Dependency
	declared  []marketplace.ExportReference
	successor *marketplace.ExportReference
}

func linksOf(export *marketplace.APIExport, offering marketplace.OfferingSpec) links {
	l := links{declared: offering.Dependencies, successor: offering.Successor}
	for _, claim := range export.Spec.PermissionClaims {
		if ref := claim.ClaimReference; isOnOtherAPI(ref) && !serves(export, ref) {
			l.claimed = append(l.claimed, marketplace.Dependency{Claim: &ref, Optional: access.TermsOf(ref, offering.Claims).Optional})
		}
	}
	return l
}

// isOnOtherAPI reports whether a claim is on a kind that some provider exports. kcp's own exports are never a provider's.
func isOnOtherAPI(claim marketplace.ClaimReference) bool {
	return !access.IsBuiltIn(claim) && !strings.HasSuffix(claim.Group, ".kcp.io")
}

func serves(export *marketplace.APIExport, claim marketplace.ClaimReference) bool {
	return export.Status.IdentityHash == claim.IdentityHash &&
		slices.ContainsFunc(export.Spec.Resources, func(r marketplace.ExportedResource) bool { return r.Group == claim.Group && r.Name == claim.Resource })
}

func (l links) count() int {
	if l.successor != nil {
		return len(l.claimed) + len(l.declared) + 1
	}
	return len(l.claimed) + len(l.declared)
}

// cost is about the most that they add to an entry.
func (l links) cost() int { return l.count() * entryOverhead }

// index finds listings, whoever is shown them. Each list is in the order of their names.
type index struct {
	byName     map[string]*Listing
	byExport   map[string][]*Listing
	byResource map[marketplace.ClaimReference][]*Listing
	// linking are those that have links, and are not only for where they are installed.
	linking []*Listing
}

func newIndex() *index {
	return &index{byName: map[string]*Listing{}, byExport: map[string][]*Listing{}, byResource: map[marketplace.ClaimReference][]*Listing{}}
}

func (x *index) add(l *Listing) {
	x.byName[l.Name], x.byExport[l.key.name] = l, append(x.byExport[l.key.name], l)
	for _, r := range l.Spec.APIExport.Spec.Resources {
		served := marketplace.ClaimReference{Group: r.Group, Resource: r.Name, IdentityHash: l.Spec.APIExport.Status.IdentityHash}
		x.byResource[served] = append(x.byResource[served], l)
	}
	if l.links.count() > 0 && !l.OnlyWhereInstalled() {
		x.linking = append(x.linking, l)
	}
}

// named returns the entry's name of an export that a provider refers to, or nothing.
func (x *index) named(ref marketplace.ExportReference, from logicalcluster.Name, shown func(*Listing) bool) string {
	path := cmp.Or(ref.Path, from.String())
	return firstName(x.byExport[ref.Name], func(l *Listing) bool { return (l.path.String() == path || l.key.cluster.String() == path) && shown(l) })
}

func firstName(listings []*Listing, matches func(*Listing) bool) string {
	if i := slices.IndexFunc(listings, matches); i >= 0 {
		return listings[i].Name
	}
	return ""
}

// link gives an entry its dependencies and its successor.
func (x *index) link(e Entry, shown func(*Listing) bool) Entry {
	var all []marketplace.Dependency
	for _, dependency := range e.links.claimed {
		dependency.EntryName = firstName(x.byResource[*dependency.Claim], shown)
		all = append(all, dependency)
	}
	for _, ref := range e.links.declared {
		if name := x.named(ref, e.key.cluster, shown); name != e.Name {
			all = append(all, marketplace.Dependency{EntryName: name})
		}
	}
	e.Status.Dependencies = all
	if ref := e.links.successor; ref != nil {
		e.Status.Successor = x.named(*ref, e.key.cluster, shown)
	}
	return e
}

// hasLinks reports whether the entry names any other.
func (e Entry) hasLinks() bool {
	return e.Status.Successor != "" || slices.ContainsFunc(e.Status.Dependencies, func(d marketplace.Dependency) bool { return d.EntryName != "" })
}

// Linked returns a listing's Available, with the dependencies and the successor that one who is shown some listings gets.
func (c *Catalog) Linked(l *Listing, shown func(*Listing) bool) Entry {
	c.mu.RLock()
	set := c.set()
	c.mu.RUnlock()
	return set.all.link(l.Available(), shown)
}

// reference is one field of an Offering that names another.
type reference struct {
	field string
	marketplace.ExportReference
}

func referencesOf(spec marketplace.OfferingSpec) (all []reference) {
	if spec.Successor != nil {
		all = append(all, reference{"spec.successor", *spec.Successor})
	}
	for i, ref := range spec.Dependencies {
		all = append(all, reference{fmt.Sprintf("spec.dependencies[%d]", i), ref})
	}
	return all
}

// missingReferences goes by what the provider's own workspace is shown, so that it cannot probe for hidden offerings.
func (c *Catalog) missingReferences(cluster logicalcluster.Name, spec marketplace.OfferingSpec) (missing []string) {
	for _, ref := range referencesOf(spec) {
		set := c.set().narrowed(c.audienceOf(cluster))
		if set.all.named(ref.ExportReference, cluster, func(l *Listing) bool { return l.key.cluster == cluster || set.has(l) }) == "" {
			missing = append(missing, fmt.Sprintf("%s (%s in %s)", ref.field, ref.Name, cmp.Or(ref.Path, "this workspace")))
		}
	}
	return missing
}
