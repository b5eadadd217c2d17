package tenant

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	marketplace "github.com/souk-project/souk/apis/marketplace/v1alpha1"
	"github.com/souk-project/souk/internal/core/access"
	"github.com/souk-project/souk/internal/core/catalog"
	"github.com/souk-project/souk/internal/core/viewer"
	"github.com/souk-project/souk/internal/kit/await"
	"github.com/souk-project/souk/internal/kit/kcpapi"
)

// settleTime is how long kcp's and Souk's caches get to catch up.
const settleTime = 5 * time.Second

// Write carries out a plan, and leaves the rest to kcp.
func (c *Client) Write(ctx context.Context, plan *Plan) (err error) {
	switch {
	case plan.Rebinds():
		if err = c.release(ctx, plan.stranded); err == nil {
			err = c.bind(ctx, plan.binding)
		}
		if err != nil {
			err = fmt.Errorf("%w; the objects are still stored, and come back once you run this again", err)
		}
	case plan.Creates():
		err = c.bind(ctx, plan.binding)
	case len(plan.Answers) > 0:
		err = c.version.AnswerIn(ctx, c.kcp, plan.BindingName, plan.Answers)
	}
	if err != nil {
		return fmt.Errorf("write APIBinding %s: %w", plan.BindingName, err)
	}
	var resources []schema.GroupResource
	for _, kind := range plan.Entry.Spec.Kinds {
		resources = append(resources, schema.GroupResource{Group: kind.Group, Resource: kind.Resource})
	}
	// A user who may install but not change roles leaves this to the next admin.
	if err := viewer.Sync(ctx, c.kcp, c.version, resources...); !apierrors.IsForbidden(err) {
		return err
	}
	return nil
}

// SyncViewer lets the workspace's Viewers read all that is installed. With create, it also makes their role.
func (c *Client) SyncViewer(ctx context.Context, create bool) error {
	if create {
		return viewer.Ensure(ctx, c.kcp, c.version)
	}
	return viewer.Sync(ctx, c.kcp, c.version)
}

// Install is Write, and returns the entry's status once the API is usable, and kcp has applied the claims or failed to.
func (c *Client) Install(ctx context.Context, plan *Plan) (status marketplace.MarketplaceEntryStatus, err error) {
	if err := c.Write(ctx, plan); err != nil {
		return status, err
	}
	export := &plan.Entry.Spec.APIExport
	binding, err := c.awaitBinding(ctx, plan.BindingName, blocked, c.usable)
	if err == nil && plan.Creates() && !plan.Rebinds() && binding.ExportCluster != logicalcluster.From(export) {
		return status, c.rollBack(ctx, binding)
	}
	if err == nil {
		err = c.awaitClaims(ctx, plan.BindingName, export.Spec.PermissionClaims)
	}
	if err != nil {
		return status, fmt.Errorf("%w\nThe binding stays, and completes once it can. `souk marketplace uninstall %s` removes it", err, plan.Entry.Name)
	}
	if _, status, err = c.Status(ctx, &plan.Entry.Spec); err != nil {
		return status, err
	}
	c.awaitStatus(ctx, plan.Entry.Name, status)
	return status, nil
}

func (c *Client) awaitStatus(ctx context.Context, name string, status marketplace.MarketplaceEntryStatus) {
	c.awaitEntry(ctx, name, func(entry *marketplace.MarketplaceEntry) bool {
		shown := entry.Status
		return shown.Phase == status.Phase && shown.Reason == status.Reason && equality.Semantic.DeepEqual(shown.UnacceptedClaims, status.UnacceptedClaims) &&
			(lacks(entry, catalog.TruncatedStatus) || equality.Semantic.DeepEqual(shown.Claims, status.Claims))
	})
}

// Status returns the name of the binding to an entry's export, if any, and the part of the entry's status that follows from the bindings.
func (c *Client) Status(ctx context.Context, spec *marketplace.MarketplaceEntrySpec) (string, marketplace.MarketplaceEntryStatus, error) {
	bindings, err := c.Bindings(ctx)
	name, status := catalog.StatusIn(spec, bindings)
	return name, status, err
}

// awaitBinding waits until check passes. It gives up on a fault that lasts, as kcp also reports faults that are only its caches lagging.
func (c *Client) awaitBinding(ctx context.Context, name string, fault func(*kcpapi.Binding) error, check func(context.Context, *kcpapi.Binding) error) (binding *kcpapi.Binding, _ error) {
	lastHealthy := time.Now()
	err := await.Until(ctx, "APIBinding "+name, func(ctx context.Context) (err error) {
		if binding, err = c.binding(ctx, name); err != nil {
			return err
		}
		if binding == nil {
			return await.GiveUp(errors.New("it was deleted"))
		}
		err = fault(binding)
		if err == nil {
			lastHealthy = time.Now()
			return check(ctx, binding)
		}
		if time.Since(lastHealthy) > settleTime {
			return await.GiveUp(err)
		}
		return err
	})
	return binding, err
}

func blocked(binding *kcpapi.Binding) error {
	if binding.Reason != "" {
		return fmt.Errorf("it is blocked (%s): %s", binding.Reason, binding.Message)
	}
	return nil
}

func (c *Client) usable(ctx context.Context, binding *kcpapi.Binding) error {
	if !binding.Bound {
		return errors.New("it is not Bound")
	}
	for _, resource := range binding.Resources {
		// A refusal shows that the resource is served, if not to this user.
		err := c.tryList(ctx, resource)
		if err != nil && !apierrors.IsForbidden(err) {
			return fmt.Errorf("%s is not served: %w", resource, err)
		}
	}
	return nil
}

var errReported = errors.New("kcp reports a fault of its claims")

// awaitClaims waits until kcp has applied the claims, or keeps reporting that it cannot. The entry's status tells which.
func (c *Client) awaitClaims(ctx context.Context, name string, claims []marketplace.PermissionClaim) error {
	_, err := c.awaitBinding(ctx, name, func(binding *kcpapi.Binding) error {
		if access.ReportedBy(claims, binding).Reason == marketplace.ReasonClaimNotApplied {
			return errReported
		}
		return nil
	}, func(_ context.Context, binding *kcpapi.Binding) error {
		if waiting := access.Unapplied(claims, binding); len(waiting) > 0 {
			return fmt.Errorf("kcp has not applied the claim on %s", access.Names(waiting))
		}
		if lingering := access.Lingering(binding); len(lingering) > 0 {
			return fmt.Errorf("kcp still applies the claim on %s", access.Names(lingering))
		}
		return nil
	})
	if errors.Is(err, errReported) {
		return nil
	}
	return err
}
