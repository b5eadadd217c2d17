package catalog

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// The claims that answers rest on.
var (
	BindingsClaim      = schema.GroupResource{Group: "apis.kcp.io", Resource: "apibindings"}
	ExportsClaim       = schema.GroupResource{Group: "apis.kcp.io", Resource: "apiexports"}
	SchemasClaim       = schema.GroupResource{Group: "apis.kcp.io", Resource: "apiresourceschemas"}
	WorkspacesClaim    = schema.GroupResource{Group: "tenancy.kcp.io", Resource: "workspaces"}
	AccessReviewsClaim = schema.GroupResource{Group: "authorization.k8s.io", Resource: "subjectaccessreviews"}
)

var (
	// ErrNotMember says that the workspace has no Bound binding to the marketplace.
	ErrNotMember = errors.New("the workspace's binding to the marketplace has not been seen")
	// ErrClaimPending says that kcp has yet to show the workspace's bindings.
	ErrClaimPending = errors.New("kcp is still applying the marketplace's permission claims in this workspace")
)

// ClaimError says that a workspace withholds a claim that Souk needs.
type ClaimError struct {
	Binding string
	Claim   schema.GroupResource
}

func (e *ClaimError) Error() string {
	return fmt.Sprintf("APIBinding %s does not accept the permission claim on %s: accept it, for all objects and with the export's verbs, under spec.permissionClaims", e.Binding, e.Claim)
}

// RequireClaim returns a ClaimError unless the binding accepts a claim in full.
func RequireClaim(binding *kcpapi.Binding, claim schema.GroupResource) error {
	if decision, _ := binding.Decision(claim); !decision.Accepted || decision.Narrowed() || !hasVerbs(decision) {
		return &ClaimError{Binding: binding.Name, Claim: claim}
	}
	return nil
}

// hasVerbs checks the only claim that is not used by listing, which any accepted claim allows.
func hasVerbs(decision kcpapi.ClaimDecision) bool {
	return decision.GroupResource() != AccessReviewsClaim || slices.Contains(decision.Verbs, "create") || slices.Contains(decision.Verbs, "*")
}

// checkTenant says why a workspace cannot be told what it has installed.
//
// Any rejected claim is an error. A claim that is merely unanswered is one only
// if it is needed, so that an upgrade which adds a claim strands nobody.
func checkTenant(membership *kcpapi.Binding) error {
	if membership == nil {
		return ErrNotMember
	}
	if err := RequireClaim(membership, BindingsClaim); err != nil {
		return err
	}
	for _, claim := range membership.Claims {
		if !claim.Accepted {
			return &ClaimError{Binding: membership.Name, Claim: claim.GroupResource()}
		}
	}
	if decision, _ := membership.Decision(BindingsClaim); !decision.Applied {
		return ErrClaimPending
	}
	return nil
}
