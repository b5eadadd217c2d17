package lookup

import (
	"net/http"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
)

// acceptedClaim names one of an entry's claims. Any further field of it says what the user was shown.
type acceptedClaim struct {
	marketplace.ClaimReference
	All              *bool                          `json:"all"`
	ResourceSelector []marketplace.ResourceSelector `json:"resourceSelector"`
	Verbs            []string                       `json:"verbs"`
	DefaultSelector  *marketplace.ClaimSelector     `json:"defaultSelector"`
}

func (a acceptedClaim) names(claim marketplace.PermissionClaim) bool {
	return a.Group == claim.Group && a.Resource == claim.Resource && (a.IdentityHash == "" || a.IdentityHash == claim.IdentityHash)
}

func (a acceptedClaim) describes(claim marketplace.PermissionClaim) bool {
	return (a.All == nil || *a.All == claim.All) &&
		(a.Verbs == nil || sets.New(a.Verbs...).Equal(sets.New(claim.Verbs...))) &&
		(a.ResourceSelector == nil || slices.Equal(a.ResourceSelector, claim.ResourceSelector)) &&
		(a.DefaultSelector == nil || equality.Semantic.DeepEqual(a.DefaultSelector, claim.DefaultSelector))
}

// spellsOut reports whether accepted has a claim with its verbs and its reach. A bare name is no consent to more than is granted already.
func spellsOut(accepted []acceptedClaim, claim marketplace.PermissionClaim) bool {
	return slices.ContainsFunc(accepted, func(a acceptedClaim) bool {
		return a.names(claim) && a.Verbs != nil && (a.All != nil || a.DefaultSelector != nil || a.ResourceSelector != nil)
	})
}

// chosen returns the offered claims that are accepted. It refuses if the provider now asks for anything else than what was shown.
func chosen(offered []marketplace.PermissionClaim, accepted []acceptedClaim) (claims []marketplace.PermissionClaim, _ error) {
	for i, a := range accepted {
		resource := schema.GroupResource{Group: a.Group, Resource: a.Resource}
		named := slices.DeleteFunc(slices.Clone(offered), func(claim marketplace.PermissionClaim) bool { return !a.names(claim) })
		switch {
		case len(named) == 0:
			return nil, refuse(http.StatusConflict, "ClaimsDiffer", "acceptedClaims[%d]: the entry has no claim on %q; read it again", i, resource)
		case len(named) > 1:
			return nil, badRequest("acceptedClaims[%d]: the entry has several claims on %s; add identityHash", i, resource)
		case !a.describes(named[0]):
			return nil, refuse(http.StatusConflict, "ClaimsDiffer", "acceptedClaims[%d]: the entry's claim on %s has other verbs or selectors; read it again, and ask the user", i, resource)
		case !slices.ContainsFunc(claims, a.names):
			claims = append(claims, named[0])
		}
	}
	return claims, nil
}
