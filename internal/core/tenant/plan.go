package tenant

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/access"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// Plan is what installing an entry would do.
type Plan struct {
	Entry       *marketplace.MarketplaceEntry
	BindingName string
	// Access describes the entry's claims as they stand before the plan is carried out.
	Access []marketplace.ClaimStatus
	// Answers are those that the plan writes.
	Answers []kcpapi.Answer

	// binding is the APIBinding to create, or nil if the workspace has one.
	binding client.Object
	// stranded is the APIBinding that it replaces, if any.
	stranded *kcpapi.Binding
}

// ErrObstacle is in the error for another APIBinding that is in the way.
var ErrObstacle = errors.New("cannot install")

// Annotate adds to the APIBinding that the plan creates, if any. It leaves out an empty value.
func (p *Plan) Annotate(key, value string) {
	if p.Creates() && value != "" {
		p.binding.GetAnnotations()[key] = value
	}
}

// Creates reports whether the entry is not installed yet.
func (p *Plan) Creates() bool { return p.binding != nil }

// Widens reports whether the workspace already grants some of a claim.
func (p *Plan) Widens(claim marketplace.PermissionClaim) bool {
	return slices.ContainsFunc(p.Access, func(c marketplace.ClaimStatus) bool {
		return c.ClaimReference == claim.ClaimReference && c.Granted != nil
	})
}

// Rebinds reports whether the plan replaces a binding that has lost its export, and keeps that binding's objects.
func (p *Plan) Rebinds() bool { return p.stranded != nil }

// PlanInstall finds what stands in the way of installing an entry, and has kcp
// check by a dry run that the user may bind it. It changes nothing. With ErrMayNotInstall
// comes a plan that is good only for its Manifest.
func (c *Client) PlanInstall(ctx context.Context, entry *marketplace.MarketplaceEntry, choices Choices) (*Plan, error) {
	if err := requireClaims(entry); err != nil {
		return nil, err
	}
	bindings, err := c.Bindings(ctx)
	if err != nil {
		return nil, err
	}
	export := &entry.Spec.APIExport
	claims := export.Spec.PermissionClaims
	plan := &Plan{Entry: entry, Access: access.Requests(claims, entry.Spec.Claims...)}

	existing, others := kcpapi.BindingFor(export, bindings), bindings
	if i := slices.IndexFunc(bindings, func(b *kcpapi.Binding) bool { return b.StrandedFrom(export) }); i >= 0 && existing == nil {
		plan.stranded, others = bindings[i], slices.Concat(bindings[:i], bindings[i+1:])
		if err := c.checkRelease(ctx, plan.stranded, entry); err != nil {
			return nil, err
		}
	}
	if existing == nil || !existing.Bound {
		if err := blocker(c.version, entry, others); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrObstacle, err)
		}
	}
	if existing != nil {
		if existing.Deleting {
			return nil, fmt.Errorf("%w: APIBinding %s is still being deleted; install again once it is gone", ErrObstacle, existing.Name)
		}
		plan.BindingName, plan.Access = existing.Name, access.Compare(claims, existing, bindings, entry.Spec.Claims...)
	}
	if plan.Answers, err = choices.answers(c.version, &entry.Spec, plan.Access, existing != nil); err != nil || existing != nil {
		return plan, err
	}

	plan.BindingName = export.Name
	if slices.ContainsFunc(bindings, func(b *kcpapi.Binding) bool { return b.Name == export.Name }) {
		plan.BindingName = entry.Name
	}
	plan.binding, err = c.newBinding(ctx, plan.BindingName, entry, plan.Answers)
	if err != nil || !plan.Rebinds() {
		return plan, err
	}
	if !choices.isZero() {
		return nil, fmt.Errorf("%w: APIBinding %s must first be bound anew, which keeps its answers to claims; change those afterwards", ErrObstacle, plan.stranded.Name)
	}
	// The operator who binds anew does not answer claims for the tenant.
	plan.BindingName, plan.Answers, plan.Access = plan.stranded.Name, nil, access.Grants(plan.stranded)
	return plan, c.version.TakeOver(ctx, c.kcp, plan.stranded.Name, plan.binding)
}

// blocker names a binding that would keep one to the entry's export from completing.
func blocker(version kcpapi.Version, entry *marketplace.MarketplaceEntry, bindings []*kcpapi.Binding) error {
	for _, b := range bindings {
		if b.RefersTo(&entry.Spec.APIExport) {
			continue
		}
		remove := "`souk marketplace uninstall " + BindingPrefix + b.Name + "`"
		if b.Dangling() && version == kcpapi.V1alpha1 {
			return fmt.Errorf("APIBinding %s blocks this: its export %s is gone, and this kcp completes no new binding beside it. Remove it with %s", b.Name, b.ExportName, remove)
		}
		for _, kind := range entry.Spec.Kinds {
			if resource := (schema.GroupResource{Group: kind.Group, Resource: kind.Resource}); slices.Contains(b.Resources, resource) {
				return fmt.Errorf("APIBinding %s blocks this: it already provides %s. To replace it, first run %s", b.Name, resource, remove)
			}
		}
	}
	return nil
}
