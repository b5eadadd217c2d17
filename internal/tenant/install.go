package tenant

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	apisv1alpha1 "github.com/kcp-dev/sdk/apis/apis/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/catalog"
	"github.com/souk-project/souk/internal/kcpapi"
)

// settleTime is how long kcp's and Souk's caches get to catch up.
const settleTime = 5 * time.Second

// Plan is what installing an entry would do.
type Plan struct {
	Entry       *marketplace.MarketplaceEntry
	BindingName string
	// Claims are those that the user has yet to accept.
	Claims []marketplace.PermissionClaim
	// binding is the APIBinding to create, or nil if the workspace has one, which is existing.
	binding  client.Object
	existing *kcpapi.Binding
}

// ErrObstacle is in the error for another APIBinding that is in the way.
var ErrObstacle = errors.New("cannot install")

// Annotate adds to the APIBinding that the plan creates, if any. It leaves out an empty value.
func (p *Plan) Annotate(key, value string) {
	if p.Creates() && value != "" {
		p.binding.GetAnnotations()[key] = value
	}
}

// Unaccepted returns those of some claims that are still open once the plan is carried out.
func (p *Plan) Unaccepted(claims []marketplace.PermissionClaim) []marketplace.ClaimReference {
	return slices.DeleteFunc(cmp.Or(p.existing, &kcpapi.Binding{}).Unaccepted(claims), func(open marketplace.ClaimReference) bool {
		return slices.ContainsFunc(p.Claims, func(claim marketplace.PermissionClaim) bool { return claim.ClaimReference == open })
	})
}

// Creates reports whether the entry is not installed yet.
func (p *Plan) Creates() bool { return p.binding != nil }

// PlanInstall finds what stands in the way of installing an entry, and has kcp
// check by a dry run that the user may bind it. It changes nothing.
func (c *Client) PlanInstall(ctx context.Context, entry *marketplace.MarketplaceEntry) (*Plan, error) {
	if slices.Contains(strings.Split(entry.Annotations[marketplace.TruncatedAnnotation], ","), catalog.TruncatedClaims) {
		return nil, fmt.Errorf("the stored copy of %s is too small for its permission claims; pass --marketplace-url to read the whole entry", entry.Name)
	}
	bindings, err := c.Bindings(ctx)
	if err != nil {
		return nil, err
	}
	export := &entry.Spec.APIExport
	plan := &Plan{Entry: entry, Claims: slices.Clone(export.Spec.PermissionClaims)}

	existing := kcpapi.BindingFor(export, bindings)
	if existing == nil || !existing.Bound {
		if err := blocker(c.version, entry, bindings); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrObstacle, err)
		}
	}
	if existing != nil {
		if existing.Deleting {
			return nil, fmt.Errorf("%w: APIBinding %s is still being deleted; install again once it is gone", ErrObstacle, existing.Name)
		}
		open := existing.Unaccepted(plan.Claims)
		plan.BindingName, plan.existing = existing.Name, existing
		plan.Claims = slices.DeleteFunc(plan.Claims, func(claim marketplace.PermissionClaim) bool { return !slices.Contains(open, claim.ClaimReference) })
		return plan, nil
	}

	plan.BindingName = freeName(bindings, export.Name, entry.Name)
	// kcp looks a path up by an annotation that any workspace's admin can write.
	// The logical cluster's name leads to this very export and no other.
	plan.binding = c.version.BindingTo(plan.BindingName, logicalcluster.From(export).String(), export)
	plan.binding.SetAnnotations(map[string]string{marketplace.EntryAnnotation: entry.Name})
	if err := c.create(ctx, plan.binding.DeepCopyObject().(client.Object), client.DryRunAll); apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("you may not install %s. It takes the verb create on apibindings here, and the verb bind on APIExport %s, which the provider grants in %s. kcp says: %w",
			entry.Name, export.Name, PathOf(entry), err)
	} else if err != nil {
		return nil, fmt.Errorf("kcp refuses a binding to %s: %w", export.Name, err)
	}
	return plan, nil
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

// freeName returns the first name that no binding has, or else the last one.
func freeName(bindings []*kcpapi.Binding, names ...string) string {
	for _, name := range names {
		if !slices.ContainsFunc(bindings, func(b *kcpapi.Binding) bool { return b.Name == name }) {
			return name
		}
	}
	return names[len(names)-1]
}

// Write carries out a plan, and leaves the rest to kcp.
func (c *Client) Write(ctx context.Context, plan *Plan) (err error) {
	if plan.Creates() {
		err = c.create(ctx, plan.binding)
	} else if len(plan.Claims) > 0 {
		err = c.version.AcceptIn(ctx, c.kcp, plan.BindingName, plan.Claims)
	}
	if err != nil {
		return fmt.Errorf("write APIBinding %s: %w", plan.BindingName, err)
	}
	return nil
}

// create makes a binding under a name that was free. kcp may refuse the loser of a race for it as forbidden, before it compares names.
func (c *Client) create(ctx context.Context, binding client.Object, opts ...client.CreateOption) error {
	err := c.kcp.Create(ctx, binding, opts...)
	if apierrors.IsForbidden(err) {
		if winner, _ := c.binding(ctx, binding.GetName()); winner != nil {
			return apierrors.NewAlreadyExists(apisv1alpha1.Resource("apibindings"), winner.Name)
		}
	}
	return err
}

// Install is Write, and returns once the API is usable.
func (c *Client) Install(ctx context.Context, plan *Plan) error {
	if err := c.Write(ctx, plan); err != nil {
		return err
	}
	if err := c.awaitUsable(ctx, plan.BindingName); err != nil {
		return fmt.Errorf("%w\nThe binding stays, and completes once it can. `souk marketplace uninstall %s` removes it", err, plan.Entry.Name)
	}
	c.awaitEntry(ctx, plan.Entry.Name, func(entry *marketplace.MarketplaceEntry) bool {
		return entry.Status.Phase == marketplace.PhaseInstalled && len(entry.Status.UnacceptedClaims) == 0
	})
	return nil
}

func (c *Client) awaitUsable(ctx context.Context, name string) error {
	lastWell := time.Now()
	return kcpapi.Await(ctx, "APIBinding "+name, func(ctx context.Context) error {
		binding, err := c.binding(ctx, name)
		switch {
		case err != nil:
			return err
		case binding == nil:
			return kcpapi.GiveUp(errors.New("it was deleted"))
		case binding.Reason != "":
			// kcp also reports errors that are only its caches lagging.
			if err = fmt.Errorf("it is blocked (%s): %s", binding.Reason, binding.Message); time.Since(lastWell) > settleTime {
				return kcpapi.GiveUp(err)
			}
			return err
		}
		if lastWell = time.Now(); !binding.Bound {
			return errors.New("it is not Bound")
		}
		for _, resource := range binding.Resources {
			// A refusal shows that the resource is served, if not to this user.
			if _, err := c.list(ctx, resource, 1, ""); err != nil && !apierrors.IsForbidden(err) {
				return fmt.Errorf("%s is not served: %w", resource, err)
			}
		}
		return nil
	})
}
