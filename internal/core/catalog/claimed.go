package catalog

import (
	"github.com/kcp-dev/logicalcluster/v3"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
)

// exportClaim is one claim of one export.
type exportClaim struct {
	export exportKey
	claim  marketplace.ClaimReference
}

// claimIndex holds what a provider's report needs to know of other workspaces.
type claimIndex struct {
	// failing counts the bindings for which kcp cannot apply a claim.
	failing map[exportClaim]int
	// exported counts the exports that have a resource under an identity.
	exported map[marketplace.ClaimReference]int
	// claimants counts each workspace's exports that claim such a resource.
	claimants map[marketplace.ClaimReference]map[logicalcluster.Name]int
}

func newClaimIndex() claimIndex {
	return claimIndex{map[exportClaim]int{}, map[marketplace.ClaimReference]int{}, map[marketplace.ClaimReference]map[logicalcluster.Name]int{}}
}

// countFailures adds a tenant's failing claims, or with a delta of -1 takes them away.
func (x claimIndex) countFailures(change *Change, t *tenant, delta int) {
	if t.membership == nil {
		return
	}
	for _, binding := range t.bindings {
		if binding.ClaimsError == "" || binding.Deleting {
			continue
		}
		for _, answer := range binding.Claims {
			if answer.Accepted && !answer.Applied && add(x.failing, exportClaim{exportKey{binding.ExportCluster, binding.ExportName}, answer.ClaimReference}, delta) {
				change.Providers = append(change.Providers, binding.ExportCluster)
			}
		}
	}
}

// countExport does the same for an export's resources and claims. The export may be nil.
func (x claimIndex) countExport(change *Change, cluster logicalcluster.Name, export *marketplace.APIExport, delta int) {
	if export == nil {
		return
	}
	for _, resource := range export.Spec.Resources {
		ref := marketplace.ClaimReference{Group: resource.Group, Resource: resource.Name, IdentityHash: export.Status.IdentityHash}
		if add(x.exported, ref, delta) {
			for claimant := range x.claimants[ref] {
				change.Providers = append(change.Providers, claimant)
			}
		}
	}
	for _, claim := range export.Spec.PermissionClaims {
		ref := claim.ClaimReference
		if x.claimants[ref] == nil {
			x.claimants[ref] = map[logicalcluster.Name]int{}
		}
		add(x.claimants[ref], cluster, delta)
		if len(x.claimants[ref]) == 0 {
			delete(x.claimants, ref)
		}
	}
}

// isUnknown reports whether no provider exports what a claim is on.
func (x claimIndex) isUnknown(claim marketplace.ClaimReference) bool {
	return isOnOtherAPI(claim) && x.exported[claim] == 0
}

// add changes a count, and reports whether it has become zero or ceased to be.
func add[K comparable](counts map[K]int, key K, delta int) bool {
	before := counts[key]
	counts[key] += delta
	if counts[key] == 0 {
		delete(counts, key)
	}
	return before == 0 || before+delta == 0
}
